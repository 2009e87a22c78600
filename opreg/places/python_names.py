"""From a name in Python code to the statements that may bind it, through scopes and imports."""

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from opreg.diagnostics import Location
from opreg.index.python.imports import ImportedName, Located
from opreg.index.python.module import PythonModule, nodes_on, spans_any
from opreg.index.python.nodes import ComprehensionNode, FunctionNode, Positioned, bindings, dotted_name
from opreg.readers.python.aliases import Names

_MOST_REEXPORTS = 8


class Binding(NamedTuple):
    module: PythonModule
    node: ast.stmt
    attributes: Sequence[str] = ()
    """Those that follow the bound name in the dotted one."""

    @property
    def location(self) -> Location:
        return self.module.location(self.node)

    def members(self) -> "list[Binding | None]":
        """If it is a class, the statements in it that bind the first of the attributes."""
        body = self.node.body if isinstance(self.node, ast.ClassDef) else []
        first, *others = self.attributes
        return [Binding(self.module, node, others) for name, node in bindings(body) if name == first]


class Resolver(NamedTuple):
    module: Callable[[str], PythonModule | None]
    locate: Callable[[ImportedName], Located | None]

    def bindings(self, module: PythonModule, scope: Names, parts: Sequence[str]) -> Iterator[Binding | None]:
        """Each that a dotted name may lead to. None stands for one that cannot be followed."""
        return self._followed(_in_module(module, scope, parts))

    def imported(self, name: ImportedName) -> Iterator[Binding | None]:
        """The same for a name that starts at an import."""
        return self._followed([name])

    def _followed(self, found: Iterable[Binding | ImportedName | None]) -> Iterator[Binding | None]:
        """It looks for a name in a module only once, as star imports often go in circles."""
        pending, seen = deque((each, 0) for each in found), set[Located]()
        while pending:
            each, reexports = pending.popleft()
            if not isinstance(each, ImportedName):
                yield each
            elif (located := self.locate(each)) not in seen:
                if located and reexports < _MOST_REEXPORTS and (module := self.module(located.path)):
                    seen.add(located)
                    inside = _in_module(module, top_scope(module), located.attributes)
                    pending += ((other, reexports + 1) for other in inside)
                else:
                    yield None


def _in_module(
    module: PythonModule, scope: Names, parts: Sequence[str]
) -> Iterator[Binding | ImportedName | None]:
    first, *others = parts
    owner, symbol = scope.owner(first), module.symbol(first)
    nodes = owner.bindings.get(first, [])
    imported = [] if nodes else list(symbol.imports)
    if symbol.is_rebound or not (nodes or imported):
        yield None
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported += (each for alias, each in module.bound_by(node) if alias == first)
        else:
            yield None if isinstance(node, ast.arg) else Binding(module, node, others)
    yield from (name.child(".".join(others)) if others else name for name in imported)


def top_scope(module: PythonModule) -> Names:
    return Names(module.statements, (), None)


def names_on(
    module: PythonModule, lines: Sequence[int]
) -> Iterator[tuple[ast.Name | ast.Attribute, list[str], Names]]:
    """Each whole dotted name on these lines, with its parts and its scope."""
    top = top_scope(module)
    # The second scope is the one that a nested function sees, which is never a class's.
    pending: list[tuple[ast.AST, Names, Names]] = [(each, top, top) for each in module.statements]
    while pending:
        node, scope, closure = pending.pop()
        if isinstance(node, Positioned) and not spans_any(node, lines):
            continue
        if isinstance(node, ast.Name | ast.Attribute) and (parts := dotted_name(node)):
            yield node, parts, scope
            continue
        inside: Sequence[ast.AST] = ()
        inner = scope, closure
        if isinstance(node, FunctionNode):
            inside = node.body if isinstance(node.body, list) else [node.body]
            inner = (own := closure.inside_function(node)), own
        elif isinstance(node, ast.ClassDef):
            inside, inner = node.body, (Names(node.body, (), closure), closure)
        elif isinstance(node, ComprehensionNode):
            scope = closure = scope.inside_comprehension(node)
        body = set(inside)
        for child in ast.iter_child_nodes(node):
            pending.append((child, *inner) if child in body else (child, scope, closure))


def bound_by(module: PythonModule, line: int) -> tuple[str, Location] | None:
    """The name to which a decorator or a call on this line binds its result, and the statement that does."""
    for node in nodes_on([line], module.statements, only_statements=True):
        match node:
            case ast.FunctionDef(name=name, decorator_list=decorators):
                if any(spans_any(each, [line]) for each in decorators):
                    return name, module.location(node)
            case ast.Assign([ast.Name(name)], ast.Call()) | ast.AnnAssign(ast.Name(name), _, ast.Call()):
                return name, module.location(node)
    return None
