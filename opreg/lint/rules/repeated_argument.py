"""A schema has two arguments of one name.

PyTorch accepts it, but the two cannot be passed by keyword, and `torch.compile` confuses them when it
handles a mutating call by its argument names.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("add(Tensor x, Tensor x) -> Tensor")
lib.impl("add", lambda x, y: x + y, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("add(Tensor x, Tensor y) -> Tensor")
lib.impl("add", lambda x, y: x + y, "CPU")
```

This fails after the bad example, and works after the good one:

```python
first, second = (argument.name for argument in torch.ops.acme.add.default._schema.arguments)
assert torch.ops.acme.add(**{first: torch.ones(1), second: torch.zeros(1)}).item() == 1
```
"""

from collections import Counter
from collections.abc import Iterator

from opreg.diagnostics import listed
from opreg.lint.context import LintContext
from opreg.lint.findings import Finding, at

GROUP = "suspect"
SEVERITY = "warning"


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.defs:
        names = [argument.name for argument in each.schema.arguments]
        if len(set(names)) < len(names):
            repeated = listed(name for name, count in Counter(names).items() if count > 1)
            yield at(
                each.planned, f"{each.name} has more than one argument named {repeated}", "rename one of them"
            )
