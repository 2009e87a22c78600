"""The line on which a key of a TOML file stands. tomllib keeps no positions."""

import re

Keys = tuple[str, ...]
"""From the top of the file down to one value."""

_TOML_KEY = r"""(?:[\w. \t-]|"[^"\n]*"|'[^'\n]*')+"""


def line_of(text: str, keys: Keys) -> int:
    """The first line that writes the most of `keys`."""
    table: Keys = ()
    best_depth, best_line = 0, 1
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(rf"\s*\[\[?({_TOML_KEY})\]\]?\s*(#|$)", line):
            written = table = _key_parts(header[1])
        elif assignment := re.match(rf"({_TOML_KEY})=", line):
            written = table + _key_parts(assignment[1])
        else:
            continue
        depth = min(len(written), len(keys))
        if depth > best_depth and written[:depth] == keys[:depth]:
            best_depth, best_line = depth, number
    return best_line


def _key_parts(dotted: str) -> Keys:
    return tuple(part.strip("\"'") for part in re.findall(r"""[\w-]+|"[^"]*"|'[^']*'""", dotted))
