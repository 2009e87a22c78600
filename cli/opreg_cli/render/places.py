"""Locations, short enough to read."""

import re

from opreg.diagnostics import Location, Origin
from opreg_cli.page import Style, Styled

_LONGEST = 56
_LONGEST_NAME = 46


def place_span(origin: Origin, builtin: bool, style: Style = "dim") -> Styled:
    return Styled(short_place(origin, builtin), style, None if builtin else origin.source or origin.location)


def location_span(location: Location, style: Style = "dim") -> Styled:
    return Styled(_shortened(str(location)), style, location)


def short_place(origin: Origin, builtin: bool) -> str:
    """For PyTorch's own files the name is enough; a user's path loses its start only if it is long."""
    if builtin:
        name = origin.place.rpartition("/")[2]
        return name if len(name) <= _LONGEST_NAME else f"{name[:16]}...{name[19 - _LONGEST_NAME :]}"
    label = f" ({'target' if len(origin.targets) == 1 else 'targets'} {', '.join(origin.targets)})"
    return _shortened(origin.place) + (label if origin.targets else "")


def _shortened(place: str) -> str:
    if len(place) <= _LONGEST or "/" not in place:
        return place
    return re.sub(r"^[^/]*/", ".../", place[-max(_LONGEST - 3, len(place) - place.rindex("/")) :])
