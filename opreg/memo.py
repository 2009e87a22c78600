"""Results that stay in memory for as long as they are likely to be asked for again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

RARE_COLLECTION = 1_500_000, 50, 100
"""Thresholds for `gc`. Syntax trees are many objects with few cycles, so collecting mostly rescans them."""


class Memo:
    """Keeps the most recently used values of each kind. A key holds all that its value depends on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kinds: dict[str, dict[Hashable, Any]] = {}

    def get(self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        values = self._kinds.setdefault(kind, {})
        value: T = values.pop(key) if key in values else compute()
        self.put(kind, key, value)
        return value

    def put(self, kind: str, key: Hashable, value: object) -> None:
        values = self._kinds.setdefault(kind, {})
        values[key] = value
        if len(values) > self._size:
            del values[next(iter(values))]
