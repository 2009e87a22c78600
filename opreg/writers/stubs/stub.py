"""What the stubs of both languages share."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from opreg.dispatcher.operator import Operator
from opreg.schema import Schema

_LINE_WIDTH = 100


class Stub(NamedTuple):
    operator: Operator
    schema: Schema
    function: str

    @property
    def comment(self) -> str:
        """The schema on one line, whatever its string defaults hold."""
        assert self.operator.definition
        return self.operator.definition.as_written.encode("unicode_escape").decode()


def by_namespace(stubs: Sequence[Stub]) -> dict[str, list[Stub]]:
    groups: dict[str, list[Stub]] = {}
    for stub in stubs:
        groups.setdefault(stub.schema.name.namespace or "", []).append(stub)
    return groups


def distinct(names: Iterable[str], reserved: Container[str] = ()) -> list[str]:
    """With underscores after those that are reserved, or stood earlier."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken or name in reserved:
            name += "_"
        taken[name] = None
    return list(taken)


def wrapped(head: str, parameters: Sequence[str], tail: str, last_comma: str = "") -> str:
    """On one line if that fits, else with one for each parameter."""
    line = f"{head}({', '.join(parameters)}){tail}"
    if len(line) <= _LINE_WIDTH or not parameters:
        return line
    return f"{head}(\n    " + ",\n    ".join(parameters) + f"{last_comma}\n){tail}"
