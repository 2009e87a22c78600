"""The edits that an editor offers for findings."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location, TextEdit
from opreg.editor.buffers import Texts
from opreg.editor.records import Findings
from opreg.fixes.choosing import compatible, due
from opreg.fixes.comments import suppression
from opreg.fixes.texts import Text


class Action(Struct, frozen=True):
    kind: Literal["fix", "unsafe fix", "suppression", "all fixes"]
    title: str
    edits: tuple[TextEdit, ...]
    finding: Diagnostic | None = None


def actions_for(findings: Findings, selection: Location, texts: Texts) -> Iterator[Action]:
    """For the findings on the selected lines, and then for the whole file."""
    own = [each for each in findings.diagnostics if each.location.path == selection.path]
    selected = [
        each
        for each in own
        if each.location.line <= selection.end_line
        and selection.line <= max(each.location.line, each.location.end_line)
    ]
    for each in selected:
        if fix := each.fix:
            title = fix.message[:1].upper() + fix.message[1:] + ("" if fix.safe else " (unsafe)")
            yield Action("fix" if fix.safe else "unsafe fix", title, fix.edits, each)
    offered = set()
    for each in selected:
        site = findings.sites.get(each)
        edit = site and suppression(site, Text(site.path, texts.text(site.path)))
        if edit and edit not in offered:
            offered.add(edit)
            yield Action("suppression", f"Suppress {each.rule} for this statement", (edit,), each)
    # An editor may ask for this on saving, and must then not change other files.
    within = (
        each
        for each in findings.diagnostics
        if each.fix and all(edit.location.path == selection.path for edit in each.fix.edits)
    )
    if edits := compatible(due(within, unsafe=False)):
        yield Action("all fixes", "Make all of opreg's safe fixes in this file", tuple(edits))
