"""The code that calls an operator, or takes hold of it to call it later."""

from collections.abc import Iterable, Sequence

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.lint.calls import uses_of
from opreg.lint.context import LintContext
from opreg.loader import PlannedDef
from opreg.places.cpp_calls import look_ups, strings
from opreg.places.python_calls import PythonCalls
from opreg.schema import OperatorName
from opreg.source.lines import overlap

ByOperator = dict[str, list[Location]]


def through_torch_ops(context: LintContext, name: OperatorName) -> list[Location]:
    return [each.location for each in uses_of(context, name) if not each.only_tests]


def binding_statements(context: LintContext, name: OperatorName) -> list[Location]:
    """The Python statements that define it, and may bind a name to it."""
    return sorted({each.location for each in context.inventory.defs_for(name) if may_bind_name(each)})


def may_bind_name(planned: PlannedDef) -> bool:
    """By `custom_op` or its like, or through a wrapper."""
    declaration = planned.declaration
    return planned.dialect == "python" and bool(declaration.custom_op or declaration.origin.source)


def by_other_names(files: FileIndex, bindings: ByOperator) -> ByOperator:
    """The uses that do not go through `torch.ops`."""
    python = PythonCalls(files)
    found = {name: [use for each in defs for use in python.of_def(each)] for name, defs in bindings.items()}
    for name, place in look_ups(files):
        if name in found:
            found[name].append(place)
    return found


def by_name_alone(files: FileIndex, names: Iterable[str]) -> ByOperator:
    """Where each is named in a way that may lead to a call, which only a run would show."""
    python = PythonCalls(files)
    in_cpp: ByOperator = {}
    for text, place in strings(files):
        in_cpp.setdefault(text, []).append(place)
    # A look-up that is written out is known to mean its own overload only.
    known = {place for _, place in look_ups(files)}
    return {
        str(name): [*python.hints_of(name), *(e for e in in_cpp.get(str(name.packet), ()) if e not in known)]
        for name in map(OperatorName.split, names)
    }


def outside_registrations(
    context: LintContext, name: OperatorName, uses: Iterable[Location]
) -> list[Location]:
    """To name an operator while registering something for it is not to call it."""
    inventory = context.inventory
    overloads = inventory.overloads.get(name.packet, [name])
    entries = [e.declaration for n in overloads for e in (*inventory.defs_for(n), *inventory.impls_for(n))]
    spans = [each.origin.location for each in entries]
    spans += (piece.location for each in entries for piece in each.pieces)
    return sorted({each for each in uses if not _touches_any(each, spans)})


def not_through_torch_ops(
    context: LintContext, name: OperatorName, hints: Iterable[Location]
) -> list[Location]:
    """Drops the hints that are uses through `torch.ops`: those are known to mean something else."""
    known = [
        use.location for packet, uses in context.uses.items() if packet.name == name.name for use in uses
    ]
    return [each for each in hints if not _touches_any(each, known)]


def _touches_any(one: Location, others: Sequence[Location]) -> bool:
    return any(overlap(one, each) for each in others)
