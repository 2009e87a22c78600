"""How far code that was not read can reach: which operators it can affect, and what it can add to them."""

import re

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.declarations import LibraryDecl, NotRead, Supply

EVERYTHING: tuple[Supply, ...] = ("defs", "kernels", "tags")
UNKNOWN_TEXT = "*"
"""Stands for a part of a schema or name that is not known."""

_NAME = re.compile(r"\s*(?:([\w*]+)::)?([\w*]+)(\.[\w*]+)?\s*(\(|$)?")


class Reach(Struct, frozen=True):
    """The fields of `NotRead` that narrow it."""

    namespace: str | None = None
    operator: str | None = None
    pattern: str | None = None
    supplies: tuple[Supply, ...] = EVERYTHING

    def not_read(self, location: Location, reason: str, help: str | None = None) -> NotRead:
        return NotRead(
            location=location,
            reason=reason,
            help=help,
            namespace=self.namespace,
            operator=self.operator,
            pattern=self.pattern,
            supplies=self.supplies,
        )


def reach_of(
    library: LibraryDecl | None, schema: str = UNKNOWN_TEXT, supplies: tuple[Supply, ...] = EVERYTHING
) -> Reach:
    """Of a statement in a library, from what is known of the schema or name that it is given."""
    if library and library.kind == "IMPL":
        supplies = ("kernels",)
    match = _NAME.match(schema)
    qualifier, name, overload, end = match.groups() if match else (None, UNKNOWN_TEXT, None, None)
    namespace = library.namespace if library else qualifier
    if namespace and UNKNOWN_TEXT in namespace:
        namespace = None
    is_whole = end is not None
    if (
        namespace
        and is_whole
        and UNKNOWN_TEXT not in name + (overload or "")
        and not (library and library.placeholder)
    ):
        return Reach(namespace, f"{namespace}::{name}{overload or ''}", None, supplies)
    if not is_whole:
        # The unknown part may hold the end of the name, so what follows it tells nothing.
        name = name.partition(UNKNOWN_TEXT)[0]
    pattern = re.sub(r"\*+", "*", name + UNKNOWN_TEXT * bool(overload or not is_whole))
    return Reach(namespace, None, None if pattern == UNKNOWN_TEXT else pattern, supplies)
