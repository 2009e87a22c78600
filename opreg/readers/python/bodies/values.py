"""What an expression in a kernel's body can stand for."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from opreg.diagnostics import Related
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode

Origin = Literal["argument", "data", "other", "sharing"]
"""What decides a value: the caller, tensors' sizes and contents, anything else, or which are aliases."""


class Unknown(Struct, frozen=True, eq=False):
    """A value that holds no argument's memory. Two tests of the same one have the same answer."""

    origin: Origin = "other"
    kind: Literal["tensor", "int"] | None = None
    copy_of: tuple[int, int] | None = None
    """The argument that it is a copy of, or of a part of, and how often that had been written to."""


class Constant(Struct, frozen=True):
    value: object


class Memory(Struct, frozen=True, eq=False):
    """An argument, or something that shares its memory."""

    index: int
    kind: Literal["tensor", "list", "pointer", "array"] = "tensor"
    is_optional: bool = False
    is_view: bool = False
    may_be_copy: bool = False
    """It is a copy for some inputs, as the result of `contiguous()` is."""
    is_doubtful: bool = False
    """It is probably a copy, or may be another argument, so a write to it proves nothing."""
    is_plain: bool = True
    """Each name on the way to it stands for the argument alone."""
    steps: tuple[Related, ...] = ()
    assumptions: tuple[str, ...] = ()

    def viewed(self) -> "Memory":
        return replace(self, is_view=True, is_optional=False)

    def given_other_memory(self) -> "Memory":
        """After `set_`, or an assignment to `data`, a view may no longer lead to the argument."""
        return replace(self, is_doubtful=True) if self.is_view else self

    def after(self, step: Related) -> "Memory":
        return replace(self, steps=(*self.steps, step))

    def assuming(self, *assumptions: str) -> "Memory":
        return replace(self, assumptions=tuple(dict.fromkeys((*self.assumptions, *assumptions))))


class Items(Struct, frozen=True, eq=False):
    """A tuple or a list."""

    values: tuple["Value", ...]
    form: Literal["tuple", "list"] = "tuple"
    is_complete: bool = True
    """Else there may be others, at any position."""
    identity: object = field(default_factory=object)
    """The same for all that stand for one Python object."""


class Table(Struct, frozen=True, eq=False):
    """A dictionary. A key that is not a constant is an `Unknown`."""

    entries: dict[object, "Value"]
    is_complete: bool = True
    identity: object = field(default_factory=object)


class Scope(Struct, eq=False):
    module: PythonModule
    variables: dict[str, "Value"] = field(default_factory=dict)
    parent: "Scope | None" = None
    is_triton: bool = False


class Routine(Struct, frozen=True, eq=False):
    """A function of the project."""

    node: FunctionNode
    scope: Scope
    is_triton: bool = False
    decorator: str | None = None
    """One that may change what it is passed."""
    is_captured: bool = False
    """It went through `wrap_triton`, so tracing records its launch and does not run it."""


class Partial(Struct, frozen=True, eq=False):
    function: "Value"
    arguments: "Arguments"


class Postponed(Struct, frozen=True, eq=False):
    """The result of a call that was given no argument's memory. It is worked out only if it is called."""

    function: "Value"
    arguments: "Arguments"
    node: ast.expr
    scope: Scope


class Member(Struct, frozen=True):
    """An attribute that is looked up only if it is called with an argument's memory."""

    owner: "Value"
    name: str


class Class(Struct, frozen=True):
    node: ast.ClassDef
    scope: Scope
    is_instance: bool = False


class Question(Struct, frozen=True):
    """What a branch tests."""

    subject: object
    """A value, or the index of an argument."""
    asks: object
    """`"true"`, or `("equals", constant)`."""
    origin: Origin


Answers = frozenset[tuple[Question, bool]]
"""All of these hold."""


class Test(Struct, frozen=True):
    """True exactly if the question has this answer."""

    question: Question
    answer: bool = True


class Choice(Struct, frozen=True, eq=False):
    """One of several values, each with the answers under which it was bound."""

    options: tuple[tuple[Answers, "Value"], ...]


Value = (
    Unknown
    | Constant
    | Memory
    | Items
    | Table
    | Routine
    | Partial
    | Postponed
    | Member
    | Class
    | Test
    | Choice
) | ImportedName


class Arguments(Struct, frozen=True, eq=False):
    positional: tuple[Value, ...] = ()
    keywords: dict[str, Value] = {}
    unplaced: tuple[Value, ...] = ()
    """Unpacked values of unknown length or keys, and the positional ones after them."""

    def get(self, passed: int | str, keyword: str = "") -> Value | None:
        if isinstance(passed, int) and passed < len(self.positional):
            return self.positional[passed]
        return self.keywords.get(passed if isinstance(passed, str) else keyword)

    def after(self, *first: Value) -> "Arguments":
        """With other positional ones in front, such as the receiver of a method."""
        return replace(self, positional=(*first, *self.positional))

    @property
    def all(self) -> Items:
        return Items((*self.positional, *self.keywords.values(), *self.unplaced))


NONE = Constant(None)


def memories_in(value: Value | None) -> Iterator[Memory]:
    """Also those in containers, and in the variables that a local function can see."""
    pending, seen = [value], set[int]()
    while pending:
        each = pending.pop()
        if isinstance(each, Unknown | Constant) or id(each) in seen:
            continue
        seen.add(id(each))
        match each:
            case Memory():
                yield each
            case Items():
                pending += reversed(each.values)
            case Table():
                pending += each.entries.values()
            case Choice():
                pending += (option for _, option in each.options)
            case Partial(function, Arguments(positional, keywords, unplaced)):
                pending += (function, *positional, *keywords.values(), *unplaced)
            case Routine():
                scope: Scope | None = each.scope
                while scope:
                    pending += map(scope.variables.get, _names_in(each.node)) if scope.variables else ()
                    scope = scope.parent


@lru_cache(maxsize=256)
def _names_in(function: FunctionNode) -> list[str]:
    return list({node.id: None for node in ast.walk(function) if isinstance(node, ast.Name)})


def holds_memory(value: Value) -> bool:
    return not isinstance(value, Unknown | Constant) and next(memories_in(value), None) is not None
