"""Collects what the reading of one file finds."""

from opreg.model.conditions import can_hold
from opreg.model.declarations import Declaration, NotRead
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.tokens import NotUnderstoodError, Tokens


class Collector:
    """The declarations found so far, and the code that was not understood."""

    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.not_read: dict[NotRead, None] = {}
        self.classes: dict[str, str] = {}
        """The schema type of each custom class, by its qualified name in C++."""
        self.placeholders: set[str] = set()

    def skip(
        self, tokens: Tokens, frame: Frame, error: NotUnderstoodError, namespace: str | None = None
    ) -> None:
        """Reports code as not read, unless no build compiles it."""
        if can_hold(frame.given):
            location = frame.origin(tokens[0], tokens[0], tokens[-1]).location
            unread = NotRead(
                location=location,
                reason=str(error),
                namespace=namespace,
                operator=error.operator,
                help=error.help,
            )
            self.not_read[unread] = None
