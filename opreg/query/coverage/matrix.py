"""Operators against their backends, fake, autograd and autocast."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from opreg.diagnostics import Origin
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.keys import names
from opreg.query.coverage.backend import Status, autocast_key_of, autograd_key_of, coverage_of

if TYPE_CHECKING:
    from opreg.loader import Loaded

Mark = Status | Literal["partial", "fallthrough", "unneeded", "unknown"]
Placeholder = tuple[str, str, Origin]
"""The operator, key and origin of a kernel that `custom_op` registers only to raise an error."""

# A snapshot shows that `custom_op` made a kernel, and not whether a function stands behind it.
_CUSTOM_OP_FILE = "_library/custom_ops.py"


class Row(Struct, frozen=True):
    name: str
    backends: dict[str, Status]
    fake: Mark
    autograd: Mark
    autocast: Mark


class Matrix(Struct, frozen=True):
    backends: tuple[str, ...]
    operators: tuple[Row, ...]


def coverage_matrix(
    dispatcher: Dispatcher, operators: Sequence[Operator], placeholders: Collection[Placeholder] = ()
) -> Matrix:
    backends = _columns(dispatcher, operators)
    return Matrix(backends, tuple(_row(dispatcher, each, backends, placeholders) for each in operators))


def placeholders_in(loaded: "Loaded") -> set[Placeholder]:
    return {
        (step.operator, step.key, step.declaration.origin)
        for step in loaded.registered
        if step.operator and step.key and getattr(step.declaration, "implicit", False)
    }


def _columns(dispatcher: Dispatcher, operators: Sequence[Operator]) -> tuple[str, ...]:
    """The backends of the inputs' kernels, else of any kernel. Meta is the column of fakes."""
    keys = dispatcher.keys
    candidates = [key for key in keys.slots if keys.is_backend(key) and key != names.META]
    kernels = [kernel for operator in operators for kernel in operator.kernels()]
    own = [kernel for kernel in kernels if not kernel.builtin]
    used = {kernel.key for kernel in own or kernels}
    return tuple(key for key in candidates if key in used) or (names.CPU,)


def _row(
    dispatcher: Dispatcher, operator: Operator, backends: Sequence[str], placeholders: Collection[Placeholder]
) -> Row:
    statuses = {key: coverage_of(dispatcher, operator, key).status for key in backends}
    served = [key for key, status in statuses.items() if status != "missing"] or backends

    def mark(keys: Iterable[str | None]) -> Mark:
        marks = {_mark(operator, operator.stored_slot(key), placeholders) for key in keys if key}
        if len(marks) > 1:
            return "partial" if "missing" in marks else "kernel"
        return marks.pop() if marks else "unneeded"

    fake = mark([names.META])
    autograd = mark(autograd_key_of(dispatcher.base, key) for key in served)
    autocast = mark(autocast_key_of(dispatcher.base, key) for key in served)
    if fake in ("missing", "unknown") and _has_automatic_fake(operator):
        fake = "unneeded"
    if autograd in ("missing", "unknown") and not _maps_tensors_to_tensors(operator):
        autograd = "unneeded"
    return Row(operator.name, statuses, fake, autograd, autocast)


def _mark(operator: Operator, slot: Slot | None, placeholders: Collection[Placeholder]) -> Mark:
    if slot is None or slot.is_ambiguous:
        return "missing"
    registered = slot.registered
    if slot.is_fallback:
        return "missing" if registered.builtin or slot.is_fallthrough else "fallback"
    if (operator.name, registered.key, registered.origin) in placeholders:
        return "missing"
    if slot.is_fallthrough:
        return "fallthrough"
    if slot.label not in ("kernel", "autograd kernel"):
        return "composite"
    is_made_by_custom_op = _CUSTOM_OP_FILE in registered.origin.debug
    return "unknown" if is_made_by_custom_op and registered.key in (names.META, names.AUTOGRAD) else "kernel"


def _has_automatic_fake(operator: Operator) -> bool:
    schema = operator.schema
    is_builtin = operator.definition and operator.definition.builtin
    return bool(schema and schema.is_mutable and not schema.returns and not is_builtin)


def _maps_tensors_to_tensors(operator: Operator) -> bool:
    schema = operator.schema
    sides = (schema.arguments, schema.returns) if schema else ()
    return all(any("Tensor" in str(each.type) for each in side) for side in sides)
