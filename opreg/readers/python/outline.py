"""A module as a list of top-level statements, each parsed only when it is needed."""

import ast
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from opreg.diagnostics import Location, OpregError
from opreg.index.provider import Provider
from opreg.readers.python.imports import Name, written_imports
from opreg.readers.python.parts import Part
from opreg.readers.python.source import Source

Positioned = ast.stmt | ast.expr
Extent = tuple[int, int]
"""The offsets at which some code starts and ends."""

_UNINDENTED = re.compile(r"\n(?<!\\\n)(?=[^\s)\]}])(?!(?:else|elif|except|finally)\b)")
_DEFINITION = re.compile(r"(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)")
# Patterns that start with fixed text are searched for much faster.
_ANY_DEFINITION = (re.compile(r"def[ \t]+(\w+)"), re.compile(r"class[ \t]+(\w+)"))
_WORD = re.compile(r"\w+")
_GLOBAL = re.compile(r"global[ \t]+([\w, \t]+)")
_GROWTH = re.compile(
    r"\b(\w++)(?:\.(?:append|extend|insert|add|update|setdefault)\(|\[[^\n=]{1,200}\] *=(?!=))"
)
MAX_STATEMENTS = 30_000
"""At the top level of one file."""
MAX_PARSED = 1 << 20
"""The characters in a top-level statement that is needed. A syntax tree takes hundreds of bytes for each."""
# Blank lines put a statement on its own line for less than renumbering does, unless it is this much shorter.
_LINES_PER_CHARACTER = 8


class UnparsableError(OpregError):
    def __init__(self, message: str, location: Location) -> None:
        super().__init__(message)
        self.location = location


class Statement:
    """A top-level statement, with its decorators and its `else` or `except` arms."""

    def __init__(self, index: int, line: int, start: int) -> None:
        self.index = index
        self.line = line
        self.start = self.end = start
        self.definition_start = start
        """Where it starts, decorators aside."""
        self.defines: str | None = None
        """The name of the function or class that it is."""
        self.nodes: list[ast.stmt] | None = None


class Outline(Source):
    """Whatever it tells belongs to one of its parts, and it lets the provider know which."""

    @classmethod
    def of(cls, path: str, provider: Provider) -> "Outline":
        return provider.shared(Part(path, "names"), lambda: cls(path, provider))

    def __init__(self, path: str, provider: Provider) -> None:
        super().__init__(path, provider.text(path))
        self._provider = provider
        self._bound: dict[Statement, dict[str, list[Extent]]] = {}
        self._binders: dict[str, list[Statement]] = {}

    def part(self, name: str) -> str:
        match name.split():
            case ["names"]:
                written = [s.defines or self._written(s) for s in self.statements]
                return repr((written, self.imports, sorted(self.defined_names)))
            case ["rebound", variable]:
                return str(variable in self._rebound_globals)
            case ["grown", variable]:
                return str(variable in self._grown_in_functions)
            case [kind, index] if int(index) < len(self.statements):
                statement = self.statements[int(index)]
                return f"{statement.line if kind == 'placed' else ''} {self._written(statement)}"
        return ""

    def _uses(self, part: str) -> None:
        self._provider.shared(Part(self.path, part), lambda: None)

    def _written(self, statement: Statement) -> str:
        """Its text without the comments and blank lines that follow it."""
        start = statement.start
        return self.text[start : start + len(self.code[start : statement.end].rstrip())]

    def code_between(self, start: int, end: int) -> str:
        """Some of one statement's code."""
        self._uses(f"code {bisect_right(self.statements, start, key=lambda s: s.start) - 1}")
        return self.code[start:end]

    @property
    def is_left_open(self) -> bool:
        """Whether a bracket or a long string is never closed, which hides the statements after it."""
        last = self.statements[-1]
        code = self.code[last.start :]
        if sum(map(code.count, "([{")) > sum(map(code.count, ")]}")):
            return True
        return code.endswith('"') and not self.text.endswith(('"', "'"))

    @cached_property
    def statements(self) -> list[Statement]:
        code = self.code
        statements: list[Statement] = []
        start, line, decorated = 0, 1, False
        for end in self._statement_ends():
            if len(statements) > MAX_STATEMENTS:
                reason = f"the file has over {MAX_STATEMENTS:,} top-level statements"
                raise UnparsableError(reason, Location(self.path))
            if not decorated:
                statements.append(Statement(len(statements), line, start))
            statement, decorated = statements[-1], code.startswith("@", start)
            statement.definition_start, statement.end = start, end
            if definition := _DEFINITION.match(code, start):
                statement.defines = definition[1]
            line += self.text.count("\n", start, end)
            start = end
        return statements

    def _statement_ends(self) -> Iterator[int]:
        code, start, open_brackets = self.code, 0, 0
        for match in _UNINDENTED.finditer(code):
            part, start = code[start : match.end()], match.end()
            open_brackets += sum(map(part.count, "([{")) - sum(map(part.count, ")]}"))
            if open_brackets <= 0:
                open_brackets = 0
                yield start
        yield len(code)

    def parsed(self, statement: Statement) -> list[ast.stmt]:
        self._uses(f"placed {statement.index}")
        return self._nodes(statement)

    def _nodes(self, statement: Statement) -> list[ast.stmt]:
        if statement.nodes is None:
            statement.nodes = self._parse(self._written(statement), statement.line)
        return statement.nodes

    def parse_whole(self) -> None:
        nodes = self._parse(self.text, 1)
        for statement in reversed(self.statements):
            own = []
            while nodes and nodes[-1].lineno >= statement.line:
                own.append(nodes.pop())
            if statement.nodes is None:
                statement.nodes = own[::-1]

    def _parse(self, text: str, line: int) -> list[ast.stmt]:
        if len(text) > MAX_PARSED:
            reason = f"over {MAX_PARSED:,} characters would have to be parsed at once"
            raise UnparsableError(reason, Location(self.path, line))
        shift = line - 1 if line > len(text) * _LINES_PER_CHARACTER else 0
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n" * (line - 1 - shift) + text + "\n")
            return (ast.increment_lineno(tree, shift) if shift else tree).body
        except SyntaxError as error:
            location = Location(self.path, (error.lineno or 1) + shift, max(error.offset or 1, 1))
            raise UnparsableError(f"the file does not parse as Python: {error.msg}", location) from None
        except ValueError as error:
            raise UnparsableError(
                f"the file does not parse as Python: {error}", Location(self.path)
            ) from None
        except (RecursionError, MemoryError):
            raise UnparsableError("the code is nested too deeply", Location(self.path, line)) from None

    def is_import(self, statement: Statement) -> bool:
        start, end = statement.start, statement.end
        return self.code.startswith(("import ", "from "), start) and self.code.find(";", start, end) < 0

    def binders(self, name: str) -> list[Statement]:
        """The statements that give a global its value, or add to it."""
        if name not in self.mentions:
            return []
        if name not in self._binders:
            self._binders[name] = [s for s in self.mentions[name] if s.defines or name in self._bound_by(s)]
        return self._binders[name]

    @cached_property
    def mentions(self) -> dict[str, list[Statement]]:
        """For each word, the top-level statements that may bind it."""
        mentions = defaultdict(list)
        for s in self.statements:
            for word in [s.defines] if s.defines else set(_WORD.findall(self.code, s.start, s.end)):
                mentions[word].append(s)
        return mentions

    def sources(self, name: str) -> list[Extent]:
        """The code that decides what using a global does. For a function that is its body."""
        return [
            extent
            for s in self.binders(name)
            for extent in ([(s.definition_start, s.end)] if s.defines else self._bound_by(s)[name])
        ]

    def _bound_by(self, statement: Statement) -> dict[str, list[Extent]]:
        if statement not in self._bound:
            bound = self._bound[statement] = defaultdict(list)
            for name, node in bindings(self._nodes(statement)):
                bound[name] += [] if self._is_inert(node) else [self.extent(node)]
            for name in _GROWTH.findall(self.code, statement.start, statement.end):
                bound[name] += []
        return self._bound[statement]

    def _is_inert(self, node: ast.stmt) -> bool:
        """An import, or a call that wraps a function: its result stands for that function."""
        if isinstance(node, ast.Assign) and isinstance(call := node.value, ast.Call):
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            wraps = any(isinstance(a, ast.Name) and a.id in self.defined_names for a in arguments)
            return wraps and "partial" not in ast.unparse(call.func)
        return isinstance(node, ast.Import | ast.ImportFrom)

    @cached_property
    def imports(self) -> dict[str, list[Name]]:
        """What each name may stand for, by the imports of all scopes. Star imports are under `*`."""
        return written_imports(self.path, self.code)

    @cached_property
    def defined_names(self) -> set[str]:
        """Those of its functions and classes, at any depth."""
        return {name for pattern in _ANY_DEFINITION for name in pattern.findall(self.code)}

    def is_rebound_in_a_function(self, name: str) -> bool:
        self._uses(f"rebound {name}")
        return name in self._rebound_globals

    @cached_property
    def _rebound_globals(self) -> set[str]:
        return {word for names in _GLOBAL.findall(self.code) for word in _WORD.findall(names)}

    def grows_in_a_function(self, name: str) -> bool:
        self._uses(f"grown {name}")
        return name in self._grown_in_functions

    @cached_property
    def _grown_in_functions(self) -> set[str]:
        definitions = (s for s in self.statements if s.defines)
        return {name for s in definitions for name in _GROWTH.findall(self.code, s.start, s.end)}

    def extent(self, node: Positioned) -> Extent:
        """The offsets of the whole lines that hold a node."""
        return self.line_start(node.lineno), self.line_start((node.end_lineno or node.lineno) + 1)

    def location(self, node: Positioned) -> Location:
        end_line = node.end_lineno or node.lineno
        column = self.column(node.lineno, node.col_offset)
        return Location(
            self.path, node.lineno, column, end_line, self.column(end_line, node.end_col_offset or 0)
        )


def bindings(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    """The names that statements bind in their own scope, each with the innermost statement that does."""
    pending: list[tuple[ast.AST, ast.stmt]] = [(statement, statement) for statement in statements]
    while pending:
        node, statement = pending.pop()
        statement = node if isinstance(node, ast.stmt) else statement
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield name, statement
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, statement
            case ast.alias(name=name, asname=alias):
                yield alias or name.partition(".")[0], statement
            case ast.Assign(targets=targets):
                pending += ((target, statement) for target in targets)
            case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                pending.append((target, statement))
            case ast.Expr():
                pass
            case _:
                pending += ((child, statement) for child in ast.iter_child_nodes(node))
