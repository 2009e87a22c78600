"""The inputs' readings, in the order in which they register."""

from msgspec.structs import replace

from opreg.analysis.registry_files import Registry
from opreg.diagnostics import listed
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, InputFile, LibraryDecl, Reading
from opreg.readers.snapshot.layers import imported_layer


def input_files(registries: list[Registry], sources: list[InputFile]) -> tuple[list[InputFile], list[str]]:
    """The files, and a notice for each snapshot whose namespaces other inputs replace."""
    files = [*sources, *map(registry_file, registries)]
    files.sort(key=lambda file: file.input)
    defined = {namespace for file in files if file.kind != "snapshot" for namespace in _defined_in(file)}
    notices = []
    for index, file in enumerate(files):
        if file.kind == "snapshot" and (replaced := defined & _defined_in(file)):
            kept = tuple(each for each in file.reading.declarations if _namespace(each) not in replaced)
            files[index] = replace(file, reading=Reading(declarations=kept))
            notices.append(
                f"other inputs define {listed(sorted(replaced))}, in place of what {file.path} has"
            )
    return files, notices


def mark_inconsistent(dispatcher: Dispatcher, registries: list[Registry]) -> None:
    """A snapshot cannot see which slot was stale, only that one was."""
    for registry in registries:
        header = registry.parsed().snapshot
        for name in header.layers[-1].inconsistent if header else ():
            operator = dispatcher.find(name)
            if operator and any(each.origin.location.path == registry.path for each in operator.kernels()):
                operator.state.inconsistent = True


def registry_file(registry: Registry) -> InputFile:
    if registry.header.is_snapshot:
        reading = Reading(declarations=imported_layer(*registry.as_snapshot()))
        return InputFile(path=registry.path, reading=reading, input=registry.input, kind="snapshot")
    reading = registry.parsed().reading
    reading = replace(reading, diagnostics=(*reading.diagnostics, *registry.include_faults))
    return InputFile(path=registry.path, reading=reading, input=registry.input, kind="registry")


def _defined_in(file: InputFile) -> set[str]:
    return {
        _namespace(each)
        for each in file.reading.declarations
        if isinstance(each, DefDecl) or (isinstance(each, LibraryDecl) and each.kind == "DEF")
    }


def _namespace(declaration: Declaration) -> str:
    return (
        declaration if isinstance(declaration, LibraryDecl | ClassDecl) else declaration.library
    ).namespace
