"""Finding a base by version or path, and opening it."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.registry_files import content_identity, read_snapshot
from opreg.diagnostics import InputError
from opreg.dispatcher.base import Base, Release, release_of, spelled
from opreg.readers.snapshot import bundle

_VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})(?:\.\d+)?(?:(?:a|b|rc|\.dev|\.post)\d+)*(?:\+[\w.]+)?")


class BaseChoice(Struct, frozen=True):
    """Which snapshot or bundled release serves as the base."""

    path: str
    """For a bundled release, its version."""
    layers: Literal["all", "first"] = "all"
    is_exact: bool = True
    """The user asked for this very version, and not for none or for one nearby."""
    is_bundled: bool = False
    notice: str | None = None
    origin: str = ""
    """Where the choice came from, in words that follow the version."""
    older: tuple["BaseChoice", ...] = ()
    """If several releases were named, this is the newest, and these are the others, oldest first."""


def bundled_versions() -> list[str]:
    """Oldest first."""
    return [spelled(release) for release in bundle.releases()]


def spelled_releases(versions: Sequence[str]) -> str:
    """Bundled versions, oldest first, as `--torch` takes them: `2.4,2.8..2.12`."""
    positions = {version: position for position, version in enumerate(bundled_versions())}
    runs = groupby(enumerate(versions), lambda each: positions[each[1]] - each[0])
    ends = ([version for _, version in run] for _, run in runs)
    return ",".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ",".join(run) for run in ends)


def bundled_range() -> str:
    return f"{bundled_versions()[0]} to {bundled_versions()[-1]}"


def choose_base(wanted: str | None, relative_to: str = ".") -> BaseChoice:
    """`wanted` is a version, several as in `2.8..2.12,2.16`, a snapshot's path, or None for the newest."""
    if wanted is None:
        return BaseChoice(bundled_versions()[-1], is_exact=False, is_bundled=True, origin="newest")
    path = os.path.normpath(os.path.join(relative_to, wanted))
    if os.path.isfile(path) or (not _VERSION.fullmatch(wanted.strip()) and os.path.exists(path)):
        return BaseChoice(path)
    if re.match(r"\s*(\.\.)?v?\d+\.\d", wanted) and re.search(r"\.\.|,", wanted):
        return _several(wanted)
    return _one(wanted)


def _several(wanted: str) -> BaseChoice:
    chosen: dict[str, BaseChoice] = {}
    versions = bundled_versions()
    for part in filter(str.strip, wanted.split(",")):
        start, dots, end = (each.strip() for each in part.partition(".."))
        first = _one(start or versions[0])
        last = _one(end or versions[-1]) if dots else first
        if release_of(first.path) > release_of(last.path):
            raise InputError(f"the range {part.strip()} runs backwards", help=f"write {end}..{start}")
        between = versions[versions.index(first.path) + 1 : versions.index(last.path)]
        for each in (first, *map(_one, between), last):
            # A release that stands in for another may have been named in its own right too.
            known = chosen.get(each.path, each)
            chosen[each.path] = replace(
                each, is_exact=each.is_exact or known.is_exact, notice=each.notice or known.notice
            )
    *older, newest = (chosen[each] for each in versions if each in chosen)
    return replace(newest, older=tuple(older))


def _one(wanted: str) -> BaseChoice:
    number = _VERSION.fullmatch(wanted.strip())
    choices = f"use a version from {bundled_range()}, or the path of a file from `opreg snapshot`"
    if number is None:
        raise InputError(f"{wanted!r} is neither a PyTorch version nor an existing snapshot", help=choices)
    release = int(number[1]), int(number[2])
    if release < bundle.releases()[0]:
        raise InputError(
            f"PyTorch {wanted} is too old: opreg knows {bundled_versions()[0]} and later", help=choices
        )
    return nearest_base(release)


def nearest_base(release: Release) -> BaseChoice:
    nearest = bundle.nearest(release)
    notice = (
        f"PyTorch {spelled(release)} is not bundled, so the nearest, {spelled(nearest)}, stands in. "
        "For exact answers run `opreg snapshot --python PYTHON -o torch.yaml` and pass `--torch torch.yaml`."
    )
    is_exact = nearest == release
    return BaseChoice(
        spelled(nearest), is_exact=is_exact, is_bundled=True, notice=None if is_exact else notice
    )


def base_identity(choice: BaseChoice) -> tuple[str, str]:
    if choice.is_bundled:
        return bundle.identity(), choice.path
    return content_identity(choice.path), choice.layers


def open_base(choice: BaseChoice) -> Base:
    if choice.is_bundled:
        return bundle.open_release(release_of(choice.path))
    key = ("base", base_identity(choice))
    base = cache.fetch(key, Base)
    if base is None:
        from opreg.readers.snapshot.layers import first_layer_base, whole_base

        build = whole_base if choice.layers == "all" else first_layer_base
        base = build(*read_snapshot(choice.path))
        cache.store(key, base)
    return base
