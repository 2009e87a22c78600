"""Finds where Python code names an operator through `torch.ops`, also by an alias."""

import ast
from collections.abc import Iterable, Iterator, Sequence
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
    suppressed_by,
)
from opreg.model.declarations import CallArguments, OperatorUse, Reading
from opreg.model.exports import Export, ReadFile
from opreg.readers.python.aliases import OPS, Aliases, Names, Path
from opreg.readers.python.core.facts import reads_version
from opreg.readers.snapshot import bundle

_NOT_NAMESPACES = {"load_library", "import_module", "loaded_libraries", "higher_order"}
_NOT_OVERLOADS = {"overloads", "op", "redispatch", "name"}
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_MAX_CONDITIONS = 64
_MAX_HOPS = 3
"""Through how many flags and helper functions a test is followed."""

_Tested = frozenset[Path]
"""The operators and overloads that are known to exist."""
_NONE: _Tested = frozenset()


class _Context(Struct, frozen=True):
    names: Names
    tested: _Tested = _NONE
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

    def knowing(self, tested: _Tested) -> "_Context":
        return replace(self, tested=self.tested | tested) if tested else self


def uses_in(module: PythonModule, provider: Provider, offers: Sequence[Export]) -> ReadFile:
    aliases = Aliases(module, provider, offers)
    finder = _Finder(module, aliases, provider)
    finder.block(module.statements, _Context(aliases.of_module))
    return ReadFile(Reading(uses=tuple(finder.uses)), aliases.exports())


class _Finder:
    def __init__(self, module: PythonModule, aliases: Aliases, provider: Provider) -> None:
        self.uses: list[OperatorUse] = []
        self._module = module
        self._aliases = aliases
        self._lines = aliases.lines
        self._tests_version = cache(lambda test: reads_version([test], module, provider))

    def block(self, statements: Sequence[ast.stmt], context: _Context) -> None:
        checks: list[ast.If | ast.Assert] = []
        for statement in statements:
            if spans_any(statement, self._lines):
                context = context.knowing(_NONE.union(*(self._after(each, context) for each in checks)))
                context = context.under(*(each.test for each in checks if _may_leave(each)))
                checks.clear()
                # Only that statement is lost, as when it is too deep to parse.
                with suppress(RecursionError):
                    self._visit(statement, context)
            if isinstance(statement, ast.If | ast.Assert):
                checks.append(statement)

    def _after(self, check: ast.If | ast.Assert, context: _Context) -> _Tested:
        """What the code below an assertion, or below a branch that leaves, can count on."""
        if isinstance(check, ast.If) and isinstance(check.body[-1], _EXITS):
            return self._tested(check.test, False, context.names)
        leaves = isinstance(check, ast.Assert) or (check.orelse and isinstance(check.orelse[-1], _EXITS))
        return self._tested(check.test, True, context.names) if leaves else _NONE

    def _visit(self, node: ast.AST, context: _Context) -> None:
        if isinstance(node, Positioned) and not spans_any(node, self._lines):
            return
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._each([node.args, *getattr(node, "decorator_list", ())], context)
                inner = _Context(
                    self._aliases.of_function(node, context.names),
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
                    known = context.knowing(self._tested(node.test, outcome, context.names))
                    self._body(body, known.under(node.test))
            case ast.BoolOp(op=op, values=values):
                for value in values:
                    self._visit(value, context)
                    context = context.knowing(
                        self._tested(value, isinstance(op, ast.And), context.names)
                    ).under(value)
            case ast.Try() | ast.TryStar():
                is_caught = any(
                    catches([each.type] if each.type else None, "AttributeError") for each in node.handlers
                )
                types = [[each.type] if each.type else None for each in node.handlers]
                inner = context.expecting_failure(any(catches(each, "RuntimeError") for each in types))
                self.block(node.body, replace(inner, is_caught=context.is_caught or is_caught))
                for body in (*(each.body for each in node.handlers), node.orelse, node.finalbody):
                    self.block(body, context)
            case ast.With(items=items, body=body):
                self._each(items, context)
                taken = [each for item in items for each in suppressed_by(item.context_expr) or ()]
                is_tested = any(_asks_for_error(item.context_expr) for item in items)
                inner = context.expecting_failure(is_tested or catches(taken, "RuntimeError"))
                self.block(
                    body, replace(inner, is_caught=context.is_caught or catches(taken, "AttributeError"))
                )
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
        inner = replace(context, names=self._aliases.of_comprehension(node, context.names))
        for index, clause in enumerate(node.generators):
            self._visit(clause.iter, inner if index else context)
            for test in clause.ifs:
                self._visit(test, inner)
                inner = inner.knowing(self._tested(test, True, inner.names)).under(test)
        self._each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner)

    def _call(self, node: ast.Call, context: _Context) -> None:
        if tested := self._test_in(node, context.names):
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
            is_expected_to_fail=context.expects_failure,
        )
        if not self._use(node.func, context, arguments):
            self._visit(node.func, context)
        self._each([*node.args, *node.keywords], context.expecting_failure(_asks_for_error(node)))

    def _use(self, node: ast.expr, context: _Context, arguments: CallArguments | None = None) -> bool:
        path = self._aliases.path(node, context.names)
        if path is None or path[:2] != OPS or len(path) < 4:
            return False
        while len(path) > 5 or (len(path) == 5 and not _is_overload(path[4])):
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
                guarded=context.is_caught or path in context.tested or path[:4] in context.tested,
                only_tests=isinstance(node, ast.Call) and dotted_name(node.func) == ["hasattr"],
                follows_version_test=namespace in bundle.namespaces()
                and any(map(self._tests_version, context.conditions)),
                through_variable=through_variable,
                arguments=arguments,
                function=location(context.function) if context.function else None,
            )
        )

    def _test_in(self, node: ast.expr, names: Names) -> Path | None:
        """The operator that `hasattr`, or `getattr` with a default, asks for."""
        match node:
            case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(name))]) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name)), _]
            ):
                path = self._aliases.path(owner, names)
                if path and path[:2] == OPS and (len(path) == 3 or (len(path) == 4 and _is_overload(name))):
                    return (*path, name)
        return None

    def _tested(self, node: ast.expr, outcome: bool, names: Names, hops: int = _MAX_HOPS) -> _Tested:
        """The operators that exist if the expression comes out so."""
        if path := self._test_in(node, names):
            return frozenset([path]) if outcome else _NONE
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._tested(operand, not outcome, names, hops)
            case ast.BoolOp(op, values):
                parts = [self._tested(value, outcome, names, hops) for value in values]
                return (
                    _NONE.union(*parts)
                    if isinstance(op, ast.And) == outcome
                    else parts[0].intersection(*parts)
                )
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                return self._tested(left, outcome == isinstance(op, ast.IsNot), names, hops)
            case ast.Compare(
                ast.Constant(name), [ast.In() | ast.NotIn() as op], [ast.Call(ast.Name("dir"), [owner])]
            ):
                same_test = ast.Call(ast.Name("hasattr"), [owner, ast.Constant(name)], [])
                return self._tested(same_test, outcome == isinstance(op, ast.In), names, hops)
            case ast.NamedExpr(value=value) | ast.Call(ast.Name("bool"), [value]):
                return self._tested(value, outcome, names, hops)
            case ast.Name(name) | ast.Call(ast.Name(name), [], []) if hops:
                assigned = [
                    (value, scope)
                    for value, scope in _values_of(name, names, is_called=isinstance(node, ast.Call))
                    if not (isinstance(value, ast.Constant) and bool(value.value) != outcome)
                ]
                parts = [self._tested(value, outcome, scope, hops - 1) for value, scope in assigned]
                return parts[0].intersection(*parts) if parts else _NONE
        return _NONE


def _asks_for_error(node: ast.expr) -> bool:
    """As `pytest.raises` and the `assertRaises` methods do."""
    name = dotted_name(node.func) if isinstance(node, ast.Call) else None
    return bool(name and "raises" in name[-1].lower())


def _may_leave(check: ast.If | ast.Assert) -> bool:
    return isinstance(check, ast.Assert) or any(
        isinstance(each, _EXITS) for each in (*check.body[-1:], *check.orelse[-1:])
    )


def _values_of(name: str, names: Names, *, is_called: bool) -> Iterator[tuple[ast.expr, Names]]:
    """All that a flag is assigned, or that a helper function returns."""
    scope = names.owner(name)
    for binding in scope.bindings.get(name, ()):
        if is_called and isinstance(binding, ast.FunctionDef):
            returns = (each for each in ast.walk(binding) if isinstance(each, ast.Return))
            yield from ((each.value or ast.Constant(None), scope) for each in returns)
        elif not is_called and isinstance(binding, ast.Assign | ast.AnnAssign) and binding.value:
            yield binding.value, scope
        else:
            yield ast.Tuple([]), scope


def _is_overload(attribute: str) -> bool:
    return attribute not in _NOT_OVERLOADS and not attribute.startswith("_")
