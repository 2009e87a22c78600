"""Reads a setup.py with the Python reader, for the extensions that it makes."""

import ast
import posixpath
from collections import Counter

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import dotted_name
from opreg.model.builds import BuildGap, BuildReading
from opreg.readers.builds.faults import storable, unusable
from opreg.readers.builds.files import BuildFiles
from opreg.readers.builds.options import numbered
from opreg.readers.builds.setup_script.extensions import Extensions, is_maker
from opreg.readers.builds.setup_script.paths import Paths
from opreg.readers.python.core.branches import OutOfStepsError
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.registering import RegisteringCode
from opreg.readers.python.core.values import Scope, Unknown, Value
from opreg.readers.python.statements import execute
from opreg.source.store import FileStore, SourceFile
from opreg.source.text import UnreadableFileError

_CONSTANTS = {"os.sep": "/", "os.path.sep": "/", "os.curdir": ".", "os.path.curdir": ".", "os.pardir": ".."}


class _ScriptInterpreter(Interpreter):
    def __init__(self, module: PythonModule, provider: Provider, store: FileStore) -> None:
        super().__init__(RegisteringCode(module, provider, {}, ()), execute)
        self.is_eager = True
        self._store = store
        self._counts: Counter[str] = Counter()

    def resolve(self, name: ImportedName) -> Value:
        return _CONSTANTS.get(name.dotted) or super().resolve(name)

    def lookup(self, name: str, scope: Scope) -> Value:
        """Each helper module has a `__file__` of its own."""
        return self._store.absolute(scope.module.path) if name == "__file__" else super().lookup(name, scope)

    def assign(self, name: str, value: Value, scope: Scope) -> None:
        """An unknown value gets a name of its own, so that all tests of it are one atom."""
        if type(value) is Unknown and value.formula is None:
            self._counts[name] += 1
            value = ImportedName(numbered(name, self._counts[name]))
        super().assign(name, value, scope)


def read(files: BuildFiles, path: str) -> BuildReading:
    shown = files.store.shown(path)
    try:
        text = files.text(path)
        script = PythonModule(shown, text if "Extension" in text or "ext_modules" in text else "")
        sources = _with_helpers(files, path, script)
        helpers = (PythonModule(each.path, files.text(each.absolute)) for each in sources[1:])
        if not any(map(_may_make_an_extension, (script, *helpers))):
            return BuildReading(path=shown, system="setup.py", files=(shown,))
        provider = Provider(FileIndex(files.store, sources, {posixpath.dirname(shown)}, None))
        module = provider.module(shown)
    except UnreadableFileError as error:
        return unusable(Location(shown), "setup.py", error.message)
    interpreter = _ScriptInterpreter(module, provider, files.store)
    paths = Paths(interpreter, files, posixpath.dirname(path))
    extensions = Extensions(interpreter, paths)
    interpreter.natives = paths.natives() | extensions.natives()
    # As a function's body, so that it runs from top to bottom and not name by name.
    scope = Scope(module, Scope(module), variables={"__name__": "__main__"})
    gaps = [
        BuildGap(Location(shown, each.line), f"this is not Python: {each.message}", is_fault=True)
        for each in module.broken
    ]
    try:
        interpreter.execute(module.statements, scope)
        targets = extensions.targets()
    except (OutOfStepsError, RecursionError) as error:
        reason = error.message if isinstance(error, OutOfStepsError) else "it is nested too deeply"
        gaps, targets = [*gaps, BuildGap(interpreter.location, reason)], ()
    reading = BuildReading(
        path=shown,
        system="setup.py",
        targets=targets,
        gaps=tuple(dict.fromkeys([*gaps, *extensions.gaps])),
        files=tuple(each.path for each in sources),
    )
    return storable(reading)


def _may_make_an_extension(module: PythonModule) -> bool:
    """Many scripts only derive a class that hands the work to CMake, and are long."""
    if "Extension" not in module.text:
        return False
    nodes = [node for statement in module.statements for node in ast.walk(statement)]
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    bases, own = {base for each in classes for base in each.bases}, {each.name for each in classes}
    names = (
        dotted_name(node)
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and node not in bases
    )
    renamed = (node.name for node in nodes if isinstance(node, ast.alias) and node.asname)
    return any(
        is_maker(name) and name not in own for name in (*(parts[-1] for parts in names if parts), *renamed)
    )


def _with_helpers(files: BuildFiles, path: str, module: PythonModule) -> list[SourceFile]:
    """The script, and the modules beside it that it imports."""
    found = {path: None}
    for name in (name for names in module.imports.values() for name in names if not name.is_never_in_project):
        stem = posixpath.dirname(path)
        for part in name.dotted.split("."):
            stem += f"/{part}"
            found |= dict.fromkeys(filter(files.is_file, (f"{stem}.py", f"{stem}/__init__.py")))
    return [SourceFile(files.store.shown(each), each, "python", None, None) for each in found]
