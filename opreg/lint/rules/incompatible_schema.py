"""A schema has changed so that calls written for the older one break.

The judgement is that of PyTorch's `is_backward_compatible_with`: a new argument needs a default and must
follow the old ones, and names, defaults and alias marks must stay. This rule runs with `--against`, and
lists the calls in the inputs that break.

Before:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
lib.impl("scale", lambda x, k: x * k, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k=2.0) -> Tensor")
lib.impl("scale", lambda x, k=2.0: x * k, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.calls import broken_callers
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding
from opreg.schema.compatibility import breaking_change


def check(context: LintContext) -> Iterator[Finding]:
    if context.previous is None:
        return
    for new in context.defs:
        olds = context.previous.defs_of(new.name)
        # With a def for each build, one that continues any of the old ones breaks nobody for certain.
        olds = [each for each in olds if each.planned.file.path == new.planned.file.path] or olds
        changes = [breaking_change(old.schema, new.schema) for old in olds]
        if changes and all(changes):
            yield at(
                new.planned,
                f"the schema of {new.name} breaks existing calls: {changes[0]}",
                "add arguments at the end and with defaults, or make the new form an overload",
                Related(olds[0].planned.location, f"the older version had {olds[0].schema}"),
                *broken_callers(context, olds[0].schema, new.name),
            )


RULE = RuleSpec("breaking", "error", check)
