"""The tree of calls below a composite."""

from collections.abc import Iterator, Sequence

from opreg.diagnostics import counted, listed
from opreg.query.call_tree import CallTree, ObservedCall
from opreg.query.needs import Status
from opreg_cli.page import Page, Span, joints

_MARKS: dict[Status, Span] = {
    "kernel": ("  kernel", "good"),
    "composite": "",
    "fallback": ("  fallback", "warning"),
    "missing": ("  no kernel", "error"),
}


def render_call_tree(page: Page, tree: CallTree) -> None:
    page.gap()
    page.paragraph((f"On sample inputs, {tree.operator} was observed to call:", "title"))
    for spans in _lines(tree.calls, "  "):
        page.line(*spans)
    if tree.backward or tree.needs:
        page.gap()
    if tree.backward:
        page.paragraph((f"Its backward pass calls {listed(map(_short, tree.backward))}.", "dim"))
    if tree.needs:
        lack = f"{tree.backend} lacks {counted(len(tree.needs), 'kernel')} that it can reach"
        page.paragraph(f"{lack}: {listed(map(_short, tree.needs))}.", ("warning: ", "warning"))


def _lines(calls: Sequence[ObservedCall], indent: str) -> Iterator[tuple[Span, ...]]:
    for call, (joint, below) in zip(calls, joints(len(calls)), strict=True):
        mark = _MARKS[call.status]
        if call.status == "composite" and not call.calls:
            mark = "  not observed for this backend" if call.calls is None else "  as above", "dim"
        yield (indent + joint, "dim"), _short(call.name), mark
        yield from _lines(call.calls or (), indent + below)


def _short(name: str) -> str:
    return name.removeprefix("aten::")
