"""A kernel replaces another at the same key.

The earlier one never runs. PyTorch warns about one such case in a process at most, and across files the order
of loading picks the winner. Doing it only under a condition in Python, or to many of PyTorch's own kernels,
is usually meant, so that is a note. `allow_override=True` says that it is meant.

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

from opreg.diagnostics import Related, Severity
from opreg.lint.faults import Fault, at, folded
from opreg.lint.survey import Impl, Survey
from opreg.loader.doubts import doubt_about_collision
from opreg.loader.scope import FEW, FLOOD
from opreg.model.conditions import implies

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
                    severity: Severity | None = "note" if _is_optional(impl) else None
                    over_base.append(at(impl.step, message, _IF_MEANT, related, severity=severity))
                elif not (_is_meant(earlier) or _have_rival_defs(survey, impl, earlier)):
                    yield _fault(impl, earlier)
    flood = FEW if all(each.severity for each in over_base) else FLOOD
    yield from folded(over_base, "have one of PyTorch's own kernels replaced", _IF_MEANT, flood)


def _is_meant(impl: Impl) -> bool:
    return impl.declaration.implicit or bool(impl.declaration.allow_override)


def _have_rival_defs(survey: Survey, impl: Impl, earlier: Impl) -> bool:
    """Two files that each define the operator are reported as that."""
    files = {impl.step.unit.path, earlier.step.unit.path}
    return len(files) > 1 and files <= {step.unit.path for step in survey.scope.defs.get(impl.name, ())}


def _is_optional(impl: Impl) -> bool:
    return impl.declaration.library.dialect == "python" and bool(impl.declaration.condition)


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
