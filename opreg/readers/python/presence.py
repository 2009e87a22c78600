"""Which operators the code has made sure of: by `hasattr`, by trying them, or through a flag or helper."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from opreg.index.python.module import PythonModule, nodes_on
from opreg.index.python.nodes import catches, last_line
from opreg.readers.python.aliases import OPS, Aliases, Names, Path

Present = frozenset[Path]
"""The operators and overloads that are known to exist. A namespace stands for a test of a computed name."""
NOTHING: Present = frozenset()
EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)

_NOT_OVERLOADS = {"overloads", "op", "redispatch", "name"}
_MAX_HOPS = 3
"""Through how many flags and helper functions a test is followed."""


class Presence:
    def __init__(self, module: PythonModule, aliases: Aliases) -> None:
        self._module = module
        self._aliases = aliases
        self._given_name = cache(self._follow)

    def asked_by(self, node: ast.expr, names: Names) -> Path | None:
        """The operator that `hasattr`, or `getattr` with a default, asks for; else only its namespace."""
        match node:
            case ast.Call(ast.Name("hasattr"), [owner, asked]) | ast.Call(
                ast.Name("getattr"), [owner, asked, _]
            ) if (path := self._aliases.path(owner, names)) and path[:2] == OPS:
                name = _text_of(asked, names)
                if len(path) == 3 or (len(path) == 4 and name and is_overload(name)):
                    return (*path, name) if name else path
        return None

    def given(self, test: ast.expr, outcome: bool, names: Names, hops: int = _MAX_HOPS) -> Present:
        """The operators that exist if the test comes out so."""
        if path := self.asked_by(test, names):
            return frozenset([path]) if outcome else NOTHING
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self.given(operand, not outcome, names, hops)
            case ast.BoolOp(op, values):
                parts = [self.given(value, outcome, names, hops) for value in values]
                return NOTHING.union(*parts) if isinstance(op, ast.And) == outcome else _in_all(parts)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                return self.given(left, outcome == isinstance(op, ast.IsNot), names, hops)
            case ast.Compare(name, [ast.In() | ast.NotIn() as op], [ast.Call(ast.Name("dir"), [owner])]):
                same_test = ast.Call(ast.Name("hasattr"), [owner, name], [])
                return self.given(same_test, outcome == isinstance(op, ast.In), names, hops)
            case ast.NamedExpr(value=value) | ast.Call(ast.Name("bool"), [value]):
                return self.given(value, outcome, names, hops)
            case ast.Call(
                ast.Name("all"), [ast.GeneratorExp(each, [loop]) | ast.ListComp(each, [loop]) as whole]
            ) if outcome:
                present = self.given(each, True, names.inside_comprehension(whole), hops)
                return _narrowed(present, getattr(loop.iter, "elts", ()))
            case ast.Name(flag) if hops:
                return self._given_name(flag, names.owner(flag), False, outcome, hops - 1)
            case ast.Call(ast.Name(helper), arguments) if hops:
                present = self._given_name(helper, names.owner(helper), True, outcome, hops - 1)
                return _narrowed(present, arguments)
        return NOTHING

    def after(self, statement: ast.stmt, names: Names) -> Present:
        """What the code below a statement can count on."""
        match statement:
            case ast.Assert(test):
                return self.given(test, True, names)
            case ast.If(test, body, orelse):
                arms = (body, True), (orelse, False)
                return _in_all(
                    self.given(test, outcome, names).union(*(self.after(each, names) for each in arm))
                    for arm, outcome in arms
                    if not _leaves(arm)
                )
            case ast.Try() if all(_leaves(each.body) for each in _handlers_of_absence(statement)):
                return self.tried_by(statement, names)
            case ast.Assign([ast.Attribute(owner, attribute)]) | ast.Expr(
                ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(attribute)), _])
            ) if (path := self._aliases.path(owner, names)) and path[:2] == OPS and len(path) == 3:
                return frozenset([(*path, attribute)])
        return NOTHING

    def tried_by(self, node: ast.Try | ast.TryStar, names: Names, before: int | None = None) -> Present:
        """The operators that a `try` has looked up once its body has run, or has got to a line."""
        if not _handlers_of_absence(node):
            return NOTHING
        simple = (each for each in node.body if isinstance(each, ast.Expr | ast.Assign | ast.AnnAssign))
        done = (each for each in simple if before is None or last_line(each) < before)
        lookups = (each for root in done for each in ast.walk(root) if isinstance(each, ast.Attribute))
        paths = (self._aliases.path(each, names) for each in lookups)
        return frozenset(path for path in paths if path and path[:2] == OPS and len(path) in (4, 5))

    def _follow(self, name: str, names: Names, is_called: bool, outcome: bool, hops: int) -> Present:
        """What a flag's or helper's outcome proves. For a constant, the branches around it decide."""
        return _in_all(
            self._at(value, scope, hops)
            if isinstance(value, ast.Constant)
            else self.given(value, outcome, scope, hops)
            for value, scope in _results(name, names, is_called=is_called)
            if not (isinstance(value, ast.Constant) and bool(value.value) != outcome)
        )

    def _at(self, node: ast.expr, names: Names, hops: int) -> Present:
        """The operators that exist by the branches and `try` statements around a piece of code."""
        line, present = node.lineno, NOTHING
        for around in nodes_on([line], self._module.statements, only_statements=True):
            match around:
                case ast.If(test, body):
                    present |= self.given(test, line <= last_line(body[-1]), names, hops)
                case ast.Try(body=body, orelse=orelse) if any(
                    each.lineno <= line <= last_line(each) for each in (*body, *orelse)
                ):
                    present |= self.tried_by(around, names, line)
        return present


def is_overload(attribute: str) -> bool:
    return attribute not in _NOT_OVERLOADS and not attribute.startswith("_")


def _handlers_of_absence(node: ast.Try | ast.TryStar) -> list[ast.ExceptHandler]:
    return [each for each in node.handlers if catches([each.type] if each.type else None, "AttributeError")]


def _leaves(block: Sequence[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], EXITS)


def _in_all(parts: Iterable[Present]) -> Present:
    first, *others = list(parts) or [NOTHING]
    return first.intersection(*others)


def _narrowed(present: Present, passed: Iterable[ast.expr]) -> Present:
    """Where a computed name is tested, the strings that the test is handed are taken for that name."""
    texts = [each.value for each in passed if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    namespaces = {path for path in present if len(path) == 3 and texts}
    return (present - namespaces) | {(*path, text) for path in namespaces for text in texts}


def _text_of(node: ast.expr, names: Names) -> str | None:
    """Of a string literal, or of a variable that is assigned only one."""
    values = _results(node.id, names, is_called=False) if isinstance(node, ast.Name) else [(node, names)]
    match [value for value, _ in values]:
        case [ast.Constant(str(text))]:
            return text
    return None


def _results(name: str, names: Names, *, is_called: bool) -> Iterator[tuple[ast.expr, Names]]:
    """All that a flag is assigned, or that a helper function returns. An empty tuple stands for any value."""
    scope = names.owner(name)
    for binding in scope.bindings.get(name, ()):
        if is_called and isinstance(binding, ast.FunctionDef):
            inner = scope.inside_function(binding)
            returns = (each for each in ast.walk(binding) if isinstance(each, ast.Return))
            for each in returns:
                yield each.value or ast.copy_location(ast.Constant(None), each), inner
        elif not is_called and isinstance(binding, ast.Assign | ast.AnnAssign) and binding.value:
            yield binding.value, scope
        else:
            yield ast.Tuple([]), scope
