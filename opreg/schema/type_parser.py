"""Reads a type with its alias annotations."""

from collections.abc import Callable
from typing import NoReturn

from opreg.diagnostics import did_you_mean
from opreg.schema.advice import TYPE_ADVICE
from opreg.schema.errors import UnknownClassError
from opreg.schema.grammar import GRAMMAR_PROBES, has_dotted_names, has_word
from opreg.schema.literals import list_size
from opreg.schema.model import Alias
from opreg.schema.subtyping import optional_of, union_of
from opreg.schema.tokens import Tokens, shortened
from opreg.schema.types import CLASS_PREFIX, INT, NONE, SCALAR, Type

MAX_NESTING = 64
MAX_UNION_TYPES = 256
"""Of all the types inside a schema's unions: normalising one compares each member with every other."""

# fmt: off
_PLAIN = {kind: Type(kind) for kind in (
    "Tensor", "int", "SymInt", "float", "complex", "bool", "SymBool", "str", "Scalar", "ScalarType", "Layout",
    "MemoryFormat", "Device", "Stream", "Storage", "Generator", "QScheme", "Quantizer", "Capsule", "Any",
    "AnyClassType", "AnyEnumType", "NoneType", "PyObject",
)} | {"None": NONE, "DeviceIndex": INT, "ConstQuantizerPtr": INT, "Dimname": Type("str")}
# fmt: on
_ELEMENT_COUNTS = {"Dict": 2, "Future": 1, "RRef": 1, "Await": 1, "Union": None}
_DICT_KEYS = ("str", "int", "float", "complex", "bool", "Tensor", "Device", "Any")
_WILDCARD = "*"


class TypeParser:
    def __init__(
        self, tokens: Tokens, grammar: frozenset[str], is_class: Callable[[str], bool] | None
    ) -> None:
        self._tokens = tokens
        self._grammar = grammar
        self._is_class = is_class
        self._fresh_aliases = 0
        self._open_unions = 0
        self._union_types = 0
        self._deepest = 0

    def argument_type(self) -> tuple[Type, Alias | None, int | None]:
        """A type that may end in a sized list, its annotation, and that size."""
        tokens = self._tokens
        found, alias = self._type(0)
        if not tokens.take("["):
            return found, alias, None
        self._reach(self._deepest + 1)
        size = list_size(tokens)
        tokens.expect("]")
        found, alias = Type("List", (found,)), self._list_alias(alias)
        if tokens.take("?"):
            self._reach(self._deepest + 1)
            found = Type("Optional", (found,))
        return found, alias, size

    def _reach(self, depth: int) -> None:
        """Record how deep the type being read goes. A suffix pushes all that it follows one level down."""
        if depth > MAX_NESTING:
            self._tokens.fail(f"types are nested deeper than the limit of {MAX_NESTING} levels")
        self._deepest = depth
        if self._open_unions:
            self._union_types += 1
            if self._union_types > MAX_UNION_TYPES:
                self._tokens.fail(f"the schema's unions hold more than the limit of {MAX_UNION_TYPES} types")

    def _type(self, depth: int) -> tuple[Type, Alias | None]:
        tokens = self._tokens
        start = tokens.index
        self._reach(depth)
        found, takes_alias = self._base(depth)
        alias = self._alias() if takes_alias or tokens.printed else None
        while True:
            if tokens.current == "[" and tokens.peek() == "]":
                self._reach(self._deepest + 1)
                tokens.advance()
                tokens.advance()
                found, alias = Type("List", (found,)), self._list_alias(alias)
            elif tokens.current == "?":
                self._reach(self._deepest + 1)
                tokens.advance()
                if tokens.printed:
                    found, alias = Type("Optional", (found,)), self._alias() or alias
                else:
                    found = optional_of(found) or tokens.fail("None cannot be made optional", since=start)
            else:
                return found, alias

    def _base(self, depth: int) -> tuple[Type, bool]:
        """A type without suffixes, and whether an alias annotation may follow it."""
        tokens = self._tokens
        word = tokens.current
        if word in _PLAIN and has_word(self._grammar, word) and tokens.peek() != ".":
            return _PLAIN[tokens.advance()], True
        if word == "(":
            return Type("Tuple", self._elements(depth)), False
        if word in _ELEMENT_COUNTS:
            return self._container(depth), word in ("Dict", "Union")
        if not tokens.at_name:
            tokens.unexpected("a type")
        if tokens.printed:
            return _printed_type(tokens.advance()), True
        return self._named(), word != "__torch__"

    def _elements(self, depth: int) -> tuple[Type, ...]:
        """Types in parentheses. PyTorch drops their annotations and keeps only how they are boxed."""
        tokens = self._tokens
        tokens.expect("(", help="the types inside go in parentheses, as in `Dict(str, int)`")
        elements: list[Type] = []
        deepest = depth
        while elements or tokens.current != ")":
            elements.append(self._type(depth + 1)[0])
            deepest = max(deepest, self._deepest)
            if not tokens.take(","):
                break
        tokens.expect(")", "`,` or `)`")
        self._deepest = deepest
        return tuple(elements if tokens.printed else (element.erased for element in elements))

    def _container(self, depth: int) -> Type:
        tokens = self._tokens
        start = tokens.index
        kind = tokens.advance()
        if kind == "Union":
            self._open_unions += 1
            members = self._printed_members(depth) if tokens.printed else self._elements(depth)
            self._open_unions -= 1
            return union_of(members) or tokens.fail(
                "a Union needs two types of which neither includes the other", since=start
            )
        elements = self._elements(depth)
        if len(elements) != _ELEMENT_COUNTS[kind]:
            wanted = "a key type and a value type" if kind == "Dict" else "one type"
            tokens.fail(f"{kind} takes {wanted}", since=start)
        if kind == "Dict" and elements[0].kind not in _DICT_KEYS and not tokens.printed:
            help = f"the key types are {', '.join(_DICT_KEYS)}"
            tokens.fail(f"{shortened(str(elements[0]))} cannot be the key of a Dict", since=start, help=help)
        return Type(kind, elements)

    def _printed_members(self, depth: int) -> tuple[Type, ...]:
        """PyTorch misplaces the commas in a union that holds Scalar, and may join it to the name before."""
        tokens = self._tokens
        tokens.expect("(")
        members = []
        deepest = depth
        while not tokens.take(")"):
            tokens.take(",")
            member = self._type(depth + 1)[0]
            deepest = max(deepest, self._deepest)
            joined = _PLAIN.get(member.name.removesuffix("Scalar"))
            members += [joined, SCALAR] if joined else [member]
        self._deepest = deepest
        return tuple(members)

    def _named(self) -> Type:
        """A custom class, a type variable, or a Python class that is registered as an opaque type."""
        tokens = self._tokens
        start = tokens.index
        parts = [tokens.advance()]
        while tokens.take("."):
            parts.append(tokens.name("a part of a class's name"))
        name = ".".join(parts)
        if parts[0] == "__torch__":
            return self._custom_class(name, start)
        may_be_opaque = name not in TYPE_ADVICE and name not in _PLAIN and ("." in name or name[0].isupper())
        is_class = self._is_class or _is_dotted
        if may_be_opaque and (name in self._grammar or is_class(name)):
            return _PLAIN["PyObject"]
        may_be_variable = name[0].islower() and ("." not in name or has_dotted_names(self._grammar))
        if not (may_be_variable and tokens.text.startswith(("aten::", "prim::"))):
            self._refuse_name(name, start, may_be_opaque)
        return Type("Variable", name=name)

    def _custom_class(self, name: str, start: int) -> Type:
        class_name = name.removeprefix(CLASS_PREFIX)
        if class_name == name or class_name.count(".") != 1:
            help = f"write `{CLASS_PREFIX}NAMESPACE.CLASS`"
            self._tokens.fail(
                f"`{shortened(name)}` is not the name of a custom class", since=start, help=help
            )
        if self._is_class and not self._is_class(class_name):
            help = "register the class with `class_` before the operators that use it"
            raise UnknownClassError(class_name, *self._tokens.span(start), help=help)
        return Type("Class", name=name)

    def _refuse_name(self, name: str, start: int, may_be_opaque: bool) -> NoReturn:
        tokens = self._tokens
        if name in _PLAIN:
            tokens.fail(f"this version of PyTorch has no type {name}", since=start)
        help = TYPE_ADVICE.get(name) or did_you_mean(
            name, (_PLAIN.keys() - GRAMMAR_PROBES) | {*_ELEMENT_COUNTS}
        )
        if may_be_opaque and (help is None or "." in name):
            help = (
                f"a C++ class is written `{CLASS_PREFIX}NAMESPACE.CLASS`; a Python one must be an opaque type"
            )
            raise UnknownClassError(name, *tokens.span(start), help=help)
        if help is None and tokens.current in (",", ")", "=", ":"):
            help = f"an argument is a type and then a name, as in `Tensor {shortened(name)}`"
        tokens.fail(f"`{shortened(name)}` is not a type", since=start, help=help)

    def _list_alias(self, element: Alias | None) -> Alias | None:
        own = self._alias()
        if element is None:
            return own
        own = own or Alias(is_write=element.is_write)
        return Alias(own.before, own.after, own.is_write, element)

    def _alias(self) -> Alias | None:
        tokens = self._tokens
        if tokens.current not in ("(", "!"):
            return None
        if tokens.advance() == "!":
            self._fresh_aliases += 1
            return Alias((f"${self._fresh_aliases - 1}",), is_write=True)
        before = self._alias_sets()
        is_write = tokens.take("!")
        after = self._alias_sets() if tokens.take("->") else before
        tokens.expect(")", "`)` to end the alias annotation")
        return Alias(before, before if set(after) == set(before) else after, is_write)

    def _alias_sets(self) -> tuple[str, ...]:
        tokens = self._tokens
        names: dict[str, None] = {}
        while True:
            if tokens.take(_WILDCARD):
                names[_WILDCARD] = None
            elif tokens.at_name if tokens.printed else _WILDCARD not in names:
                names[tokens.name("the name of an alias set", "annotations look like `(a)` or `(a!)`")] = None
            if not tokens.take("|"):
                # PyTorch keeps them in a hash set, which as a rule lists the newest first.
                return tuple(names if tokens.printed else reversed(names))


def _is_dotted(name: str) -> bool:
    return "." in name


def _printed_type(name: str) -> Type:
    if name == "SymFloat":
        return Type(name)
    return Type("Variable" if name[0].islower() else "Class", name=name)
