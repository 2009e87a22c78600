"""Finding a base by version or path, and opening it."""

import os
import re
from typing import Literal

from msgspec import Struct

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


def bundled_versions() -> list[str]:
    """Oldest first."""
    return [spelled(release) for release in bundle.releases()]


def bundled_range() -> str:
    return f"{bundled_versions()[0]} to {bundled_versions()[-1]}"


def choose_base(wanted: str | None, relative_to: str = ".") -> BaseChoice:
    """`wanted` is a version, the path of a snapshot, or None for the newest bundled version."""
    if wanted is None:
        return BaseChoice(bundled_versions()[-1], is_exact=False, is_bundled=True, origin="newest")
    path = os.path.normpath(os.path.join(relative_to, wanted))
    number = _VERSION.fullmatch(wanted.strip())
    if os.path.isfile(path) or (number is None and os.path.exists(path)):
        return BaseChoice(path)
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
