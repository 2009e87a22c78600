"""A kernel replaces another at the same key.

The earlier one never runs. PyTorch warns about one such case in a process at most, and across files the order
of loading picks the winner. Doing it only under a condition in Python is usually meant, so that is a
note. So is a C++ kernel that replaces one of PyTorch's own for the CPU, for CUDA or as the implicit
composite. `allow_override=True` says that it is meant.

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
from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import REPLACES_BY_MISTAKE, at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.loader.assumptions import assumption_about_collision
from opreg.model.assumptions import Assumption
from opreg.model.conditions import Condition, implies
from opreg.model.findings import Finding

_FIX = "remove one of them, or correct its key"
_IF_MEANT = "if that is meant, pass `allow_override=True` or suppress this"
_PATCHES_BY_MISTAKE = Assumption("unintended", "Replacing PyTorch's kernel is a mistake.")


def check(context: LintContext) -> Iterator[Finding]:
    for _, operator in context.operators():
        for stack in operator.state.kernels.values():
            for hidden, registered in pairwise(stack):
                impl, earlier = context.impl_behind(registered), context.impl_behind(hidden)
                if impl is None or _is_meant(impl):
                    continue
                if hidden.builtin:
                    message = f"this replaces PyTorch's own {impl.key} kernel of {impl.name}"
                    finding = at(
                        impl, message, _IF_MEANT, Related(hidden.origin.location, "PyTorch's kernel")
                    )
                    yield finding.assuming(_PATCHES_BY_MISTAKE if _patches(impl) else _if_optional(impl, ()))
                elif earlier and not (_is_meant(earlier) or _have_rival_defs(context, impl, earlier)):
                    message = (
                        f"{impl.name} has another {impl.key} kernel, and only the one registered last runs"
                    )
                    finding = at(impl, message, _FIX, Related(earlier.location, "the other kernel"))
                    assumption = assumption_about_collision(impl, earlier)
                    yield finding.assuming(assumption, _if_optional(impl, earlier.declaration.condition))


def _patches(impl: PlannedImpl) -> bool:
    """PyTorch's own kernels are no surprise at these keys, and C++ has no `allow_override`."""
    return impl.dialect == "c++" and impl.key.endswith((names.CPU, names.CUDA, names.COMPOSITE_IMPLICIT))


def _is_meant(impl: PlannedImpl) -> bool:
    return impl.declaration.implicit or bool(impl.declaration.allow_override)


def _have_rival_defs(context: LintContext, impl: PlannedImpl, earlier: PlannedImpl) -> bool:
    """Two files that each define the operator are reported as that."""
    files = {impl.file.path, earlier.file.path}
    return len(files) > 1 and files <= {each.file.path for each in context.inventory.defs.get(impl.name, ())}


def _if_optional(impl: PlannedImpl, earlier: Condition) -> Assumption | None:
    is_optional = impl.dialect == "python" and not implies(earlier, impl.declaration.condition)
    return REPLACES_BY_MISTAKE if is_optional else None


RULE = RuleSpec("suspect", "warning", check)
