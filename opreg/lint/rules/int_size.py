"""An argument that is named like a size is an `int`, not a `SymInt`.

`torch.compile` must fix the value of an `int`, so it compiles once for every shape. A C++ kernel can go on
taking `int64_t`. The rule judges by the name alone, so it is off by default.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("grow(Tensor x, int size) -> Tensor")
lib.impl("grow", lambda x, size: x.new_zeros(size), "CompositeExplicitAutograd")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("grow(Tensor x, SymInt size) -> Tensor")
lib.impl("grow", lambda x, size: x.new_zeros(size), "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
compiled = torch.compile(lambda x: torch.ops.acme.grow(x, len(x)), backend="eager", dynamic=True)
with torch._dynamo.config.patch(error_on_recompile=True):
    compiled(torch.ones(4))
    compiled(torch.ones(5))
```
"""

import re
from collections.abc import Iterator

from opreg.lint.context import LintContext
from opreg.lint.findings import at_argument
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding

_SIZE = re.compile(
    r"(\w+_)?(shape|numel|seq_?len|length|rows|tokens|height|width)"
    r"|((batch|input|out|output|dim)_)?sizes?|size_[mnk]"
)


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.defs:
        for index, argument in enumerate(each.schema.arguments):
            if argument.type.mentions("int") and _SIZE.fullmatch(argument.name):
                message = f"{each.name} takes {argument.name} as `int`, so each value is compiled anew"
                yield at_argument(
                    each, index, message, "write `SymInt` for a value that comes from a tensor's shape"
                )


RULE = RuleSpec("opt-in", "warning", check)
