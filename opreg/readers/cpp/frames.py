"""What is known at a statement: its scope, its condition and the variables around it."""

from collections import ChainMap
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Origin
from opreg.model.conditions import Condition, Guard, can_hold
from opreg.model.declarations import LibraryDecl
from opreg.readers.cpp.lookup import LookupContext
from opreg.readers.cpp.syntax import FunctionCode
from opreg.readers.cpp.tokens import NotUnderstoodError, Token, Tokens, span
from opreg.readers.cpp.translation_unit import TranslationUnit

MAX_NESTING = 48
"""Statements, helper calls and variables within each other."""


class LibraryObject(Struct, eq=False):
    """A `torch::Library` object."""

    declaration: LibraryDecl
    python_modules: list[tuple[Condition, str]] = []


class BoundExpression(Struct, eq=False):
    """An expression and the frame in which it stands: an initializer, an argument or a member of a list.

    It is evaluated only where it is used, since the use tells whether a text, a key or a kernel is wanted.
    """

    tokens: Tokens
    frame: "Frame"
    constant: bool = False
    holds_tags: bool = False
    """It is declared as a list of `at::Tag`."""
    changed: bool = False
    """A statement that was not understood may have assigned to it."""


Value = LibraryObject | BoundExpression | None


class Frame(Struct, frozen=True):
    """The interpreter's state at one statement."""

    context: LookupContext
    path: str
    """The file that is being read."""
    variables: ChainMap[str, list[tuple[Condition, Value]]]
    library: LibraryObject | None = None
    """The library of the enclosing block, or the one passed to the enclosing helper."""
    call: Location | None = None
    """The statement of the file being read that led into another file's function."""
    exits: list[Guard] = []
    """For each `return` so far in the enclosing function, that it was not taken."""
    skips: list[Guard] = []
    """The same for `break` and `continue`."""
    body: Tokens | None = None
    """The body of the enclosing function; None outside functions."""
    functions: Mapping[str, FunctionCode] = {}
    """The functions that the enclosing macro call defines, which no lookup in the file's text can find."""
    caught_at: Location | None = None
    """The handler of the enclosing `try` that catches PyTorch's refusals and goes on."""
    kernel_guards: int = 0
    """How many of the last guards only choose among the declarations of a kernel."""
    depth: int = 0

    @property
    def unit(self) -> TranslationUnit:
        return self.context.unit

    @property
    def given(self) -> Condition:
        return self.context.given

    def under(self, given: Condition) -> "Frame":
        return self if given == self.given else replace(self, context=replace(self.context, given=given))

    def nested(self) -> "Frame":
        if self.depth >= MAX_NESTING:
            raise NotUnderstoodError(f"statements and helper calls are nested more than {MAX_NESTING} deep")
        return replace(self, variables=self.variables.new_child(), depth=self.depth + 1)

    @property
    def in_function(self) -> bool:
        return self.body is not None

    def function_body(self, body: Tokens) -> "Frame":
        return replace(self.nested(), exits=[], skips=[], body=body)

    def bind(self, name: str, value: Value, *, outermost: bool = False) -> None:
        scope = self.variables.maps[-1 if outermost else 0]
        alternatives = [(given, old) for given, old in scope.get(name, ()) if not can_hold(given, self.given)]
        scope[name] = [*alternatives[-MAX_NESTING:], (self.given, value)]

    def values(self, name: str) -> list[Value]:
        """What the variable can be here: more than one thing if each arm of an `#if` declares it."""
        alternatives = self.variables.get(name, ())
        return [
            value for given, value in alternatives if len(alternatives) == 1 or can_hold(given, self.given)
        ]

    def value(self, name: str) -> Value:
        values = self.values(name)
        return values[0] if len(values) == 1 else None

    def forget(self, tokens: Tokens) -> None:
        """Code that is not understood may change every variable that it names."""
        for token in tokens:
            for _, value in self.variables.get(token.text, ()):
                if isinstance(value, BoundExpression) and not value.constant:
                    value.changed = True

    def origin(self, first: Token, anchor: Token, last: Token) -> Origin:
        """Where a statement stands in the file being read. `anchor` tells whether a macro wrote it."""
        location = span(anchor, anchor) if anchor.call else span(first, last)
        if location.path != self.path:
            return Origin(self.call or anchor.written.segment.included_at or location, location)
        if anchor.call and anchor.segment.file.exists:
            return Origin(location, anchor.segment.file.location(anchor.start, anchor.end))
        return Origin(location)

    def exact_location(self, token: Token) -> Location | None:
        """Where the file being read holds this very token, outside any macro's body."""
        return span(token, token) if token.call is None and token.segment.file.path == self.path else None
