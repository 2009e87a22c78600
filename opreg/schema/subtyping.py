"""Which type can stand in for which, and the normal form of unions and optionals that follows from it."""

from collections.abc import Iterable, Iterator

from opreg.schema.types import NONE, NUMBERS, SCALAR, Type

_MEMBER_ORDER = (
    *("Any", "AnyEnumType", "Tensor", "Storage", "Tuple", "List", "Dict", "float", "complex", "Future"),
    *("Await", "RRef", "int", "NoneType", "str", "Generator", "Quantizer", "bool", "Variable", "Device"),
    *("Stream", "Class", "PyObject", "Capsule", "QScheme", "ScalarType", "Layout", "MemoryFormat"),
    *("AnyClassType", "SymInt", "SymFloat", "SymBool"),
)
_RANK = {kind: rank for rank, kind in enumerate(_MEMBER_ORDER)}
_COVARIANT = ("Tuple", "Future", "Await")


def is_subtype(narrow: Type, wide: Type) -> bool:
    if wide.kind == "Any" or narrow == wide:
        return True
    return all(any(_fits(one, other) for other in _members(wide)) for one in _members(narrow))


def is_same(one: Type, other: Type) -> bool:
    """Equality, however a union is spelled: Scalar is `Union(int, float, complex)`."""
    return one == other or _normal(one) == _normal(other)


def union_of(types: Iterable[Type]) -> Type | None:
    """None if the types come down to a single one, which PyTorch refuses."""
    members = _merged([member for each in types for member in _members(each)])
    if len(members) < 2:
        return None
    members.sort(key=lambda member: (_RANK.get(member.kind, len(_RANK)), str(member)))
    others = tuple(member for member in members if member != NONE)
    if len(others) == 1:
        return Type("Optional", others)
    if others == NUMBERS and NONE in members:
        return Type("Optional", (SCALAR,))
    return Type("Union", tuple(members))


def optional_of(element: Type) -> Type | None:
    """None for an optional None, which PyTorch refuses."""
    if element.kind not in ("Union", "Optional"):
        return None if element == NONE else Type("Optional", (element,))
    others = tuple(member for member in _members(element) if member != NONE)
    if element.elements == NUMBERS:
        return Type("Optional", (SCALAR,))
    return Type("Optional", others if len(others) == 1 else (Type("Union", others),))


def _members(union: Type) -> Iterator[Type]:
    if union.kind == "Union":
        yield from union.elements
    elif union.is_optional:
        yield from _members(union.element)
        yield NONE
    elif union.kind == "Scalar":
        yield from NUMBERS
    else:
        yield union


def _normal(found: Type) -> frozenset[object]:
    """PyTorch takes all type variables for equal, whatever their names."""
    return frozenset(
        (each.kind, each.kind == "Class" and each.name, *map(_normal, each.elements))
        for each in _members(found)
    )


def _fits(narrow: Type, wide: Type) -> bool:
    """`is_subtype` for two types that are not unions."""
    if narrow.kind == wide.kind and narrow.kind in _COVARIANT:
        same_length = len(narrow.elements) == len(wide.elements)
        return same_length and all(map(is_subtype, narrow.elements, wide.elements))
    return (
        wide.kind == "Any" or is_same(narrow, wide) or (narrow.kind, wide.kind) == ("Class", "AnyClassType")
    )


def _merged(members: list[Type]) -> list[Type]:
    """From the last to the first, fold each member into the nearest earlier one that it unifies with."""
    kept = []
    while members:
        last = members.pop()
        for position in reversed(range(len(members))):
            earlier = members[position]
            if (last == NONE) == (earlier == NONE) and (common := _unified(last, earlier)):
                members[position] = common
                break
        else:
            kept.append(last)
    return kept


def _unified(one: Type, other: Type) -> Type | None:
    """A type that holds both and is no new union, if there is one."""
    if is_subtype(one, other):
        return other
    if is_subtype(other, one):
        return one
    if NONE in (one, other):
        return optional_of(other if one == NONE else one)
    if one.is_optional or other.is_optional:
        common = _unified(one.element, other) if one.is_optional else _unified(other.element, one)
        return common and optional_of(common)
    if (
        one.kind == other.kind
        and one.kind in ("Tuple", "Future")
        and len(one.elements) == len(other.elements)
    ):
        elements = tuple(filter(None, map(_unified, one.elements, other.elements)))
        return Type(one.kind, elements) if len(elements) == len(one.elements) else None
    return None
