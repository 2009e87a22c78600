"""An operator that the older version defined is gone.

Code and saved programs that call it fail. This rule runs with `--against`.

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

from opreg.lint.faults import Fault, at, unless_unread
from opreg.lint.survey import Survey

GROUP = "breaking"
SEVERITY = "error"


def check(survey: Survey) -> Iterator[Fault]:
    olds = reversed(survey.previous.defs) if survey.previous else ()
    for old in {each.name: each for each in olds}.values():
        if not survey.scope.is_defined(old.name):
            help = "keep the old def, with a kernel that calls its successor"
            fault = at(old.step, f"{old.name}, which the older version defined here, was removed", help)
            yield unless_unread(survey, fault)
