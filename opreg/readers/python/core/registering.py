"""Which code may register, judged by the names in it, so that the rest is not interpreted."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule, spans_any
from opreg.index.python.nodes import (
    DefinitionNode,
    FunctionNode,
    Positioned,
    bindings,
    dotted_name,
    last_line,
)
from opreg.model.exports import Export
from opreg.project.wrappers import Wrapper
from opreg.readers.python.api_names import (
    API,
    CHECKED_METHODS,
    METHODS,
    QUOTING_CALLS,
    UNMODELLED,
    WRAPPER_ENDINGS,
    is_named_and_called_as_a_wrapper,
    is_named_as_a_wrapper,
    is_only_checked,
)

_MUTATES = "mutates_args"
_OWN_OBJECT = ("self", "cls")

Function = ast.FunctionDef | ast.AsyncFunctionDef
PassesOn = Callable[[Function, ast.ClassDef | None], bool]


class _Names(Struct):
    """The names that have been found to lead to a registration."""

    globals: set[str] = set()
    methods: set[str] = set()
    classes: set[int] = set()
    """The top-level statements, by index, in which `self` may have one of those methods."""


class RegisteringCode:
    """Marks the lines of one module that name a way to register, or a global or method that does."""

    def __init__(
        self,
        module: PythonModule,
        provider: Provider,
        configured: Mapping[str, Wrapper],
        visible_exports: Sequence[Export],
    ) -> None:
        self.module = module
        self.provider = provider
        self.configured = configured
        self._visible_exports = visible_exports
        self._elsewhere: dict[FunctionNode, bool] = {}
        self._expressions: dict[frozenset[str], list[ast.expr | ast.keyword]] = {}

    def covers(self, node: Positioned) -> bool:
        """Whether a node of this module may register."""
        return spans_any(node, self.lines)

    def covers_body(self, node: DefinitionNode | ast.Lambda) -> bool:
        """Whether calling it may register. What its decorators register does not count."""
        return spans_any(node, self.lines, since=node.lineno)

    def covers_elsewhere(self, module: PythonModule, function: FunctionNode) -> bool:
        """Whether a function that another module's wrapper makes may register."""
        if function not in self._elsewhere:
            self._elsewhere[function] = any(
                self._is_marked(module, node, _Names()) for node in _outermost(ast.walk(function))
            )
        return self._elsewhere[function]

    def through(self, name: ImportedName) -> bool:
        """Whether calling an imported name may register."""
        if name.dotted in API or name.dotted in UNMODELLED or name.dotted == "torch.library":
            return True
        if is_only_checked(name) or (is_named_as_a_wrapper(name) and not self.provider.locate(name)):
            return True
        return any(map(name.is_called, self.configured)) or self.export_behind(name) is not None

    def is_foreign_wrapper(self, name: ImportedName, first_argument: object) -> bool:
        return is_named_and_called_as_a_wrapper(name, first_argument) and not self.provider.locate(name)

    def export_behind(self, name: ImportedName) -> str | None:
        """Empty for another module's wrapper; for a class or object, its wrapper methods; else None."""
        if not (located := self.provider.locate(name)):
            return None
        first, *others = located.attributes
        methods = self.provider.exported(located.path, first)
        if methods and others:
            return "" if others[0] in methods.split() else None
        return methods

    def meanings(self, module: PythonModule, parts: Sequence[str]) -> Iterator[ImportedName]:
        """What a dotted name can stand for, if it starts at an import."""
        for name in self.provider.symbol(module, parts[0]).imports:
            yield name.child(".".join(parts[1:])) if parts[1:] else name

    @cached_property
    def imported(self) -> dict[str, str]:
        """The names that the module imports and that can register, each with its methods that can."""
        words = {
            *(export.name for export in self._visible_exports),
            "library",
            *_last_parts({*API, *UNMODELLED, *self.configured}),
        }
        aliases = [
            alias for alias, names in self.module.imports.items() if any(n.last in words for n in names)
        ]
        aliases += (a for a, names in self.module.imports.items() if any(map(is_named_as_a_wrapper, names)))
        starred = words if "*" in self.module.imports else ()
        return {
            alias: self.export_behind(name) or ""
            for alias in sorted({*aliases, *starred} - {"*"})
            for name in self.meanings(self.module, [alias])
            if self.through(name)
        }

    @cached_property
    def lines(self) -> list[int]:
        return self.marked(lambda function, owner: True)

    def marked(self, passes_on: PassesOn) -> list[int]:
        """The lines that name a way to register, or a global or method whose code does.

        A function counts for its callers only if `passes_on` says so.
        """
        module, lines = self.module, set[int]()
        names = _Names(
            methods={method for export in self._visible_exports for method in export.value.split()}
        )
        words = {
            *WRAPPER_ENDINGS,
            "library",
            *QUOTING_CALLS,
            "torch._custom_op",
            ".py_impl",
            _MUTATES,
            *self.imported,
            *_last_parts(self.configured),
        }
        words |= {
            *(export.name for export in self._visible_exports),
            *(f".{name}" for name in (*METHODS, *CHECKED_METHODS)),
        }
        while words:
            nodes = self._expressions_with(frozenset(words))
            new = sorted({last_line(node) for node in nodes if self._is_marked(module, node, names)} - lines)
            lines.update(new)
            before = set(names.globals), set(names.methods), set(names.classes)
            for index in module.statements_on(new):
                self._note_names(index, new, names, passes_on)
            # A method is looked for again in each class that turns out to be related.
            methods = names.methods if names.classes - before[2] else names.methods - before[1]
            words = (names.globals - before[0]) | {f".{name}" for name in methods}
        return sorted(lines)

    def _expressions_with(self, words: frozenset[str]) -> list[ast.expr | ast.keyword]:
        """Each run of `marked` starts with the same words."""
        if words not in self._expressions:
            self._expressions[words] = list(_outermost(self.module.nodes_with(words)))
        return self._expressions[words]

    def _note_names(self, index: int, lines: list[int], names: _Names, passes_on: PassesOn) -> None:
        for name, node in self.module.bindings_in(index):
            if not spans_any(node, lines, since=node.lineno) or self._is_inert(node):
                continue
            if isinstance(node, ast.ClassDef):
                names.classes.add(index)
                methods = {each.name for each, owner in _methods_on(lines, node) if passes_on(each, owner)}
                names.methods |= methods
                if methods or any(spans_any(base, lines) for base in node.bases):
                    names.globals.add(name)
            elif not isinstance(node, Function) or passes_on(node, None):
                names.globals.add(name)

    def _is_inert(self, node: ast.stmt) -> bool:
        """An import, or a call that registers a function: its result stands for that function."""
        if isinstance(node, ast.Assign) and isinstance(call := node.value, ast.Call):
            arguments = (
                each.value if isinstance(each, ast.keyword) else each for each in (*call.args, *call.keywords)
            )
            wraps = any(isinstance(each, ast.Name) and self._is_definition(each.id) for each in arguments)
            return wraps and (dotted_name(call.func) or [""])[-1] != "partial"
        return isinstance(node, ast.Import | ast.ImportFrom)

    def _is_definition(self, name: str) -> bool:
        statements = self.module.statements
        return any(isinstance(statements[i], DefinitionNode) for i in self.module.symbol(name).statements)

    def _is_marked(self, module: PythonModule, node: ast.expr | ast.keyword, names: _Names) -> bool:
        match node:
            case ast.keyword(arg=name):
                return name == _MUTATES
            case ast.Call(func=ast.Attribute(value=owner, attr="define" | "impl" | "fallback")):
                return dotted_name(owner) != ["self"]
            case ast.Call(func=ast.Attribute(attr="py_impl"), args=[ast.Attribute(attr="Meta")]):
                return True
            case (
                ast.Call(func=function, args=[ast.Constant(value=first), *_])
                | ast.Call(func=function, args=[], keywords=[ast.keyword("name", ast.Constant(first)), *_])
            ) if parts := dotted_name(function):
                return any(self.is_foreign_wrapper(each, first) for each in self.meanings(module, parts))
            case ast.Attribute(attr=name) if (
                "register_" in name and name in METHODS
            ) or name in CHECKED_METHODS:
                return True
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=name):
                return name in names.methods and self._is_in_marked_class(module, node, names)
            case ast.Name(id=name, ctx=ast.Store()):
                return module is self.module and name in names.globals
            case ast.Name() | ast.Attribute() if parts := dotted_name(node):
                if parts[0] in _OWN_OBJECT:
                    return not names.methods.isdisjoint(parts[1:]) and self._is_in_marked_class(
                        module, node, names
                    )
                if module is self.module:
                    is_own = parts[0] in names.globals
                else:
                    is_own = self.provider.exported(module.path, parts[0]) is not None
                return is_own or any(map(self.through, self.meanings(module, parts)))
        return False

    def _is_in_marked_class(self, module: PythonModule, node: ast.expr, names: _Names) -> bool:
        return not names.classes.isdisjoint(module.statements_on([node.lineno]))


def _methods_on(lines: list[int], owner: ast.ClassDef) -> Iterator[tuple[Function, ast.ClassDef]]:
    for _, node in bindings(owner.body):
        if isinstance(node, Function) and spans_any(node, lines, since=node.lineno):
            yield node, owner
        elif isinstance(node, ast.ClassDef):
            yield from _methods_on(lines, node)


def _outermost(nodes: Iterator[ast.AST]) -> Iterator[ast.expr | ast.keyword]:
    """The expressions and keywords, less the leading parts of dotted names. A parent must come first."""
    inner = set()
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Attribute | ast.Name):
            inner.add(node.value)
        if isinstance(node, ast.expr | ast.keyword) and node not in inner:
            yield node


def _last_parts(names: Collection[str]) -> Iterator[str]:
    return (name.rpartition(".")[2] for name in names)
