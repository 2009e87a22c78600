"""Compares a schema with the one that PyTorch infers from a C++ kernel's parameters."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opreg.diagnostics import counted
from opreg.schema.model import Argument, Schema
from opreg.schema.subtyping import is_same
from opreg.schema.types import Type


def has_symint_argument(inferred: Schema) -> bool:
    """Whether PyTorch keeps the kernel apart as a symbolic one, which dumps as `[ boxed ]`."""
    return any(_is_symbolic(argument.type) for argument in inferred.arguments)


class Difference(NamedTuple):
    clause: str
    argument: int | None = None
    """The index of the argument whose types differ."""


def signature_difference(schema: Schema, inferred: Schema) -> str | None:
    """The first difference for which PyTorch refuses the kernel, as a clause. Only types count."""
    first = next(differences(schema, inferred), None)
    return first.clause if first else None


def differences(
    schema: Schema, inferred: Schema, agree: Callable[[Type, Type], bool] | None = None
) -> Iterator[Difference]:
    """Those in number, else those in type. Without `agree`, types are compared as PyTorch does."""
    sides = (("argument", schema.arguments, inferred.arguments), ("return", schema.returns, inferred.returns))
    for noun, declared, actual in sides:
        if len(declared) != len(actual):
            yield Difference(
                f"the schema has {counted(len(declared), noun)} and the kernel has {len(actual)}"
            )
            return
    is_concrete = not has_symint_argument(inferred)
    for noun, declared, actual in sides:
        for index, (ours, theirs) in enumerate(zip(declared, actual, strict=True)):
            takes_int = is_concrete and noun == "argument" and _is_symbolic(ours.type)
            if not (agree or is_same)(ours.type.erased if takes_int else ours.type, theirs.type):
                clause = _clause(f"{noun} {index + 1}", ours, theirs)
                yield Difference(clause, index if noun == "argument" else None)


def _clause(place: str, declared: Argument, actual: Argument) -> str:
    name = f" ({declared.name})" if declared.name else ""
    return f"{place}{name} is {declared.type} in the schema and {actual.type} in the kernel"


def _is_symbolic(found: Type) -> bool:
    """SymInt, `SymInt?`, `SymInt[]` or `SymInt[]?`."""
    plain = found.without_optional
    return (plain.element if plain.is_list else plain).kind == "SymInt"
