"""A diff of two sides, each a version or a path: their bases, and which operators count."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from opreg.analysis.base_choice import requested_base
from opreg.analysis.bases import BaseChoice, bundled_range, choose_base, open_base
from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg.loader import planning
from opreg.query.coverage.gaps import autocast_key_of
from opreg.query.diff.compare import compare
from opreg.query.diff.records import Diff, Focus
from opreg.query.diff.side import Side
from opreg.query.needs import autograd_key_of
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.query.diff.upgrade import Break

Opener = Callable[..., Analysis]
"""Takes a request and the keywords of `Analysis`."""


class Comparison(NamedTuple):
    first: Analysis
    second: Analysis
    sides: tuple[Side, Side]
    diff: Diff
    focus: Focus | None
    """What the request's inputs narrow the diff to."""
    breaks: "list[Break] | None"
    """What the upgrade breaks in those inputs."""

    @property
    def differs(self) -> bool:
        return self.diff.differs or bool(self.breaks)


def compare_sides(store: FileStore, old: str, new: str, request: Request, analyse: Opener) -> Comparison:
    first, second = _open_pair(store, old, new, request, analyse)
    focus, breaks = None, None
    if request.inputs:
        from opreg.analysis.upgrade import upgrade_breaks

        project = analyse(request, use_configured_sources=False)
        breaks = upgrade_breaks(project, first, second)
        focus = _focus_on(project, (each.operator for each in breaks or () if each.operator))
    sides = _side_of(first), _side_of(second)
    return Comparison(first, second, sides, compare(*sides, focus), focus, breaks)


def _open_pair(
    store: FileStore, old: str, new: str, request: Request, analyse: Opener
) -> tuple[Analysis, Analysis]:
    """A side that names no base takes the request's, else the other side's, else the usual one."""
    asked = requested_base(store, request.torch, []) if request.torch else None
    versions = {side: _version(store, side) for side in (old, new)}
    _refuse_one_stand_in(old, new, versions[old], versions[new])

    def opened(side: str, default_base: BaseChoice | None) -> Analysis:
        own = replace(request, inputs=(), targets=()) if versions[side] else replace(request, inputs=(side,))
        return analyse(
            replace(own, torch=None),
            default_base=versions[side] or default_base,
            use_configured_sources=False,
        )

    first = opened(old, asked)
    shared = asked or versions[old] or first.own_base
    second = opened(new, shared)
    # Two trees with different pins are still compared on one base: the newer tree's.
    if not shared and second.base_choice != first.base_choice:
        if second.named_base:
            first = opened(old, second.named_base)
        else:
            second = opened(new, first.named_base)
    return first, second


def _side_of(analysis: Analysis) -> Side:
    has_sources = analysis.inputs.has_sources
    is_snapshot = not has_sources and any(each.header.is_snapshot for each in analysis.inputs.registries)
    return Side(
        analysis.dispatcher, is_snapshot=is_snapshot, sources=analysis.loaded if has_sources else None
    )


def _focus_on(analysis: Analysis, also: Iterable[str]) -> Focus:
    """What the inputs define or implement in any build, even where this base would refuse it."""
    plan, base = analysis.loaded.plan, analysis.base
    keys = set(filter(None, map(planning.key_of, plan)))
    backends = filter(base.keys.is_backend, keys)
    wrappers = {key_of(base, key) for key in backends for key_of in (autograd_key_of, autocast_key_of)}
    operators = frozenset(str(name) for name in map(planning.name_of, plan) if name)
    return Focus(operators.union(also), frozenset(filter(None, keys | wrappers)))


def _version(store: FileStore, side: str) -> BaseChoice | None:
    """None if the side is a path."""
    if store.exists(side):
        return None
    if re.match(r"v?\d+\.\d", side) and not side.endswith((".yaml", ".yml")):
        if (choice := choose_base(side, store.folder)).older:
            raise InputError(
                f"a side is one version, and {side} is several", help="`opreg lint` takes a range"
            )
        return choice
    help = f"a side is a snapshot, a registry, a source tree, or a version: {bundled_range()}"
    raise InputError(f"{side!r} is neither an existing path nor a PyTorch version", help=help)


def _refuse_one_stand_in(old: str, new: str, first: BaseChoice | None, second: BaseChoice | None) -> None:
    """`No differences` would be a claim about a version that opreg has not seen."""
    if first and second and first.path == second.path and (old != new or not first.is_exact):
        raise InputError(
            f"{old} and {new} cannot be compared: the bundled {open_base(first).torch} would stand for both",
            help="take a snapshot of each with `opreg snapshot --python PYTHON -o FILE`, and compare those",
        )
