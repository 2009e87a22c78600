"""The inputs' readings, in the order in which they register."""

from msgspec.structs import replace

from opreg.analysis.registry_files import Registry, read_snapshot
from opreg.analysis.sources import Gathered
from opreg.diagnostics import listed
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, InputFile, LibraryDecl, Reading
from opreg.readers.snapshot.layers import imported_layer


def input_units(registries: list[Registry], sources: Gathered | None) -> tuple[list[InputFile], list[str]]:
    """The units, and a notice for each snapshot whose namespaces other inputs replace."""
    units = [*(sources.units() if sources else ()), *map(_registry_unit, registries)]
    units.sort(key=lambda unit: unit.input)
    defined = {namespace for unit in units if unit.kind != "snapshot" for namespace in _defined_in(unit)}
    notices = []
    for index, unit in enumerate(units):
        if unit.kind == "snapshot" and (replaced := defined & _defined_in(unit)):
            kept = tuple(each for each in unit.reading.declarations if _namespace(each) not in replaced)
            units[index] = replace(unit, reading=Reading(declarations=kept))
            notices.append(
                f"other inputs define {listed(sorted(replaced))}, in place of what {unit.path} has"
            )
    return units, notices


def mark_inconsistent(dispatcher: Dispatcher, registries: list[Registry]) -> None:
    """A snapshot cannot see which slot was stale, only that one was."""
    for registry in registries:
        header = registry.parsed().snapshot
        for name in header.layers[-1].inconsistent if header else ():
            operator = dispatcher.find(name)
            if operator and any(each.origin.location.path == registry.path for each in operator.kernels()):
                operator.state.inconsistent = True


def _registry_unit(registry: Registry) -> InputFile:
    if registry.outline.is_snapshot:
        reading = Reading(declarations=imported_layer(*read_snapshot(registry.path)))
        return InputFile(path=registry.path, reading=reading, input=registry.input, kind="snapshot")
    reading = registry.parsed().reading
    reading = replace(reading, diagnostics=(*reading.diagnostics, *registry.include_faults))
    return InputFile(path=registry.path, reading=reading, input=registry.input, kind="registry")


def _defined_in(unit: InputFile) -> set[str]:
    return {
        _namespace(each)
        for each in unit.reading.declarations
        if isinstance(each, DefDecl) or (isinstance(each, LibraryDecl) and each.kind == "DEF")
    }


def _namespace(declaration: Declaration) -> str:
    return (
        declaration if isinstance(declaration, LibraryDecl | ClassDecl) else declaration.library
    ).namespace
