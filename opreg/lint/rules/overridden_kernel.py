"""A kernel replaces another at the same key.

The earlier one never runs. PyTorch warns about one such case in a process at most, and across files the order
of loading picks the winner. Replacing one of PyTorch's own kernels is usually meant, so that is a note.
`allow_override=True` says that it is meant.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
lib.impl("scale", lambda x: x.cuda() * 2, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
lib.impl("scale", lambda x: x.cuda() * 2, "CUDA")
```

This fails after the bad example, and works after the good one:

```python
assert torch.ops.acme.scale(torch.ones(2)).is_cpu
```
"""

from collections.abc import Iterator
from itertools import pairwise

from opreg.diagnostics import Related
from opreg.dispatcher.records import Registered
from opreg.lint.faults import Fault, at
from opreg.lint.survey import Impl, Survey
from opreg.loader.reporting import doubt_about_collision

GROUP = "suspect"
SEVERITY = "warning"

_FIX = "remove one of them, or correct its key"


def check(survey: Survey) -> Iterator[Fault]:
    faults: dict[Impl, Fault] = {}
    for operator in survey.operators():
        for stack in operator.state.kernels.values():
            for hidden, registered in pairwise(stack):
                impl, earlier = survey.impl_behind(operator, registered), survey.impl_behind(operator, hidden)
                if impl and not _is_meant(impl) and not (earlier and _is_meant(earlier)):
                    faults.setdefault(impl, _fault(impl, earlier, hidden))
    yield from faults.values()


def _is_meant(impl: Impl) -> bool:
    return impl.declaration.implicit or bool(impl.declaration.allow_override)


def _fault(impl: Impl, earlier: Impl | None, hidden: Registered) -> Fault:
    related = Related(hidden.origin.location, "the other kernel")
    if earlier is None:
        message = f"this replaces PyTorch's own {impl.key} kernel of {impl.name}"
        help = "if that is meant, pass `allow_override=True` or suppress this"
        return at(impl.step, message, help, related, severity="note")
    doubt = doubt_about_collision(impl.step, earlier.step)
    message = f"{impl.name} has another {impl.key} kernel, and only the one registered last runs"
    return at(impl.step, message, doubt.format(fix=_FIX) if doubt else _FIX, related)
