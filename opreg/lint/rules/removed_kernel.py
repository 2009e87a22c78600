"""An operator has lost a kernel that the older version had, and nothing takes its place.

Calls on that backend fail, or lose what the kernel did, such as gradients. This rule runs with `--against`.

Before:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CUDA")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.faults import Fault, at, unless_unread
from opreg.lint.survey import COMPOSITES, Impl, Survey

GROUP = "breaking"
SEVERITY = "error"


def check(survey: Survey) -> Iterator[Fault]:
    if survey.previous is None:
        return
    for old in {(each.name, each.key): each for each in survey.previous.impls}.values():
        if survey.scope.may_be_defined(old.name) and not _is_replaced(survey, old):
            step = survey.scope.defs.get(old.name, [old.step])[0]
            related = Related(old.declaration.origin.location, "where the older version had it")
            help = "restore it, or register a composite that serves its calls"
            fault = at(step, f"{old.title} was removed", help, related)
            yield unless_unread(survey, fault)


def _is_replaced(survey: Survey, old: Impl) -> bool:
    keys = survey.keys_of(old.name)
    if old.name in survey.base.contents.operators:
        keys |= survey.base.contents.operator(old.name).kernels.keys()
    if old.key in COMPOSITES:
        return bool(keys & COMPOSITES)
    return survey.serves(keys, old.key) or old.key in survey.fallback_keys
