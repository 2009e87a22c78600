"""A project's targets."""

from textwrap import shorten

from opreg.analysis.target_list import ListedTarget, TargetList
from opreg.diagnostics import Location, counted
from opreg_cli.page import Cell, Page
from opreg_cli.render.places import location_span

_LONGEST_CONDITION = 60
_ALWAYS_LISTED = 3


def render_targets(page: Page, found: TargetList, everything: bool) -> None:
    page.gap()
    if not found.targets:
        page.paragraph("No targets: none is configured, and no build file is seen to compile the C++ inputs.")
    elif everything:
        for target in found.targets:
            _render_in_full(page, target)
    else:
        page.table([_row(target) for target in found.targets])
        if any(len(f"if {each.condition}") > _LONGEST_CONDITION for each in found.targets):
            page.gap()
            page.line(("`--all` shows each condition in full.", "dim"))
    if found.gaps:
        page.gap()
    if everything or len(found.gaps) <= _ALWAYS_LISTED:
        for gap in found.gaps:
            page.paragraph(f"{gap.location}: {gap.reason}", ("not read: ", "note"))
    else:
        places = counted(len(found.gaps), "place")
        page.paragraph(
            f"{places} in the build files may compile more; `--all` lists them.", ("note: ", "note")
        )


def _row(target: ListedTarget) -> list[Cell]:
    condition = (
        shorten(f"if {target.condition}", _LONGEST_CONDITION, placeholder=" ...") if target.condition else ""
    )
    return [
        (target.name, "key"),
        counted(len(target.files), "file"),
        location_span(Location(target.path, target.line), "plain"),
        (condition, "dim"),
    ]


def _render_in_full(page: Page, target: ListedTarget) -> None:
    page.gap()
    page.line((target.name, "key"), "  ", location_span(Location(target.path, target.line)))
    flags = [f"-U{name}" if value is None else f"-D{name}={value}" for name, value in target.defines.items()]
    flags += (f"-I{path}" for path in target.include_paths)
    for label, text in (
        ("if", target.condition),
        ("flags", " ".join(flags)),
        ("files", " ".join(target.files)),
    ):
        if text:
            page.paragraph(text, (f"  {label}: ", "dim"), 4)
