"""Locations, short enough to read, and lists of them."""

import re
from collections.abc import Sequence

from opreg.diagnostics import Location, Origin
from opreg_cli.page import Page, Span, Style, Styled, harmless, joints

_LONGEST = 56
_LONGEST_NAME = 46


def place_span(origin: Origin, builtin: bool, style: Style = "dim") -> Styled:
    return Styled(short_place(origin, builtin), style, None if builtin else origin.source or origin.location)


def location_span(location: Location, style: Style = "dim") -> Styled:
    return Styled(_shortened(str(location)), style, location)


def short_place(origin: Origin, builtin: bool) -> str:
    """For PyTorch's own files the name is enough; a user's path loses its start only if it is long."""
    return builtin_file(origin.place) if builtin else _shortened(origin.place) + targets_label(origin.targets)


def builtin_file(place: str) -> str:
    name = place.rpartition("/")[2]
    return name if len(name) <= _LONGEST_NAME else f"{name[:16]}...{name[19 - _LONGEST_NAME :]}"


def targets_label(targets: Sequence[str]) -> str:
    return f" ({'target' if len(targets) == 1 else 'targets'} {', '.join(targets)})" if targets else ""


def render_branches(page: Page, branches: Sequence[tuple[str, Location]], indent: int) -> None:
    """As a tree. The places go under their words where the two do not fit side by side."""
    width = max((len(harmless(words)) for words, _ in branches), default=0)
    is_beside = page.fits([[words, str(location)] for words, location in branches], indent + 3)
    for (words, location), (joint, below) in zip(branches, joints(len(branches)), strict=True):
        lead: Span = (" " * indent + joint, "dim")
        place = Styled(str(location), "dim", location)
        if is_beside:
            page.line(lead, f"{harmless(words):{width}}  ", place)
        else:
            page.paragraph(words, lead, indent + len(joint))
            page.line((" " * indent + below + "  ", "dim"), place)


def _shortened(place: str) -> str:
    if len(place) <= _LONGEST or "/" not in place:
        return place
    return re.sub(r"^[^/]*/", ".../", place[-max(_LONGEST - 3, len(place) - place.rindex("/")) :])
