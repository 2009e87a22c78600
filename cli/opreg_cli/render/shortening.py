"""Long lists, of which only the start is shown."""

from opreg_cli.page import Page


def render_hidden(page: Page, count: int) -> None:
    if count:
        page.line((f"  and {count:,} more; `--all` lists them", "dim"))
