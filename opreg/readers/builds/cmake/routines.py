"""Functions and macros, and what a look at a function's text says that a call of it can do."""

import re
from collections.abc import Container, Iterator, Mapping

from msgspec import Struct

from opreg.readers.builds.cmake.syntax import Body, Command, CommandArgument, CommandBlock, VariableReference
from opreg.readers.builds.cmake.targets import ADDS_TARGET

_LASTING = frozenset({"CACHE", "GLOBAL", "TARGET", "PROPAGATE", "GLOB", "GLOB_RECURSE"})
_ONLY_PRINTS = frozenset({"message", "execute_process"})
_NAMES_A_FILE_OR_MACRO = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|mm)\b|^-[DUI]")


class Routine(Struct, frozen=True, eq=False):
    is_macro: bool
    parameters: list[str]
    body: Body
    path: str


class RoutineSummary(Struct, frozen=True):
    """Stands in for running a function that touches no target, and names no source file or macro."""

    outputs: tuple[CommandArgument, ...]
    """The variables that it sets for its caller, each a name or a parameter that holds one."""


def summary_of(
    routine: Routine, routines: Mapping[str, Routine], effectful: Container[str]
) -> RoutineSummary | None:
    """None if only running it can tell what it does. `effectful` commands go beyond variables."""
    outputs = []
    pending, seen = [(routine, True)], {routine}
    for each, is_same_scope in pending:
        for command in _commands(each.body):
            if callee := routines.get(command.name):
                pending += [(callee, is_same_scope and callee.is_macro)] if callee not in seen else []
                seen.add(callee)
            if command.name in _ONLY_PRINTS:
                continue
            texts = [piece for one in command.arguments for piece in one.pieces if isinstance(piece, str)]
            is_lasting = not _LASTING.isdisjoint(texts)
            name = command.name.lstrip("_")
            if is_lasting or name in effectful or ADDS_TARGET.fullmatch(name):
                return None
            if any(map(_NAMES_A_FILE_OR_MACRO.search, texts)):
                return None
            if is_same_scope and "PARENT_SCOPE" in texts:
                if each is not routine or not _is_name_or_parameter(command.arguments[0], routine):
                    return None
                outputs.append(command.arguments[0])
    return RoutineSummary(tuple(dict.fromkeys(outputs)))


def _is_name_or_parameter(argument: CommandArgument, routine: Routine) -> bool:
    names = (piece.name for piece in argument.pieces if isinstance(piece, VariableReference))
    return all(len(name) == 1 and name[0] in routine.parameters for name in names)


def _commands(body: Body) -> Iterator[Command]:
    for statement in body:
        if isinstance(statement, CommandBlock):
            for command, inner in statement.arms:
                yield from [command] if command.name in ("function", "macro") else _commands(inner)
        else:
            yield statement
