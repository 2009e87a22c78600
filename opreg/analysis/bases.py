"""Finding a base by version or path, and keeping its index in the cache."""

import os
import re
from typing import Literal

from msgspec import Struct

import opreg_registries
from opreg import cache
from opreg.analysis.registry_files import content_identity, read_snapshot
from opreg.diagnostics import InputError, listed
from opreg.dispatcher.base import Base

_VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})(?:\.\d+)?(?:(?:a|b|rc|\.dev|\.post)\d+)*(?:\+[\w.]+)?")
_BUNDLED_FILE = re.compile(r"torch-(\d+)\.(\d+)\.yaml")

Version = tuple[int, int]


class BaseChoice(Struct, frozen=True):
    """Which snapshot serves as the base."""

    path: str
    layers: Literal["all", "first"] = "all"
    is_exact: bool = True
    """The user asked for this very version, and not for none or for one nearby."""
    is_bundled: bool = False
    notice: str | None = None


def bundled_versions() -> list[str]:
    """Oldest first."""
    return [_spelled(version) for version in _bundled()]


def choose_base(wanted: str | None, relative_to: str = ".") -> BaseChoice:
    """`wanted` is a version, the path of a snapshot, or None for the newest bundled version."""
    bundled = _bundled()
    if wanted is None:
        return BaseChoice(bundled[max(bundled)], is_exact=False, is_bundled=True)
    path = os.path.normpath(os.path.join(relative_to, wanted))
    number = _VERSION.fullmatch(wanted.strip())
    if os.path.isfile(path) or (number is None and os.path.exists(path)):
        return BaseChoice(path)
    choices = f"use {listed(bundled_versions(), 'or')}, or the path of a file from `opreg snapshot`"
    if number is None:
        raise InputError(f"{wanted!r} is neither a PyTorch version nor an existing snapshot", help=choices)
    version = int(number[1]), int(number[2])
    if version < min(bundled):
        raise InputError(
            f"PyTorch {wanted} is too old: opreg knows {_spelled(min(bundled))} and later", help=choices
        )
    nearest = min(
        bundled, key=lambda other: (abs(other[0] - version[0]), _distance(other, version), -other[1])
    )
    notice = (
        f"PyTorch {_spelled(version)} is not bundled, so the nearest, {_spelled(nearest)}, stands in. "
        "For exact answers run `opreg snapshot --python PYTHON -o torch.yaml` and pass `--torch torch.yaml`."
    )
    is_exact = nearest == version
    return BaseChoice(
        bundled[nearest], is_exact=is_exact, is_bundled=True, notice=None if is_exact else notice
    )


def base_identity(choice: BaseChoice) -> tuple[str, str]:
    return content_identity(choice.path), choice.layers


def open_base(choice: BaseChoice) -> Base:
    key = ("base", base_identity(choice))
    base = cache.fetch(key, Base)
    if base is None:
        from opreg.readers.snapshot.layers import first_layer_base, whole_base

        build = whole_base if choice.layers == "all" else first_layer_base
        base = build(*read_snapshot(choice.path))
        cache.store(key, base)
    return base


def _bundled() -> dict[Version, str]:
    folder = opreg_registries.__path__[0]
    matches = filter(None, map(_BUNDLED_FILE.fullmatch, os.listdir(folder)))
    return dict(sorted(((int(match[1]), int(match[2])), os.path.join(folder, match[0])) for match in matches))


def _distance(bundled: Version, wanted: Version) -> int:
    return abs(bundled[1] - wanted[1]) if bundled[0] == wanted[0] else 0


def _spelled(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
