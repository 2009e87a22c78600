"""The two sides of a diff, each a version or a path, and the base of each."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from opreg.analysis.bases import BaseChoice, bundled_versions, choose_base
from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.diagnostics import InputError, listed
from opreg.query.coverage.backend import autocast_key_of, autograd_key_of
from opreg.query.diff.records import Focus
from opreg.query.diff.side import Side
from opreg.source.store import FileStore

Opener = Callable[..., Analysis]
"""Takes a request and the keywords of `Analysis`."""


def open_pair(
    store: FileStore, old: str, new: str, request: Request, analyse: Opener
) -> tuple[Analysis, Analysis]:
    """A side that names no base takes the request's, else the other side's, else the usual one."""
    asked = choose_base(request.torch, store.folder) if request.torch else None

    def opened(side: str, default_base: BaseChoice | None) -> Analysis:
        return analyse(
            _request_for(store, side, request), default_base=default_base, use_configured_sources=False
        )

    first = opened(old, asked)
    second = opened(new, asked or first.own_base)
    if second.own_base and not (asked or first.own_base):
        first = opened(old, second.own_base)
    return first, second


def side_of(analysis: Analysis) -> Side:
    has_sources = analysis.inputs.has_sources
    is_snapshot = not has_sources and any(each.header.is_snapshot for each in analysis.inputs.registries)
    return Side(
        analysis.dispatcher, is_snapshot=is_snapshot, sources=analysis.loaded if has_sources else None
    )


def focus_on(analysis: Analysis) -> Focus:
    """What the inputs define or implement in any build, even where this base would refuse it."""
    steps, base = analysis.loaded.plan, analysis.base
    keys = {step.key for step in steps if step.key}
    backends = filter(base.keys.is_backend, keys)
    wrappers = {key_of(base, key) for key in backends for key_of in (autograd_key_of, autocast_key_of)}
    operators = frozenset(step.operator for step in steps if step.operator)
    return Focus(operators, frozenset(filter(None, keys | wrappers)))


def _request_for(store: FileStore, side: str, request: Request) -> Request:
    if store.exists(side):
        return replace(request, inputs=(side,), torch=None)
    if re.match(r"v?\d+\.\d", side) and not side.endswith((".yaml", ".yml")):
        return replace(request, inputs=(), torch=side, target=None)
    help = f"a side is a snapshot, a registry, a source tree, or {listed(bundled_versions(), 'or')}"
    raise InputError(f"{side!r} is neither an existing path nor a PyTorch version", help=help)
