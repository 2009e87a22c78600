"""Compares a schema with the one that PyTorch infers from a C++ kernel's parameters."""

from opreg.diagnostics import counted
from opreg.schema.model import Argument, Schema
from opreg.schema.subtyping import is_same
from opreg.schema.types import Type


def has_symint_argument(inferred: Schema) -> bool:
    """Whether PyTorch keeps the kernel apart as a symbolic one, which dumps as `[ boxed ]`."""
    return any(_is_symbolic(argument.type) for argument in inferred.arguments)


def signature_difference(schema: Schema, inferred: Schema) -> str | None:
    """The first difference for which PyTorch refuses the kernel, as a clause. Only types count."""
    sides = (("argument", schema.arguments, inferred.arguments), ("return", schema.returns, inferred.returns))
    for noun, declared, actual in sides:
        if len(declared) != len(actual):
            return f"the schema has {counted(len(declared), noun)} and the kernel has {len(actual)}"
    is_concrete = not has_symint_argument(inferred)
    for noun, declared, actual in sides:
        for position, (ours, theirs) in enumerate(zip(declared, actual, strict=True), 1):
            takes_int = is_concrete and noun == "argument" and _is_symbolic(ours.type)
            if not is_same(ours.type.erased if takes_int else ours.type, theirs.type):
                return _clause(f"{noun} {position}", ours, theirs)
    return None


def _clause(place: str, declared: Argument, actual: Argument) -> str:
    name = f" ({declared.name})" if declared.name else ""
    return f"{place}{name} is {declared.type} in the schema and {actual.type} in the kernel"


def _is_symbolic(found: Type) -> bool:
    """SymInt, `SymInt?`, `SymInt[]` or `SymInt[]?`."""
    plain = found.without_optional
    return (plain.element if plain.is_list else plain).kind == "SymInt"
