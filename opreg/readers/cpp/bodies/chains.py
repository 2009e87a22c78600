"""The steps by which an argument reaches a statement. They are put into words only when one is reported."""

from collections.abc import Iterator

from msgspec import Struct

from opreg.diagnostics import Location, Related
from opreg.model.bodies import Chain
from opreg.readers.cpp.tokens import Token, span


class Frame(Struct, frozen=True, eq=False):
    """A call that is under way."""

    name: str = ""
    """Empty for a lambda, whose call is no step of its own."""
    token: Token | None = None
    caller: "Frame | None" = None
    depth: int = 0

    def outwards(self) -> "Iterator[Frame]":
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.caller


class Step(Struct, frozen=True, eq=False):
    previous: "Step | None"
    frame: Frame
    token: Token
    message: str
    enters: bool = False
    """It is the call that makes its frame."""


def location_of(token: Token) -> Location:
    return span(token, token)


def chain_to(last: Step, assumptions: tuple[str, ...]) -> Chain:
    """Calls that got the argument inside an object are filled in from the frames."""
    steps = [last]
    while previous := steps[-1].previous:
        steps.append(previous)
    related: list[Related] = []
    frame = steps[-1].frame
    for step in reversed(steps):
        known = set(frame.outwards())
        entered = [each for each in step.frame.outwards() if each not in known][step.enters :]
        related += (
            Related(location_of(each.token), f"it goes on into `{each.name}`")
            for each in reversed(entered)
            if each.name and each.token
        )
        related.append(Related(_written_at(step.token), step.message))
        frame = step.frame
    return Chain(tuple(related), assumptions)


def _written_at(token: Token) -> Location:
    """Within a macro of the project, the statement itself says more than the macro's call."""
    file = token.segment.file
    return file.location(token.start, token.end) if file.exists else location_of(token)
