"""A kernel replaces another at the same key.

The earlier one never runs. PyTorch warns about one such case in a process at most, and across files the order
of loading picks the winner. Replacing one of PyTorch's own kernels, or doing it only under a condition in
Python, is usually meant, so that is a note. `allow_override=True` says that it is meant.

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

from opreg.conditions import implies
from opreg.diagnostics import Related
from opreg.lint.faults import Fault, at, folded
from opreg.lint.survey import Impl, Survey
from opreg.loader.doubts import doubt_about_collision

GROUP = "suspect"
SEVERITY = "warning"

_FIX = "remove one of them, or correct its key"
_IF_MEANT = "if that is meant, pass `allow_override=True` or suppress this"


def check(survey: Survey) -> Iterator[Fault]:
    over_base = []
    for operator in survey.operators():
        for stack in operator.state.kernels.values():
            for hidden, registered in pairwise(stack):
                impl, earlier = survey.impl_behind(operator, registered), survey.impl_behind(operator, hidden)
                if impl is None or _is_meant(impl):
                    continue
                if earlier is None:
                    message = f"this replaces PyTorch's own {impl.key} kernel of {impl.name}"
                    related = Related(hidden.origin.location, "PyTorch's kernel")
                    over_base.append(at(impl.step, message, _IF_MEANT, related, severity="note"))
                elif not _is_meant(earlier):
                    yield _fault(impl, earlier)
    yield from folded(over_base, "have one of PyTorch's own kernels replaced", _IF_MEANT)


def _is_meant(impl: Impl) -> bool:
    return impl.declaration.implicit or bool(impl.declaration.allow_override)


def _fault(impl: Impl, earlier: Impl) -> Fault:
    doubt = doubt_about_collision(impl.step, earlier.step)
    is_chosen = impl.declaration.library.dialect == "python" and not implies(
        earlier.declaration.condition, impl.declaration.condition
    )
    return at(
        impl.step,
        f"{impl.name} has another {impl.key} kernel, and only the one registered last runs",
        doubt.format(fix=_FIX) if doubt else _FIX,
        Related(earlier.declaration.origin.location, "the other kernel"),
        severity="note" if is_chosen else None,
    )
