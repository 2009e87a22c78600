"""The syntax tree of expressions and declarations."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.readers.cpp.bodies.syntax.brackets import Braces, Span
from opreg.readers.cpp.tokens import Token


class Node(Struct, eq=False, gc=False):
    """An expression."""


class Name(Node):
    token: Token
    parts: tuple[str, ...]
    arguments: Span | None = None
    """The template arguments of the last part."""
    owner_arguments: Span | None = None
    """Those of the part before it."""


class Type(Struct, frozen=True, eq=False, gc=False):
    name: Name | None = None
    pointers: int = 0
    reference: bool = False
    const: bool = False
    """Nothing is stored through it."""
    fixed: bool = False
    """The variable itself is `const` or `constexpr`."""
    arithmetic: bool = False
    array: bool = False
    pack: bool = False

    @property
    def word(self) -> str:
        """The last part of its name."""
        return self.name.parts[-1] if self.name else ""

    @property
    def is_floating(self) -> bool:
        return self.arithmetic and self.word in ("float", "double")


class Variable(Struct, frozen=True, eq=False, gc=False):
    """A declared variable, field or parameter."""

    name: str
    token: Token
    type: Type
    initializer: Span | None = None
    arguments: Span | None = None
    """Those of `Type name(arguments)`."""
    bindings: tuple[str, ...] = ()
    """The names of `auto [a, b]`."""

    @property
    def name_in_template(self) -> str:
        """`typename T` is parsed as a parameter of type `T` that has no name."""
        return self.name or self.type.word


class Number(Node):
    value: int


class Opaque(Node):
    """A literal, an operand that is not evaluated, or what could not be parsed, with the parts that could."""

    parts: tuple[Node, ...] = ()
    is_static: bool = False


class Text(Node):
    """A string literal."""

    value: str


class Unary(Node):
    token: Token
    symbol: str
    operand: Node


class Binary(Node):
    symbol: str
    left: Node
    right: Node


class Assignment(Node):
    """Also `++` and `--`."""

    token: Token
    """The operator."""
    written: Span
    symbol: str
    target: Node
    value: Node


class Conditional(Node):
    written: Span
    test: Node
    if_true: Node
    if_false: Node


class Call(Node):
    token: Token
    callee: Node
    arguments: list[Node]
    is_launch: bool = False


class Index(Node):
    token: Token
    base: Node
    index: Node


class Member(Node):
    base: Node
    name: Name
    arrow: bool


class Cast(Node):
    type: Type
    operand: Node


class Braced(Node):
    """`{a, b}` or `Type{.x = a}`."""

    braces: Braces
    type: Name | None = None


class Lambda(Node):
    token: Token
    captures: Span
    template: list[Variable]
    parameters: list[Variable]
    body: Braces
    returns_reference: bool


class Expanded(Node):
    """`pattern...`"""

    pattern: Node


class Assembly(Node):
    token: Token
    template: str
    operands: list[tuple[str, Node]]
    """Each with its `[name]`, or an empty one."""


def operands_of(node: Node) -> Sequence[Node]:
    match node:
        case Unary() | Cast():
            return (node.operand,)
        case Binary():
            return node.left, node.right
        case Conditional():
            return node.test, node.if_true, node.if_false
        case Call():
            return node.callee, *node.arguments
        case Index():
            return node.base, node.index
        case Member():
            return (node.base,)
    return ()


def root_of(node: Node) -> str | None:
    """The variable at the start of `a.b[i]`, `*a` or `&a`."""
    while isinstance(node, Member | Index | Unary):
        node = node.operand if isinstance(node, Unary) else node.base
    return node.parts[-1] if isinstance(node, Name) else None
