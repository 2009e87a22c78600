"""A project's files, found by how their paths end."""

from collections import defaultdict
from functools import cached_property


class PathIndex:
    def __init__(self, paths: list[tuple[str, str]]) -> None:
        """Each as results spell it, and absolute."""
        self._paths = paths
        self._ending: dict[str, tuple[str, ...]] = {}

    def ending_in(self, suffix: str) -> tuple[str, ...]:
        """The files whose last path components are `suffix`, such as `utils/ops.h`, sorted."""
        if suffix not in self._ending:
            candidates, ending = self._by_tail.get(tuple(suffix.split("/")[-2:]), ()), f"/{suffix}"
            self._ending[suffix] = tuple(sorted(path for path, whole in candidates if whole.endswith(ending)))
        return self._ending[suffix]

    @cached_property
    def module_names(self) -> frozenset[str]:
        """Every name that a file or a folder could be imported by."""
        return frozenset(part for _, whole in self._paths for part in whole.removesuffix(".py").split("/"))

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[tuple[str, str]]]:
        """By name, and by folder and name, as thousands of files can be called `__init__.py`."""
        by_tail: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
        for each in self._paths:
            folder, name = each[1].rsplit("/", 2)[-2:]
            by_tail[(name,)].append(each)
            by_tail[folder, name].append(each)
        return by_tail
