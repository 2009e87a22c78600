"""What an expression can stand for. Constants and containers stand for themselves; a set is a list."""

import ast
from collections.abc import Callable, Iterable
from types import EllipsisType
from typing import TypeAlias

from msgspec import Struct, field

from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode
from opreg.model.conditions import Condition, Formula
from opreg.model.declarations import LibraryDecl

Value: TypeAlias = (
    "str | int | float | complex | bytes | EllipsisType | slice | ImportedName | Object"
    " | tuple[Value, ...] | list[Value] | dict[Value, Value] | None"
)
CONSTANTS = (str, int, float, bytes, type(None))


class Object(Struct, eq=False):
    """A value that is equal only to itself."""

    __hash__ = object.__hash__


class Spelling(Struct, frozen=True):
    """A literal, or the name of a parameter, that gives some of a string's characters."""

    offset: int
    module: PythonModule
    node: ast.Constant | ast.arg
    in_wrapper: bool = False
    marks_all: bool = False
    """It is a parameter in a schema that was inferred with `mutates_args="unknown"`."""


class LiteralText(str):
    """A string that remembers where it is spelled."""

    spellings: tuple[Spelling, ...]


def spelled_as(text: str, spellings: Iterable[Spelling]) -> LiteralText:
    result = LiteralText(text)
    result.spellings = tuple(spellings)
    return result


class PathText(str):
    """A `pathlib.Path`, which the reader of build scripts makes."""

    member: "Callable[[str], Value]"


class Unknown(Object):
    from_parameter: bool = False
    """It depends on an argument of a function that is being read without a caller."""
    formula: Formula | None = None
    """The formula under which the value is true."""
    prefix: str = ""
    """How it starts, if it is a string; `NAMESPACE::` if it is a library or an operator."""
    suffix: str = ""
    """How it ends, if it is a string."""
    reported: bool = False
    """It is the result of a registration that was not read."""
    is_operator: bool = False
    """It is one operator, which has been reported by name."""
    reason: str = ""
    """Why it is unknown, if more can be said than that it is computed."""
    attribute: str = ""
    """Its name, if it is an attribute of an unknown object."""
    stand_in: str = ""
    """The name to use if it names an operator: a module that the build generates adds the namespace."""


class Rest(Unknown):
    """Any number of further items in a container."""


class Deferred(Object):
    """The result of code that cannot register, worked out only if a registration needs it."""

    compute: Callable[[], Value] | None
    from_parameter: bool = False
    value: Value = None
    decorates: Value = None
    """The function that it is a decorated form of, so that calling it may register after all."""


class Either(Object):
    """The value of the first option whose condition holds."""

    options: tuple[tuple[Condition, Value], ...]


class Scope(Object):
    module: PythonModule
    parent: "Scope | None" = None
    guards: Condition = ()
    """The guards that held when the scope was entered."""
    position: int | None = None
    """The top-level statement that it belongs to; None in a function, which sees globals as they are now."""
    variables: dict[str, Value] = field(default_factory=dict)
    outer_names: dict[str, "Scope | None"] = field(default_factory=dict)
    """Names declared `nonlocal`, with their scopes, or `global`, with None."""
    function: "Closure | None" = None
    of_class: "Class | None" = None
    in_wrapper: bool = False
    """It is a wrapper's body: what it registers is located at the statement that called the wrapper."""
    evaluates_tests: bool = False
    """Tests of its own variables are worked out, as it may register. In other functions they stay atoms."""
    yielded: list[Value] = field(default_factory=list)


class Closure(Object):
    node: FunctionNode
    scope: Scope
    name: Value
    binding: str = "method"
    """How a class binds it: `method`, `staticmethod`, `classmethod` or `property`."""
    wraps: Value = None
    """The function whose name and signature `functools.wraps` gave it."""
    signature_unknown: bool = False
    """Something that was not understood may have changed its signature."""
    signature_set: bool = False
    """Its signature was certainly replaced."""
    results: dict[tuple[Value, ...], Value] | None = None
    """The results of its calls so far, if it has `functools.cache`."""
    defaults: dict[ast.expr, Value] = field(default_factory=dict)
    """The defaults that may register, and so were evaluated where it was defined."""


class Partial(Object):
    """A bound method, or a `functools.partial`."""

    function: Value
    args: tuple[Value, ...]
    kwargs: dict[str, Value] = field(default_factory=dict)


class Class(Object):
    node: ast.ClassDef
    scope: Scope
    bases: list[Value]


class Instance(Object):
    of: Class
    guards: Condition
    from_parameter: bool = False
    attributes: dict[str, Value] = field(default_factory=dict)
    library: Value = None
    """What it is as a subclass of PyTorch's `Library`."""


class Property(Object):
    """A member that reading it calls."""

    function: Value
    receiver: Value


class Super(Object):
    after: Class
    receiver: Value


class Arguments(Object):
    args: list[Value]
    kwargs: dict[str, Value] = field(default_factory=dict)
    rest: Unknown | None = None
    """What a `*` or `**` that could not be unpacked may add."""
    scope: Scope | None = None
    """Where the call is written."""

    def bind(self, names: str, **defaults: Value) -> list[Value]:
        """The values for a signature. One that is missing without a default is unknown."""
        given = dict(zip(names.split(), self.args, strict=False)) | self.kwargs
        return [given.get(n, self.rest or defaults.get(n, Unknown())) for n in names.split()]

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *filter(None, [self.rest])]


class Native(Object):
    """A function whose effect opreg knows."""

    run: Callable[[Arguments], Value]
    registers: bool = False


class Generic(Object):
    """A subscripted type. `A | B` has the origin `Union`, and what `typing.NewType` returns `NewType`."""

    origin: str
    args: tuple[Value, ...]


class KnownObject(Object):
    """An object of a library, as far as its attributes are known."""

    attributes: dict[str, Value]
    text: str | None = None
    """What `str` makes of it."""


class SignatureOf(Object):
    """What `inspect.signature` returns."""

    function: Value


class LibraryObject(Object):
    declaration: LibraryDecl
    is_scoped: bool = False
    """It is destroyed at the end of its `with`."""
    is_destroyed: bool = False


class CustomOp(Object):
    """What `custom_op` returns."""

    name: str
    schema: str
    library: LibraryObject
    function: Value
    instead: str | None = None
    """The schema in the releases that ignore the written one."""


def from_parameter(value: Value, depth: int = 2) -> bool:
    if isinstance(value, Unknown | Deferred | Instance):
        return value.from_parameter
    if not depth:
        return False
    if isinstance(value, Either):
        return any(from_parameter(option, depth - 1) for _, option in value.options)
    if isinstance(value, Partial):
        return from_parameter(value.function, depth - 1)
    if isinstance(value, dict):
        value = [*value, *value.values()] if len(value) < 64 else []
    return isinstance(value, tuple | list) and any(from_parameter(item, depth - 1) for item in value[:64])


def unknown(*causes: Value) -> Unknown:
    """The result of an operation on these values that cannot be carried out."""
    return Unknown(any(map(from_parameter, causes)))


def leave_open(container: list[Value] | dict[Value, Value]) -> None:
    """Marks a container that code which is not followed may add to."""
    if isinstance(container, list):
        container.append(Rest())
    else:
        container[Rest()] = Unknown()
