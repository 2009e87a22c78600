"""Collects what the reading of one file finds."""

from collections.abc import Callable

from msgspec.structs import replace

from opreg.model.conditions import Condition, can_hold
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, NotRead, Supply
from opreg.model.exports import Reference
from opreg.readers.cpp.branches import TooManyCasesError, cases
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.reach import EVERYTHING, UNKNOWN_TEXT, Reach, reach_of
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
        self.called: set[Reference] = set()
        """The functions that were handed a library."""
        self.if_uncalled: dict[str, list[NotRead]] = {}
        """For each function that takes a library, what stands in for its calls if no file has one."""

    def as_not_read(self, reason: str) -> list[NotRead]:
        """All entries, for code of which it is not known whether or for what it runs."""
        places = [replace(each, reason=reason, help=None) for each in self.not_read]
        for found in self.declarations:
            match found:
                case DefDecl():
                    supplies: tuple[Supply, ...] = EVERYTHING if found.impl else ("defs", "tags")
                    reach = reach_of(found.library, found.schema, supplies)
                case ImplDecl():
                    reach = reach_of(found.library, found.operator, ("kernels",))
                case FallbackDecl():
                    reach = reach_of(found.library)
                case ClassDecl():
                    reach = (
                        reach_of(found.library, found.name, ("defs",))
                        if found.namespace == UNKNOWN_TEXT
                        else Reach(found.namespace, supplies=("defs",))
                    )
                case _:
                    continue
            places.append(reach.not_read(found.origin.location, reason))
        return places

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
