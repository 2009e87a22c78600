"""A comparison: what may break first, and equal changes folded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import TypeVar

from opreg.diagnostics import Location, counted, first_few, listed
from opreg.keys import KeyModel
from opreg.query.diff.records import Diff, KernelChange, OperatorChange, Winner, WinnerChange
from opreg.query.diff.side import Side
from opreg.query.diff.upgrade import Break
from opreg.query.reasons import folded_keys
from opreg.schema import namespace_of, with_bare_marks
from opreg_cli.page import Page, Span, Style, Styled

Item = TypeVar("Item")
Line = tuple[str, Style, str]
"""A sign, its style, and the text after it."""
Group = tuple[list[str], tuple[Line, ...]]
"""Operators, and the lines that describe what happened to each."""
Describer = Callable[[OperatorChange, bool], Iterator[Line]]

_LONGEST_SCHEMA = 72
_MOST_ITEMS = 6
_MOST_NAMES = 4
_SIGNS: dict[str, tuple[str, Style]] = {
    "added": ("+", "good"),
    "removed": ("-", "error"),
    "changed": ("~", "warning"),
}


def render_diff(
    page: Page, diff: Diff, sides: tuple[Side, Side], narrowed: int | None, everything: bool
) -> None:
    sections = _Sections(page, diff, sides[1].dispatcher.keys, everything)
    schemas = [each for each in diff.changed if each.schema]
    schemas.sort(key=lambda each: not (each.schema and each.schema.breaking))
    sections.show("Removed", diff.removed, lambda name: sections.lone(name, "removed"), lambda name: [name])
    sections.show("Added", diff.added, lambda name: sections.lone(name, "added"), lambda name: [name])
    sections.show("Schemas", schemas, sections.schema, lambda each: [each.name])
    for title, describe in (("Kernels", sections.kernel_lines), ("Tags and properties", _property_lines)):
        sections.show(title, sections.groups(describe), sections.group, lambda group: group[0])
    sections.show("Fallbacks", diff.fallbacks, lambda each: sections.line(_kernel_line(each, True), 2))
    sections.show("Keys and classes", list(_other_lines(diff)), lambda line: sections.line(line, 2))
    page.gap()
    page.paragraph((_summary(diff), "title"))
    for remark in _remarks(sides, narrowed, sections.has_hidden):
        page.paragraph((remark, "dim"))


def render_breaks(page: Page, breaks: Sequence[Break] | None) -> None:
    if breaks is None:
        return
    page.gap()
    if not breaks:
        page.paragraph(("Nothing was found to break in the inputs.", "good"))
        return
    page.line(("What breaks in the inputs", "title"), (f" ({len(breaks):,})", "dim"))
    for each in breaks:
        label = f"{each.severity}[{each.rule}]: " if each.rule else f"{each.severity}: "
        place = Location(each.path, each.line, each.column)
        where = Styled(f"{place}:{place.column}:", link=place)
        if page.fits([[f"{where.text} {label}{each.message}"]]):
            page.line("  ", where, " ", (label, each.severity), each.message)
        else:
            page.line("  ", where)
            page.paragraph(each.message, (f"    {label}", each.severity), 6)


class _Sections:
    def __init__(self, page: Page, diff: Diff, keys: KeyModel, everything: bool) -> None:
        self.page, self.diff, self.keys, self.everything = page, diff, keys, everything
        self.has_hidden = False

    def show(
        self,
        title: str,
        items: Sequence[Item],
        render: Callable[[Item], None],
        names_in: Callable[[Item], Sequence[str]] | None = None,
    ) -> None:
        """`names_in` gives the operators that an item stands for, by which the hidden ones are summed up."""
        if not items:
            return
        self.page.gap()
        count = sum(len(names_in(item)) for item in items) if names_in else len(items)
        self.page.line((title, "title"), (f" ({count:,})", "dim"))
        shown = self._first(items, _MOST_ITEMS) if names_in else items
        for item in shown:
            render(item)
        if names_in and (hidden := [name for item in items[len(shown) :] for name in names_in(item)]):
            tally = Counter(namespace_of(name) for name in hidden).most_common()
            where = self._names([f"{namespace} ({n:,})" for namespace, n in tally], _MOST_NAMES)
            self.page.paragraph((f"and {len(hidden):,} more, in {where}", "dim"), "  ", 4)

    def line(self, line: Line, indent: int, *, has_schema: bool = False) -> None:
        sign, style, text = line
        self.page.paragraph(
            Styled(text, is_list=has_schema), (f"{' ' * indent}{sign} ", style), indent + len(sign) + 3
        )

    def lone(self, name: str, change: str) -> None:
        operator = self.diff.details[name]
        kernels = self._names(folded_keys(operator.kernels, self.keys), 6) or "no kernels"
        notes = [kernels, *([] if operator.schema else ["no def"])]
        notes += [f"under {operator.condition}"] if operator.condition else []
        subject = with_bare_marks(operator.schema) if self.everything and operator.schema else name
        self.line((*_SIGNS[change], f"{subject}  [{'; '.join(notes)}]"), 2, has_schema=subject != name)

    def schema(self, operator: OperatorChange) -> None:
        change = operator.schema
        assert change is not None
        verdict: Span = (
            (f"breaking: {change.reason}", "error") if change.breaking else ("not breaking", "good")
        )
        self.page.paragraph(verdict, (f"  {operator.name}  ", "key"), 4)
        old, new = (
            with_bare_marks(text).removeprefix(operator.name) if text else "no def"
            for text in (change.old, change.new)
        )
        if not self.everything and max(len(old), len(new)) > _LONGEST_SCHEMA:
            old, new = _where_they_differ(old, new)
            self.has_hidden = True
        self.line((*_SIGNS["removed"], old), 4, has_schema=True)
        self.line((*_SIGNS["added"], new), 4, has_schema=True)

    def groups(self, describe: Describer) -> list[Group]:
        """Operators that changed in the same way, the most first. Places are shown for a lone one."""
        alike: dict[tuple[Line, ...], list[OperatorChange]] = {}
        for each in self.diff.changed:
            if lines := tuple(describe(each, self.everything)):
                alike.setdefault(lines, []).append(each)
        return [
            (
                [each.name for each in members],
                lines if len(members) > 1 else tuple(describe(members[0], True)),
            )
            for lines, members in sorted(alike.items(), key=lambda item: -len(item[1]))
        ]

    def group(self, group: Group) -> None:
        names, lines = group
        self.page.paragraph((self._names(names, _MOST_NAMES), "key"), "  ")
        for line in lines:
            self.line(line, 4)

    def kernel_lines(self, operator: OperatorChange, with_places: bool) -> Iterator[Line]:
        yield from (_kernel_line(each, with_places) for each in operator.kernels)
        moves: dict[str, list[str]] = {}
        for slot in operator.slots:
            moves.setdefault(_move(slot), []).append(slot.key)
        for move, keys in moves.items():
            where = self._names(folded_keys(keys, self.keys), _MOST_NAMES)
            yield "slot" if len(keys) == 1 else "slots", "dim", f"{where}: {move}"

    def _names(self, names: Sequence[str], most: int) -> str:
        return first_few(names, len(self._first(names, most)))

    def _first(self, items: Sequence[Item], most: int) -> Sequence[Item]:
        if self.everything or len(items) <= most + 1:
            return items
        self.has_hidden = True
        return items[:most]


def _where_they_differ(old: str, new: str) -> tuple[str, str]:
    """Both schemas, with the arguments that they share at either end left out, but for one of context."""
    before, after = old.split(", "), new.split(", ")
    start = len(list(takewhile(bool, map(eq, before, after))))
    end = len(list(takewhile(bool, map(eq, before[start:][::-1], after[start:][::-1]))))
    start, end = max(start - 1, 0), max(end - 1, 0)

    def shortened(parts: list[str]) -> str:
        return ", ".join(["(..."][:start] + parts[start : len(parts) - end] + ["..."][:end])

    return shortened(before), shortened(after)


def _property_lines(operator: OperatorChange, _: bool) -> Iterator[Line]:
    return ((*_SIGNS["changed"], text) for text in operator.properties)


def _kernel_line(change: KernelChange, with_place: bool) -> Line:
    text = f"{change.key} ({change.detail})"
    text += f" at {change.place}" if with_place and change.place else ""
    return (*_SIGNS[change.change], text + (f", under {change.condition}" if change.condition else ""))


def _move(slot: WinnerChange) -> str:
    if slot.old == slot.new:
        return "another kernel"
    return f"{_winner(slot.old)} -> {_winner(slot.new)}"


def _winner(winner: Winner | None) -> str:
    if winner is None:
        return "empty"
    words = {"kernel": "own kernel", "backend fallback": "fallback", "ambiguous autogradother": "ambiguous"}
    return words.get(winner.label, winner.key)


def _other_lines(diff: Diff) -> Iterator[Line]:
    for change, noun, names in (
        ("removed", "keys", diff.keys_removed),
        ("added", "keys", diff.keys_added),
        ("removed", "classes", diff.classes_removed),
        ("added", "classes", diff.classes_added),
    ):
        if names:
            yield (*_SIGNS[change], f"{noun}: {', '.join(names)}")


def _summary(diff: Diff) -> str:
    if not diff.differs:
        return "No differences."
    breaking = sum(bool(each.schema and each.schema.breaking) for each in diff.changed)
    added = counted(len(diff.added), "operator")
    parts = [f"{added} added, {len(diff.removed):,} removed, {len(diff.changed):,} changed"]
    parts += [counted(breaking, "breaking schema change")] if breaking else []
    parts += (
        [counted(len(diff.fallbacks), "change of fallback", "changes of fallback")] if diff.fallbacks else []
    )
    return "; ".join(parts) + "."


def _remarks(sides: tuple[Side, Side], narrowed: int | None, has_hidden: bool) -> Iterator[str]:
    sources = [side.sources for side in sides if side.sources]
    limits = [] if narrowed is None else [f"the {counted(narrowed, 'operator')} of `-r`"]
    limits += ["what the sources touch"] if sources and any(side.is_snapshot for side in sides) else []
    if limits:
        yield f"Compared only {listed(limits)}."
    if not_read := sum(len(each.inventory.not_read) for each in sources):
        yield f"{counted(not_read, 'place')} in the sources could not be read (`opreg load --not-read`)."
    if has_hidden:
        yield "`--all` shows everything."
