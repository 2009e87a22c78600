"""The variables and imports that stand for `torch`, `torch.ops`, one of its namespaces or an operator."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule, nodes_on
from opreg.index.python.nodes import ComprehensionNode, FunctionNode, bindings, dotted_name
from opreg.model.exports import Export

Path = tuple[str, ...]
"""The parts of a dotted name."""

OPS: Path = ("torch", "ops")
_MAX_ALIAS_DEPTH = 8


class Names:
    """What binds each name of a module or a function."""

    def __init__(
        self, statements: Sequence[ast.stmt], parameters: Iterable[ast.arg], parent: "Names | None"
    ) -> None:
        self._statements = statements
        self._parameters = parameters
        self._parent = parent
        self.meanings: dict[str, Path | ImportedName | None] = {}

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt | ast.arg]]:
        found: dict[str, list[ast.stmt | ast.arg]] = defaultdict(list)
        found.update((each.arg, [each]) for each in self._parameters)
        for name, node in bindings(self._statements):
            found[name].append(node)
        return dict(found)

    def owner(self, name: str) -> "Names":
        """The innermost scope that binds it, else the module's."""
        return self if self._parent is None or name in self.bindings else self._parent.owner(name)

    def inside_function(self, function: FunctionNode) -> "Names":
        parameters = (each for each in ast.iter_child_nodes(function.args) if isinstance(each, ast.arg))
        return Names(function.body if isinstance(function.body, list) else [], list(parameters), self)

    def inside_comprehension(self, node: ComprehensionNode) -> "Names":
        targets = (each for clause in node.generators for each in ast.walk(clause.target))
        return Names([], [ast.arg(each.id) for each in targets if isinstance(each, ast.Name)], self)


class Aliases:
    def __init__(self, module: PythonModule, provider: Provider, visible_exports: Sequence[Export]) -> None:
        self._module = module
        self._provider = provider
        self._visible_names = {export.name for export in visible_exports}
        self.of_module = Names(module.statements, (), None)

    @cached_property
    def lines(self) -> list[int]:
        """The lines that may name an operator."""
        module, seen = self._module, set[str]()
        words = {".ops", *self._visible_names}
        words.update(
            alias
            for alias, names in module.imports.items()
            if any(name.dotted.startswith("torch.ops") or name.last in self._visible_names for name in names)
        )
        while not words <= seen:
            lines, seen = module.lines_with(words - seen), seen | words
            for node in nodes_on(lines, module.statements, only_statements=True):
                if isinstance(node, ast.Assign | ast.AnnAssign) and _may_be_alias(node.value):
                    words.update(name for name, _ in bindings([node]))
            words.update(f"self.{name}" for name in self._attributes)
        return module.lines_with(words)

    @cached_property
    def _attributes(self) -> dict[str, Path]:
        """The attributes of `self` that only ever hold one namespace, as in `self.ops = torch.ops.acme`."""
        module = self._module
        assigned: dict[str, set[Path]] = defaultdict(set)
        has_any = any(map(_self_attributes, module.nodes_with(["torch.ops"], only_statements=True)))
        for node in module.nodes_with(["self."], only_statements=True) if has_any else ():
            for name, value in _self_attributes(node):
                assigned[name].add(tuple(dotted_name(value) or ()))
        only = ((name, paths.pop()) for name, paths in assigned.items() if len(paths) == 1)
        return {name: path for name, path in only if path[:2] == OPS and len(path) <= 3}

    def exports(self) -> tuple[Export, ...]:
        """The globals that stand for `torch.ops`, a namespace or an operator."""
        module = self._module
        names = {name for index in module.statements_on(self.lines) for name, _ in module.bindings_in(index)}
        paths = (
            (name, self.path(ast.Name(name), self.of_module)) for name in sorted(names | self._visible_names)
        )
        return tuple(
            Export(name, ".".join(path), is_imported=name in module.imports)
            for name, path in paths
            if path and path[:2] == OPS and len(path) <= 5
        )

    def path(self, node: ast.expr, names: Names) -> Path | None:
        """What an expression stands for, if it starts at `torch`."""
        meaning = self._meaning(node, names, _MAX_ALIAS_DEPTH)
        return self._imported(meaning) if isinstance(meaning, ImportedName) else meaning

    def _meaning(self, node: ast.expr, names: Names, depth: int) -> Path | ImportedName | None:
        match node:
            case ast.Attribute(ast.Name("self"), str(name)):
                return self._attributes.get(name)
            case ast.Attribute(owner, str(name)) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name))]
            ):
                meaning = self._meaning(owner, names, depth)
                return (
                    meaning.child(name) if isinstance(meaning, ImportedName) else meaning and (*meaning, name)
                )
            case ast.Name(name) if depth:
                scope = names.owner(name)
                if name not in scope.meanings:
                    scope.meanings[name] = None
                    scope.meanings[name] = self._bound_to(name, scope, depth - 1)
                return scope.meanings[name]
        return None

    def _bound_to(self, name: str, scope: Names, depth: int) -> Path | ImportedName | None:
        """A variable is an alias only if all that is assigned to it is the same, or None."""
        meanings = set[Path | ImportedName | None]()
        for binding in scope.bindings.get(name, ()):
            match binding:
                case ast.Import() | ast.ImportFrom():
                    meanings.update(each for alias, each in self._module.bound_by(binding) if alias == name)
                case ast.Assign(value=ast.Constant(None)) | ast.AnnAssign(value=None | ast.Constant(None)):
                    pass
                case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
                    meanings.add(self._meaning(value, scope, depth))
                case _:
                    meanings.add(None)
        if name not in scope.bindings:
            starred = (self._imported(each) for each in self._module.symbol(name).imports)
            return ("torch",) if name == "torch" else next(filter(None, starred), None)
        is_rebound = scope is self.of_module and self._module.symbol(name).is_rebound
        return meanings.pop() if len(meanings) == 1 and not is_rebound else None

    def _imported(self, name: ImportedName) -> Path | None:
        parts = tuple(name.dotted.split("."))
        if parts[0] == "torch" and not name.relative:
            return parts
        if self._visible_names.isdisjoint(parts) or not (located := self._provider.locate(name)):
            return None
        first, *others = located.attributes
        value = self._provider.exported(located.path, first)
        return (*value.split("."), *others) if value else None


def _self_attributes(node: ast.AST) -> list[tuple[str, ast.expr]]:
    """The attributes of `self` that a statement assigns to, each with the statement's value."""
    if not (isinstance(node, ast.Assign | ast.AnnAssign) and node.value):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (dotted_name(each) or [] for target in targets for each in ast.walk(target))
    return [(name[1], node.value) for name in names if len(name) == 2 and name[0] == "self"]


def _may_be_alias(value: ast.expr | None) -> bool:
    match value:
        case ast.Name() | ast.Attribute() | ast.Call(ast.Name("getattr"), [_, _]):
            return True
    return False
