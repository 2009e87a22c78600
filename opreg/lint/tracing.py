"""Whether `torch.compile` can reach an operator, by what calls it."""

from functools import cached_property

from opreg.diagnostics import Location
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

    @cached_property
    def _opaque_kernels(self) -> set[Location]:
        kernels = [(e.key, f.location) for e in self._context.written_impls if (f := e.declaration.function)]
        traced = {place for key, place in kernels if is_traced(self._context, key)}
        return {place for _, place in kernels} - traced

    @cached_property
    def _called(self) -> dict[str, list[OperatorName]]:
        called: dict[str, list[OperatorName]] = {}
        for name in self._context.uses:
            called.setdefault(name.name, []).append(name)
        return called

    @cached_property
    def _used_namespaces(self) -> set[str | None]:
        return {name.namespace for name in self._context.uses}

    @cached_property
    def _is_only_eager(self) -> bool:
        has_fakes = any(impl.key == names.META for impl in self._context.written_impls)
        return self._context.inputs.is_only_eager and not has_fakes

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
