"""Draws the README's picture from real output: `python docs/draw_picture.py > docs/picture.svg`."""

import io
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from rich.console import Console
from rich.text import Text

COMMAND = "dispatch acme::scale --tensor cuda -r extension.yaml"
EXAMPLES = Path(__file__).parents[1] / "registries" / "examples"
COLUMNS, CELL, LINE, MARGIN = 108, 8.4, 19, 16
COLOURS = {1: "#ff7b72", 2: "#7ee787", 3: "#e3b341", 4: "#79c0ff", 6: "#56d4dd"}


def spans(line):
    column = 0
    for text, style, _ in line.render(Console(file=io.StringIO())):
        fill = (
            COLOURS[style.color.number]
            if style and style.color
            else "#8b949e"
            if style and style.dim
            else "#e6edf3"
        )
        weight = ' font-weight="bold"' if style and style.bold else ""
        if text.strip():
            start = MARGIN + (column + len(text) - len(text.lstrip())) * CELL
            yield f'<tspan x="{start:.1f}" fill="{fill}"{weight}>{escape(text.strip())}</tspan>'
        column += len(text)


def picture():
    command = [sys.executable, "-m", "opreg_cli", *COMMAND.split(), "--color", "always"]
    output = subprocess.run(command, cwd=EXAMPLES, capture_output=True, text=True).stdout
    lines = [Text.from_ansi(line) for line in [f"$ opreg {COMMAND}", *output.splitlines()]]
    width, height = COLUMNS * CELL + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    rows = "".join(
        f'<text y="{MARGIN + 14 + row * LINE}">{"".join(spans(line))}</text>\n'
        for row, line in enumerate(lines)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" font-size="14" '
        'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" xml:space="preserve">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n{rows}</svg>\n'
    )


if __name__ == "__main__":
    sys.stdout.write(picture())
