"""Where Python code calls an operator without going through `torch.ops` in plain sight."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.index.python.imports import ImportedName, locate
from opreg.index.python.module import PythonModule, module_of, nodes_on, spans_any
from opreg.index.python.nodes import Positioned, dotted_name
from opreg.readers.python.aliases import Names
from opreg.schema import OperatorName
from opreg.source.text import UnreadableFileError

_MOST_REEXPORTS = 8
_KEPT_MODULES = 128
_CALLING_ATTRIBUTES: list[list[str]] = [[], ["_opoverload"], ["__call__"]]
"""What may follow a custom operator's name in a call. Other attributes register something, or describe it."""


class PythonCalls:
    def __init__(self, files: FileIndex) -> None:
        self._files = files
        self._module = lru_cache(_KEPT_MODULES)(self._parse)

    def of_def(self, statement: Location) -> Iterator[Location]:
        """The uses of the name to which a decorator or a call binds the operator that it defines."""
        if bound := self._bound_by(statement):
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

    def _bound_by(self, statement: Location) -> tuple[str, Location] | None:
        """The name, and the statement that binds it."""
        if (module := self._module(statement.path)) is None:
            return None
        for node in nodes_on([statement.line], module.statements, only_statements=True):
            match node:
                case ast.FunctionDef(name=name, decorator_list=decorators):
                    if any(spans_any(each, [statement.line]) for each in decorators):
                        return name, module.location(node)
                case ast.Assign([ast.Name(name)], ast.Call()) | ast.AnnAssign(ast.Name(name), _, ast.Call()):
                    return name, module.location(node)
        return None

    def _in_module(self, module: PythonModule, name: str, binding: Location) -> Iterator[Location]:
        aliases = (alias for alias, names in module.imports.items() if any(e.last == name for e in names))
        words = {name, *aliases}
        lines, scope = module.lines_with(words), Names(module.statements, (), None)
        pending: list[tuple[ast.AST, Names]] = [(each, scope) for each in module.statements]
        while pending:
            node, scope = pending.pop()
            if isinstance(node, Positioned) and not spans_any(node, lines):
                continue
            if isinstance(node, ast.Name | ast.Attribute) and (parts := dotted_name(node)):
                is_candidate = isinstance(node.ctx, ast.Load) and not words.isdisjoint(parts)
                if (
                    is_candidate
                    and self._attributes_after(module, scope, parts, binding) in _CALLING_ATTRIBUTES
                ):
                    yield module.location(node)
                continue
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                body = node.body if isinstance(node.body, list) else [node.body]
                parameters = [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
                inner = Names([each for each in body if isinstance(each, ast.stmt)], parameters, scope)
                pending += ((each, inner) for each in body)
                pending += ((each, scope) for each in (node.args, *getattr(node, "decorator_list", ())))
            else:
                pending += ((each, scope) for each in ast.iter_child_nodes(node))

    def _attributes_after(
        self, module: PythonModule, scope: Names, parts: list[str], binding: Location, reexports: int = 0
    ) -> list[str] | None:
        """If a dotted name leads to the binding, the attributes that follow."""
        first, *others = parts
        nodes = scope.owner(first).bindings.get(first, [])
        if module.path == binding.path and any(module.location(each) == binding for each in nodes):
            return others
        imported: list[ImportedName] = [] if nodes else list(module.symbol(first).imports)
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported += (each for alias, each in module.bound_by(node) if alias == first)
        for name in imported if reexports < _MOST_REEXPORTS else ():
            for part in others:
                name = name.child(part)
            located = None if name.is_never_in_project else locate(name, self._files)
            if located and (other := self._module(located.path)):
                scope = Names(other.statements, (), None)
                if (
                    rest := self._attributes_after(
                        other, scope, list(located.attributes), binding, reexports + 1
                    )
                ) is not None:
                    return rest
        return None

    def _parse(self, path: str) -> PythonModule | None:
        try:
            return module_of(path, self._files)
        except UnreadableFileError:
            return None
