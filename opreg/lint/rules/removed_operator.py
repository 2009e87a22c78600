"""An operator that the older version defined is gone.

Code and saved programs that call it fail. This rule runs with `--against`, and lists the calls that are left.

Before:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
```

Bad:

```python
lib = Library("acme", "DEF")
lib.define("multiply(Tensor x) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.define("multiply(Tensor x) -> Tensor")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale
```
"""

from collections.abc import Iterator

from opreg.lint.calls import broken_callers
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    olds = reversed(context.previous.defs) if context.previous else ()
    for old in {each.name: each for each in olds}.values():
        if not context.inventory.is_defined(old.name):
            help = "keep the old def, with a kernel that calls its successor"
            message = f"{old.name}, which the older version defined here, was removed"
            finding = at(old.planned, message, help, *broken_callers(context, old.schema, old.name))
            yield finding.assuming(context.inventory.unread.assumption_about(old.name, "defs"))


RULE = RuleSpec("breaking", "error", check)
