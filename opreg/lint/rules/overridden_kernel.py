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
from opreg.lint.context import Impl, LintContext
from opreg.lint.findings import Finding, at, folded
from opreg.loader.doubts import doubt_about_collision
from opreg.loader.inventory import FEW, FLOOD
from opreg.model.conditions import implies

GROUP = "suspect"
SEVERITY = "warning"

_FIX = "remove one of them, or correct its key"
_IF_MEANT = "if that is meant, pass `allow_override=True` or suppress this"


def check(context: LintContext) -> Iterator[Finding]:
    over_base = []
    for operator in context.operators():
        for stack in operator.state.kernels.values():
            for hidden, registered in pairwise(stack):
                impl, earlier = (
                    context.impl_behind(operator, registered),
                    context.impl_behind(operator, hidden),
                )
                if impl is None or _is_meant(impl):
                    continue
                if earlier is None:
                    message = f"this replaces PyTorch's own {impl.key} kernel of {impl.name}"
                    related = Related(hidden.origin.location, "PyTorch's kernel")
                    severity: Severity | None = "note" if _is_optional(impl) else None
                    over_base.append(at(impl.planned, message, _IF_MEANT, related, severity=severity))
                elif not (_is_meant(earlier) or _have_rival_defs(context, impl, earlier)):
                    yield _finding(impl, earlier)
    flood = FEW if all(each.severity for each in over_base) else FLOOD
    yield from folded(over_base, "have one of PyTorch's own kernels replaced", _IF_MEANT, flood)


def _is_meant(impl: Impl) -> bool:
    return impl.declaration.implicit or bool(impl.declaration.allow_override)


def _have_rival_defs(context: LintContext, impl: Impl, earlier: Impl) -> bool:
    """Two files that each define the operator are reported as that."""
    files = {impl.planned.file.path, earlier.planned.file.path}
    return len(files) > 1 and files <= {
        planned.file.path for planned in context.inventory.defs.get(impl.name, ())
    }


def _is_optional(impl: Impl) -> bool:
    return impl.declaration.library.dialect == "python" and bool(impl.declaration.condition)


def _finding(impl: Impl, earlier: Impl) -> Finding:
    doubt = doubt_about_collision(impl.planned, earlier.planned)
    is_chosen = impl.declaration.library.dialect == "python" and not implies(
        earlier.declaration.condition, impl.declaration.condition
    )
    return at(
        impl.planned,
        f"{impl.name} has another {impl.key} kernel, and only the one registered last runs",
        doubt.format(fix=_FIX) if doubt else _FIX,
        Related(earlier.declaration.origin.location, "the other kernel"),
        severity="note" if is_chosen else None,
    )
