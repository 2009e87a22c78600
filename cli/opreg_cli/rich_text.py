"""What only a colour terminal shows: highlighted code, and paths that open on a click."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from opreg.diagnostics import Location
from opreg.source.kinds import kind_of

if TYPE_CHECKING:
    from rich.console import Console


def linked(text: str, place: Location) -> str:
    """An OSC 8 hyperlink, unless the file is elsewhere: in a revision, or on PyTorch's build machine."""
    if not os.path.isfile(place.path):
        return text
    return f"\x1b]8;;{Path(place.path).absolute().as_uri()}#{place.line}\x1b\\{text}\x1b]8;;\x1b\\"


def highlighted(line: str, path: str) -> str:
    """In the terminal's own sixteen colours, which suit its background."""
    from rich.syntax import Syntax

    syntax = Syntax("", kind_of(path) or "text", theme="ansi_light", background_color="default")
    with _console().capture() as capture:
        _console().print(syntax.highlight(line)[: len(line)], end="")
    return capture.get()


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(force_terminal=True, color_system="standard", no_color=False, soft_wrap=True)
