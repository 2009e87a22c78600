"""Runs the experiments and imports that PyTorch may refuse."""

from __future__ import annotations

import importlib
from typing import Any, Callable  # noqa: UP035

NAMESPACE = "opreg_probe"
"""Where the experiments register."""


class ProbeError(Exception):
    pass


def attempt(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except RuntimeError:
        return None


def succeeds(action: Callable[[], Any]) -> bool:
    try:
        action()
    except (RuntimeError, ValueError):
        return False
    return True


def load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise ProbeError(f"`import {module}` failed: {type(error).__name__}: {error}") from None
