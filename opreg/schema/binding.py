"""Matches a call's arguments to a schema's by their count and keywords alone, with no values or types."""

from collections.abc import Collection

from msgspec import Struct

from opreg.diagnostics import counted, did_you_mean
from opreg.schema.model import Schema


class Mismatch(Struct, frozen=True):
    """Why a call does not fit a schema."""

    problem: str
    """A sentence without its subject, the operator."""
    argument: str | None = None
    """The keyword or the missing argument that is at fault."""
    help: str | None = None


class Binding(Struct, frozen=True):
    sources: tuple[int | str | None, ...] = ()
    """For each of the schema's arguments: its position in the call, its keyword, or None for its default.

    They end before a missing argument, as PyTorch checks the types of those that come earlier first.
    """
    mismatch: Mismatch | None = None


def bind_call(schema: Schema, positional_count: int, keywords: Collection[str]) -> Binding:
    """A vararg schema takes the surplus positional arguments, which no source names."""
    most = sum(not each.keyword_only for each in schema.arguments)
    if positional_count > most and not schema.is_vararg:
        problem = f"takes at most {counted(most, 'positional argument')}, and got {positional_count}"
        return Binding(mismatch=Mismatch(problem))
    given = min(positional_count, most)
    names = [each.name for each in schema.arguments]
    for name in keywords:
        if name not in names:
            return Binding(
                mismatch=Mismatch(f"has no argument named {name}", name, did_you_mean(name, names))
            )
        if name not in names[given:]:
            return Binding(mismatch=Mismatch(f"got its argument {name} twice, by position and by name", name))
    sources: list[int | str | None] = list(range(given))
    for argument in schema.arguments[given:]:
        name = argument.name
        if name not in keywords and not argument.has_default:
            return Binding(tuple(sources), Mismatch(f"needs a value for its argument {name}", name))
        sources.append(name if name in keywords else None)
    return Binding(tuple(sources))
