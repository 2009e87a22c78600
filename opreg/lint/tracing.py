"""Whether `torch.compile` can reach an operator, by what calls it."""

from opreg.keys import names
from opreg.lint.context import Def, LintContext
from opreg.model.assumptions import Assumption
from opreg.model.declarations import OperatorUse
from opreg.schema import OperatorName

_IS_CALLED = Assumption("unintended", "Compiled code calls it, although the Python code here does not.")
_IS_COMPILED = Assumption(
    "unintended", "Someone compiles it, although the project has no fake and compiles nothing."
)


class Tracing:
    def __init__(self, context: LintContext) -> None:
        self._context = context
        kernels = [
            (impl, function.location)
            for impl in context.written_impls
            if (function := impl.declaration.function)
        ]
        traced = {place for impl, place in kernels if is_traced(context, impl.key)}
        self._opaque_kernels = {place for _, place in kernels} - traced
        self._called: dict[str, list[OperatorName]] = {}
        for name in context.uses:
            self._called.setdefault(name.name, []).append(name)
        self._used_namespaces = {name.namespace for name in context.uses}
        has_fakes = any(impl.key == names.META for impl in context.written_impls)
        self._is_only_eager = context.inputs.is_only_eager and not has_fakes

    def never_reaches(self, definition: Def) -> bool:
        """Whether it is only called inside other operators' kernels, which tracing does not enter."""
        uses = [use for use in self._uses_of(definition) if use.arguments or not use.guarded]
        is_hidden = bool(uses) and all(use.function in self._opaque_kernels for use in uses)
        return is_hidden and not _is_offered_to_compile(definition)

    def assumption_about(self, definition: Def) -> Assumption | None:
        """Why `torch.compile` may never meet it: nothing calls it, or the project compiles nothing."""
        if _is_offered_to_compile(definition):
            return None
        is_idle = definition.name.namespace in self._used_namespaces and not self._uses_of(definition)
        return _IS_CALLED if is_idle else _IS_COMPILED if self._is_only_eager else None

    def _uses_of(self, definition: Def) -> list[OperatorUse]:
        packet, is_open = definition.name.packet, definition.planned.declaration.library.placeholder
        names = [each for each in self._called.get(packet.name, ()) if each == packet or is_open]
        return [use for name in names for use in self._context.uses[name]]


def is_traced(context: LintContext, key: str) -> bool:
    """Whether tracing runs a kernel at this key, and so sees what it does."""
    return key in (names.META, names.COMPOSITE_IMPLICIT) or context.keys.is_autograd(key)


def _is_offered_to_compile(definition: Def) -> bool:
    """A `custom_op` is called by its function's name, and such calls are no uses."""
    declaration = definition.planned.declaration
    return declaration.on_repeat == "replace" or "pt2_compliant_tag" in declaration.tags
