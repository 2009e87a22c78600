"""Types as values, in a form in which equal types are equal."""

from opreg.index.python.imports import ImportedName
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Generic, Value

NONE_TYPE = ImportedName("types.NoneType")

_SAME_AS = {
    "torch._tensor.Tensor": "torch.Tensor",
    "inspect.Signature.empty": "inspect.Parameter.empty",
    "inspect._empty": "inspect.Parameter.empty",
    "types.UnionType": "typing.Union",
}
_PYTORCHS = ("Tensor", "SymInt", "SymFloat", "SymBool", "Generator", "Size", "dtype", "device", "layout")
_KNOWN = {*_SAME_AS, *(f"torch.{name}" for name in _PYTORCHS), NONE_TYPE.dotted}
_KNOWN_MODULES = ("builtins.", "typing.", "collections.abc.", "inspect.Parameter.")
_MAX_NESTING = 8


def is_known_type(name: ImportedName) -> bool:
    """It is certainly what its name says, and so differs from any other."""
    return not name.relative and (name.dotted in _KNOWN or name.dotted.startswith(_KNOWN_MODULES))


def canonical_type(
    interpreter: Interpreter, value: Value, depth: int = _MAX_NESTING
) -> ImportedName | Generic | None:
    """None if it is no type, or if any part of it is not known."""
    match interpreter.force(value) if depth else ...:
        case None:
            return NONE_TYPE
        case ImportedName() as name if is_known_type(name):
            return ImportedName(_SAME_AS.get(name.dotted, name.dotted))
        case Generic(origin=origin, args=args):
            arguments = [canonical_type(interpreter, each, depth - 1) for each in args]
            if None in arguments:
                return None
            if origin not in ("Optional", "Union"):
                return Generic(
                    origin.lower() if origin in ("List", "Tuple", "Dict") else origin, tuple(arguments)
                )
            members = [
                m
                for each in arguments
                for m in (each.args if isinstance(each, Generic) and each.origin == "Union" else [each])
            ]
            return Generic("Union", (*members, *[NONE_TYPE] * (origin == "Optional")))
    return None


def are_same_type(a: Value, b: Value) -> bool:
    """For canonical types."""
    if not (isinstance(a, Generic) and isinstance(b, Generic)):
        return a == b
    if a.origin == b.origin == "Union":
        return all(
            any(are_same_type(x, y) for y in two.args) for one, two in ((a, b), (b, a)) for x in one.args
        )
    return a.origin == b.origin and len(a.args) == len(b.args) and all(map(are_same_type, a.args, b.args))
