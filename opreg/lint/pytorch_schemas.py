"""Where PyTorch's own kernels do more than its schemas say, so that a backend's must do the same."""

from opreg.keys import names
from opreg.lint.context import CandidateSchema, LintContext

_WRITTEN_UNMARKED = {"running_mean", "running_var", "noise", "reserve"}


def may_write(candidate: CandidateSchema, index: int) -> bool:
    return candidate.planned is None and (
        candidate.schema.arguments[index].name in _WRITTEN_UNMARKED or _is_internal(candidate)
    )


def may_alias(context: LintContext, candidate: CandidateSchema) -> bool:
    """A composite, such as `dropout`, returns its argument where it has nothing to do."""
    if candidate.planned:
        return False
    name = candidate.schema.name
    stored = context.base.contents
    is_composite = (
        str(name) in stored.operators and names.COMPOSITE_IMPLICIT in stored.operator(str(name)).kernels
    )
    return is_composite or _is_internal(candidate) or name.name.startswith(("unsafe_", "lift"))


def _is_internal(candidate: CandidateSchema) -> bool:
    """As `aten::_copy_from`, `aten::_unsafe_view` and `c10d::allreduce_` are."""
    name = candidate.schema.name
    is_marked = any(each.is_aliased for each in candidate.schema.arguments)
    return not is_marked and (
        name.name.startswith("_") or name.name.endswith("_") or name.namespace == "c10d"
    )
