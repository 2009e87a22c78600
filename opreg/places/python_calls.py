"""Where Python code calls an operator without going through `torch.ops` in plain sight."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.index.python.imports import locate
from opreg.index.python.module import PythonModule, module_of
from opreg.index.python.nodes import dotted_name
from opreg.places.python_names import Resolver, bound_by, names_on
from opreg.schema import OperatorName
from opreg.source.text import UnreadableFileError

_KEPT_MODULES = 128
_CALLING_ATTRIBUTES: list[list[str]] = [[], ["_opoverload"], ["__call__"]]
"""What may follow a custom operator's name in a call. Other attributes register something, or describe it."""


class PythonCalls:
    def __init__(self, files: FileIndex) -> None:
        self._files = files
        self._module = lru_cache(_KEPT_MODULES)(self._parse)
        self._resolver = Resolver(
            self._module, lambda name: None if name.is_never_in_project else locate(name, files)
        )

    def of_def(self, statement: Location) -> Iterator[Location]:
        """The uses of the name to which a decorator or a call binds the operator that it defines."""
        if (own := self._module(statement.path)) and (bound := bound_by(own, statement.line)):
            name, binding = bound
            for path in self._files.containing(name, "python"):
                if module := self._module(path):
                    yield from self._in_module(module, name, binding)

    def hints_of(self, name: OperatorName) -> Iterator[Location]:
        """Strings that `getattr` could be given, and attributes of objects that could be a namespace."""
        texts = {name.name, name.local, str(name), str(name).replace("::", ".")}
        for module in filter(None, map(self._module, self._files.containing(name.name, "python"))):
            exported = [module.statements[index] for index in module.symbol("__all__").statements]
            listed = {node for statement in exported for node in ast.walk(statement)}
            for node in module.nodes_with([name.name]):
                match node:
                    case ast.Constant(str(text)) if text in texts and node not in listed:
                        yield module.location(node)
                    case ast.Attribute(owner, attribute, ast.Load()) if attribute == name.name:
                        parts = dotted_name(owner) or [""]
                        if parts != ["self"] and parts[0] not in module.imports:
                            yield module.location(node)

    def _in_module(self, module: PythonModule, name: str, binding: Location) -> Iterator[Location]:
        aliases = (alias for alias, names in module.imports.items() if any(e.last == name for e in names))
        words = {name, *aliases}
        for node, parts, scope in names_on(module, module.lines_with(words)):
            if isinstance(node.ctx, ast.Load) and not words.isdisjoint(parts):
                found = filter(None, self._resolver.bindings(module, scope, parts))
                if any(e.location == binding and e.attributes in _CALLING_ATTRIBUTES for e in found):
                    yield module.location(node)

    def _parse(self, path: str) -> PythonModule | None:
        try:
            return module_of(path, self._files)
        except UnreadableFileError:
            return None
