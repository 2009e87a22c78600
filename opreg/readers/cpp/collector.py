"""Collects what the reading of one file finds."""

from collections.abc import Callable

from msgspec.structs import replace

from opreg.model.conditions import Condition, can_hold
from opreg.model.declarations import Declaration, NotRead
from opreg.readers.cpp.branches import TooManyCasesError, cases
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.reach import Reach
from opreg.readers.cpp.tokens import NotUnderstoodError, Tokens


class Collector:
    """The declarations found so far, and the code that was not understood."""

    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.not_read: dict[NotRead, None] = {}
        self.classes: dict[str, str] = {}
        """The schema type of each custom class, by its qualified name in C++."""
        self.placeholders: set[str] = set()
        """The macros that are already reported as the unknown part of a namespace."""

    def skip(self, tokens: Tokens, frame: Frame, error: NotUnderstoodError, reach: Reach) -> None:
        """Reports code as not read, unless no build compiles it."""
        if can_hold(frame.given):
            location = frame.origin(tokens[0], tokens[0], tokens[-1]).location
            self.not_read[(error.reach or reach).not_read(location, str(error), error.help)] = None

    def for_each_kernel_type(self, frame: Frame, read: Callable[[Frame], None]) -> None:
        """Reads a registration once for each type that `#if` gives its kernel.

        `read` must collect nothing before it has read the kernel. With too many types, none is known.
        """

        def read_case(given: Condition) -> None:
            context = replace(frame.context, given=given, splits=True)
            read(replace(frame, context=context, kernel_guards=len(given) - len(frame.given)))

        count = len(self.declarations)
        try:
            list(cases(frame.given, read_case))
        except TooManyCasesError:
            del self.declarations[count:]
            read(frame)
