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

from opreg.lint.context import LintContext
from opreg.lint.findings import at_argument
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.defs:
        seen: Counter[str] = Counter()
        for index, argument in enumerate(each.schema.arguments):
            seen[argument.name] += 1
            if seen[argument.name] == 2:
                message = f"{each.name} has more than one argument named {argument.name}"
                yield at_argument(each, index, message, "rename one of them")


RULE = RuleSpec("suspect", "warning", check)
