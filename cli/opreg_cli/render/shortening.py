"""Long lists, of which only the start is shown."""

from collections.abc import Sequence

from opreg_cli.page import Page


def first_few(names: Sequence[str], most: int) -> str:
    """`a, b and 5 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def render_hidden(page: Page, count: int) -> None:
    if count:
        page.line((f"  and {count:,} more; `--all` lists them", "dim"))
