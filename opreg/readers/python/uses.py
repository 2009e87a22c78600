"""Finds where Python code names an operator through `torch.ops`, also by an alias."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from opreg.index.provider import Provider
from opreg.index.python.module import PythonModule, spans_any
from opreg.index.python.nodes import (
    ComprehensionNode,
    FunctionNode,
    Positioned,
    catches,
    dotted_name,
)
from opreg.model.declarations import OperatorUse, Reading
from opreg.model.exports import Export, ReadFile
from opreg.model.needs import CallArguments
from opreg.readers.python.aliases import OPS, Aliases, Names, Path
from opreg.readers.python.core.atoms import reads_version
from opreg.readers.python.presence import EXITS, NOTHING, Presence, Present, is_overload
from opreg.readers.snapshot import bundle

_NOT_NAMESPACES = {"load_library", "import_module", "loaded_libraries", "higher_order"}
_MAX_CONDITIONS = 64


class _Context(Struct, frozen=True):
    names: Names
    tested: Present = NOTHING
    is_caught: bool = False
    """A handler takes the AttributeError."""
    function: FunctionNode | None = None
    conditions: tuple[ast.expr, ...] = ()
    """The tests that decide whether the code runs."""
    expects_failure: bool = False
    """A handler or a test takes the RuntimeError of a call that does not bind."""

    def under(self, *conditions: ast.expr) -> "_Context":
        return (
            replace(self, conditions=(*self.conditions, *conditions)[-_MAX_CONDITIONS:])
            if conditions
            else self
        )

    def expecting_failure(self, is_expected: bool) -> "_Context":
        return replace(self, expects_failure=True) if is_expected else self

    def catching(self, handlers: Sequence[Sequence[ast.expr] | None]) -> "_Context":
        """Inside handlers of these types. None is a bare `except`."""
        inner = self.expecting_failure(any(catches(each, "RuntimeError") for each in handlers))
        is_caught = any(catches(each, "AttributeError") for each in handlers)
        return replace(inner, is_caught=True) if is_caught else inner

    def knowing(self, tested: Present) -> "_Context":
        return replace(self, tested=self.tested | tested) if tested else self


def uses_in(module: PythonModule, provider: Provider, visible_exports: Sequence[Export]) -> ReadFile:
    aliases = Aliases(module, provider, visible_exports)
    finder = _Finder(module, aliases, provider)
    finder.block(module.statements, _Context(aliases.of_module))
    return ReadFile(Reading(uses=tuple(finder.uses)), aliases.exports())


class _Finder:
    def __init__(self, module: PythonModule, aliases: Aliases, provider: Provider) -> None:
        self.uses: list[OperatorUse] = []
        self._module = module
        self._aliases = aliases
        self._presence = Presence(module, aliases)
        self._lines = aliases.lines
        self._reads_schemas = "._schema" in module.text
        self._tests_version = cache(lambda test: reads_version([test], module, provider))

    def block(self, statements: Sequence[ast.stmt], context: _Context) -> None:
        above: list[ast.stmt] = []
        for statement in statements:
            if spans_any(statement, self._lines):
                # Only that statement is lost, as when it is too deep to parse.
                with suppress(RecursionError):
                    context = self._below(above, context)
                    self._visit(statement, context)
                above.clear()
            above.append(statement)

    def _below(self, statements: Sequence[ast.stmt], context: _Context) -> _Context:
        present = NOTHING.union(*(self._presence.after(each, context.names) for each in statements))
        checks = (each for each in statements if isinstance(each, ast.If | ast.Assert))
        return context.knowing(present).under(*(each.test for each in checks if _may_leave(each)))

    def _given(self, test: ast.expr, outcome: bool, context: _Context) -> _Context:
        return context.knowing(self._presence.given(test, outcome, context.names)).under(test)

    def _visit(self, node: ast.AST, context: _Context) -> None:
        if isinstance(node, Positioned) and not spans_any(node, self._lines):
            return
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._each([node.args, *getattr(node, "decorator_list", ())], context)
                inner = _Context(
                    context.names.inside_function(node),
                    context.tested,
                    False,
                    node,
                    context.conditions,
                    context.expects_failure,
                )
                self._body(node.body, inner)
            case ast.If() | ast.IfExp() | ast.While():
                self._visit(node.test, context)
                for body, outcome in ((node.body, True), (node.orelse, False)):
                    if not (isinstance(node.test, ast.Constant) and bool(node.test.value) != outcome):
                        self._body(body, self._given(node.test, outcome, context))
            case ast.BoolOp(op=op, values=values):
                for value in values:
                    self._visit(value, context)
                    context = self._given(value, isinstance(op, ast.And), context)
            case ast.Try() | ast.TryStar():
                types = [[each.type] if each.type else None for each in node.handlers]
                self.block(node.body, context.catching(types))
                self.block(node.orelse, context.knowing(self._presence.tried_by(node, context.names)))
                for body in (*(each.body for each in node.handlers), node.finalbody):
                    self.block(body, context)
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                self._each(items, context)
                managers = [item.context_expr for item in items]
                tests = [each for each in managers if isinstance(each, ast.Call) and _asks_for_error(each)]
                taken = [self._module.suppressed_by(each) or [] for each in managers]
                taken += (each.args for each in tests)
                self.block(body, context.catching(taken).expecting_failure(bool(tests)))
            case ast.match_case(guard=guard, body=body):
                self._each([guard] if guard else [], context)
                self.block(body, self._given(guard, True, context) if guard else context)
            case ast.ClassDef():
                self._each([*node.decorator_list, *node.bases, *node.keywords], context)
                self.block(node.body, context)
            case ast.For() | ast.AsyncFor():
                self._visit(node.iter, context)
                self.block(node.body, context)
                self.block(node.orelse, context)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node, context)
            case ast.Call():
                self._call(node, context)
            case ast.Attribute(ctx=ast.Load()) if self._use(node, context):
                pass
            case _:
                self._each(ast.iter_child_nodes(node), context)

    def _each(self, nodes: Iterable[ast.AST], context: _Context) -> None:
        for node in nodes:
            self._visit(node, context)

    def _body(self, body: list[ast.stmt] | ast.expr, context: _Context) -> None:
        if isinstance(body, list):
            self.block(body, context)
        else:
            self._visit(body, context)

    def _comprehension(self, node: ComprehensionNode, context: _Context) -> None:
        inner = replace(context, names=context.names.inside_comprehension(node))
        for index, clause in enumerate(node.generators):
            self._visit(clause.iter, inner if index else context)
            for test in clause.ifs:
                self._visit(test, inner)
                inner = self._given(test, True, inner)
        self._each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner)

    def _call(self, node: ast.Call, context: _Context) -> None:
        if (tested := self._presence.asked_by(node, context.names)) and len(tested) > 3:
            self._add(tested, node, context.knowing(frozenset([tested])), None)
            self._each(node.args[2:], context)
            return
        if self._use(node, context):
            return
        positional = [each for each in node.args if not isinstance(each, ast.Starred)]
        keywords = tuple(each.arg for each in node.keywords if each.arg)
        unpacks = len(positional) + len(keywords) < len(node.args) + len(node.keywords)
        arguments = CallArguments(
            positional=len(positional),
            keywords=keywords,
            unpacks=unpacks,
            # A call that is chosen by the operator's schema is meant for another version of it.
            is_expected_to_fail=context.expects_failure
            or (self._reads_schemas and any(map(_asks_for_schema, context.conditions))),
        )
        if not self._use(node.func, context, arguments):
            self._visit(node.func, context)
        self._each([*node.args, *node.keywords], context.expecting_failure(_asks_for_error(node)))

    def _use(self, node: ast.expr, context: _Context, arguments: CallArguments | None = None) -> bool:
        path = self._aliases.path(node, context.names)
        if path is None or path[:2] != OPS or len(path) < 4:
            return False
        while len(path) > 5 or (len(path) == 5 and not is_overload(path[4])):
            path, arguments = path[:-1], None
            node = node.value if isinstance(node, ast.Attribute) else node
        # Whether an operator is there was settled where the variable got it.
        self._add(path, node, context, arguments, through_variable=isinstance(node, ast.Name))
        return True

    def _add(
        self,
        path: Path,
        node: ast.expr,
        context: _Context,
        arguments: CallArguments | None,
        *,
        through_variable: bool = False,
    ) -> None:
        namespace, name, *overload = path[2:]
        if namespace in _NOT_NAMESPACES or name.startswith("__") or name == "name":
            return
        if through_variable and arguments is None:
            return
        location = self._module.location
        self.uses.append(
            OperatorUse(
                namespace=namespace,
                name=name,
                overload=next(iter(overload), None),
                location=location(node),
                guarded=context.is_caught or not context.tested.isdisjoint((path, path[:4], path[:3])),
                only_tests=isinstance(node, ast.Call) and dotted_name(node.func) == ["hasattr"],
                follows_version_test=namespace in bundle.namespaces()
                and any(map(self._tests_version, context.conditions)),
                through_variable=through_variable,
                arguments=arguments,
                function=location(context.function) if context.function else None,
            )
        )


def _asks_for_error(node: ast.expr) -> bool:
    """As `pytest.raises` and the `assertRaises` methods do."""
    match node:
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)):
            return "raises" in name.lower()
    return False


def _asks_for_schema(test: ast.expr) -> bool:
    return any(
        isinstance(each, ast.Attribute) and each.attr in ("_schema", "_schemas") for each in ast.walk(test)
    )


def _may_leave(check: ast.If | ast.Assert) -> bool:
    return isinstance(check, ast.Assert) or any(
        isinstance(each, EXITS) for each in (*check.body[-1:], *check.orelse[-1:])
    )
