"""One release as plain values, which the text and the index are both written from."""

from typing import Any

import msgspec
from msgspec import Struct

from opreg.dispatcher.base import Base
from opreg.readers.snapshot.bundle import Header, PackedDef

DEF = "(def)"
"""Stands in place of a key. It sorts before them all."""


class Recorded(Struct):
    header: dict[str, Any]
    """The fields of `Header`."""
    registrations: dict[str, Any]
    """For `OPERATOR KEY`, its stack of kernels, oldest first, or its def."""
    places: dict[str, list[str]]
    """For each operator, where dumps say that its registrations were made, in the order of their keys."""
    facts: dict[str, dict[str, Any]]
    """The tables of `Facts`."""


def recorded(base: Base, facts: dict[str, dict[str, Any]]) -> Recorded:
    contents = base.contents
    states = {name: contents.operator(name) for name in sorted(contents.operators)}
    registrations: dict[str, Any] = {}
    places: dict[str, list[str]] = {name: [] for name in states}
    for name, state in states.items():
        if it := state.definition:
            analysis = None if it.alias_analysis == "FROM_SCHEMA" else it.alias_analysis
            registrations[f"{name} {DEF}"] = PackedDef(
                it.schema, it.tags, analysis, it.python_module, it.structured_delegate
            )
            places[name].append(it.origin.debug)
        for key, stack in sorted(state.kernels.items()):
            registrations[f"{name} {key}"] = [each.kernel for each in stack]
            places[name] += (each.origin.debug for each in stack)
    header = Header(
        base.torch,
        base.key_data,
        base.rules,
        {key: (each.kernel, each.origin.debug) for key, each in contents.fallbacks.items()},
        {namespace: origin.debug for namespace, origin in contents.owners.items()},
        tuple(sorted(contents.classes)),
        tuple(name for name, state in states.items() if state.inconsistent),
    )
    return Recorded(_plain(header), _plain(registrations), places, facts)


def file_and_line(place: str) -> tuple[str, int]:
    """For a place that has no line, all of its text and 0."""
    file, _, line = place.removeprefix("registered at ").rpartition(":")
    has_line = place.startswith("registered at ") and line.isdecimal() and not line.startswith("0")
    return (file, int(line)) if has_line else (place, 0)


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
