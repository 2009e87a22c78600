"""The values that a `for` loop gives its variables."""

from msgspec.structs import replace

from opreg.readers.cpp import values
from opreg.readers.cpp.frames import BoundExpression, Frame, Value
from opreg.readers.cpp.syntax import declarator_of
from opreg.readers.cpp.tokens import Tokens, find, spell, split, text_at

MAX_ROUNDS = 4096
"""Of a counted loop."""


def rounds(header: Tokens, frame: Frame) -> list[dict[str, Value]] | None:
    """The variables of each round, for a loop over a literal list or between two literal numbers."""
    match split(header, ";"), split(header, ":"):
        case [start, test, step], _:
            return _counted(start, test, step, frame)
        case _, [declaration, listed] if declaration:
            members = values.elements(listed, frame)
            return None if members is None else [_bound(declaration, member) for member in members]
    return None


def variables(header: Tokens) -> list[str]:
    """The names that a loop's header declares."""
    declaration = header[: find(header, ";", ":", "=")]
    if text_at(declaration, len(declaration) - 1) == "]":
        return [spell(name) for name in split(declaration[(find(declaration, "[") or 0) + 1 : -1])]
    declarator = declarator_of(declaration)
    return [declarator.name] if declarator else []


def _bound(declaration: Tokens, member: BoundExpression) -> dict[str, Value]:
    if declaration[-1].text != "]":
        return {declaration[-1].text: member}
    fields = iter(values.elements(member.tokens, member.frame) or ())
    return {name: next(fields, None) for name in variables(declaration)}


def _counted(start: Tokens, test: Tokens, step: Tokens, frame: Frame) -> list[dict[str, Value]] | None:
    """For `int i = 0; i < 4; ++i`."""
    counter = declarator_of(start)
    if counter is None or spell(step) not in (f"++{counter.name}", f"{counter.name}++"):
        return None
    first, bound = values.number(counter.value, frame), values.number(test[2:], frame)
    if first is None or bound is None or test[0].text != counter.name or test[1].text not in ("<", "<="):
        return None
    numbers = range(first, bound + (test[1].text == "<="))
    if len(numbers) > MAX_ROUNDS:
        return None
    return [{counter.name: BoundExpression([replace(counter.value[0], text=str(n))], frame)} for n in numbers]
