"""Evaluates a CMake project for all values of its options at once."""

import posixpath
import re
from contextlib import suppress

from opreg.diagnostics import Location
from opreg.model.builds import BuildGap, BuildReading
from opreg.readers.builds.cmake.interpreter import Interpreter
from opreg.readers.builds.cmake.syntax import parse, starts_a_project
from opreg.readers.builds.faults import storable
from opreg.readers.builds.files import BuildFiles
from opreg.source.text import UnreadableFileError

MAX_STEPS = 1_000_000
"""A command is a step, and so is each item that it handles and each hundred characters."""
MAX_NESTED_STEPS = 100_000
"""For a project inside another. A checkout can hold dozens that have nothing to do with its operators."""


def read(files: BuildFiles, path: str) -> BuildReading:
    """The project whose top-level CMakeLists.txt this is."""
    return _evaluate(files, path, MAX_STEPS)


def _evaluate(files: BuildFiles, path: str, max_steps: int) -> BuildReading:
    interpreter = Interpreter(files, posixpath.dirname(path), max_steps)
    interpreter.run_project()
    reading = BuildReading(
        path=files.store.shown(path),
        system="cmake",
        targets=interpreter.targets.finished(),
        gaps=tuple(interpreter.state.gaps.values()),
        files=tuple(map(files.store.shown, interpreter.parsed)),
    )
    return storable(reading)


def read_if_a_project(files: BuildFiles, path: str) -> BuildReading:
    """For a CMakeLists.txt that the one above was not seen to add, and that may need its variables."""
    shown = files.store.shown(path)
    with suppress(UnreadableFileError):
        text = files.text(path)
        if re.search(r"(?i)project\s*\(", text) and starts_a_project(parse(shown, text)[0]):
            return _evaluate(files, path, MAX_NESTED_STEPS)
    gap = BuildGap(Location(shown), "no CMakeLists.txt is seen to add this folder")
    return BuildReading(path=shown, system="cmake", gaps=(gap,), files=(shown,))
