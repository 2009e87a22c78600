"""Compares two versions of a Python file by meaning, so that an edit spares what it did not touch."""

import ast
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property

from opreg.diagnostics import Location
from opreg.index.python.module import PythonModule, nodes_on
from opreg.index.python.nodes import Positioned, first_line, last_line

_Point = tuple[int, int]


class PythonEdit:
    """The old and the new version of a module. Ask `keeps` first, and then move locations with `moved`."""

    def __init__(self, old: PythonModule, new: PythonModule) -> None:
        self._old, self._new = old, new
        self._compared: dict[tuple[int, int], bool] = {}
        self._points: dict[_Point, _Point] = {}
        self._ordered: list[_Point] = []

    def keeps(self, names: Collection[str]) -> bool:
        """Whether these names mean what they did. If so, `moved` knows the code behind them."""
        olds, news = [self._old.symbol(name) for name in names], [self._new.symbol(name) for name in names]
        for old, new in zip(olds, news, strict=True):
            if (old.imports, old.is_rebound, old.grows) != (new.imports, new.is_rebound, new.grows):
                return False
        before, after = (sorted({i for symbol in side for i in symbol.statements}) for side in (olds, news))
        return (
            self._old.search_path == self._new.search_path
            and ("*" in self._old.imports) == ("*" in self._new.imports)
            and self._with_other_imports.isdisjoint(before)
            and len(before) == len(after)
            and all(map(self._are_alike, before, after))
        )

    @property
    def moves_anything(self) -> bool:
        """Whether any statement that `keeps` has compared now stands elsewhere."""
        return list(self._points) != list(self._points.values())

    def moved(self, location: Location) -> Location:
        end = self._moved((location.end_line, location.end_column)) if location.end_line else (0, 0)
        return Location(location.path, *self._moved((location.line, location.column)), *end)

    @cached_property
    def _with_other_imports(self) -> set[int]:
        """The old statements that name what is now imported otherwise, such as a decorator.

        Readers judge some names by the imports alone, without asking for their symbols.
        """
        old, new = self._old.imports, self._new.imports
        names = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)} - {"*"}
        lines = self._old.lines_with(names)
        return {
            index
            for index in self._old.statements_on(lines)
            for node in nodes_on(lines, [self._old.statements[index]])
            if isinstance(node, ast.Name) and node.id in names
        }

    def _are_alike(self, old_index: int, new_index: int) -> bool:
        if (old_index, new_index) not in self._compared:
            old, new = self._old.statements[old_index], self._new.statements[new_index]
            is_whole = not (self._old.broken or self._new.broken)
            if are_alike := is_whole and _written(self._old, old) == _written(self._new, new):
                self._points[first_line(old), 1] = first_line(new), 1
            elif are_alike := ast.dump(old) == ast.dump(new):
                self._points.update(zip(_points(self._old, old), _points(self._new, new), strict=True))
            self._compared[old_index, new_index] = are_alike
        return self._compared[old_index, new_index]

    def _moved(self, point: _Point) -> _Point:
        """A point inside a token, such as a string, keeps its distance from the one before it."""
        if len(self._ordered) != len(self._points):
            self._ordered = sorted(self._points)
        before = self._ordered[max(bisect_right(self._ordered, point) - 1, 0)]
        line, column = self._points[before]
        if point[0] == before[0]:
            return line, column + point[1] - before[1]
        return line + point[0] - before[0], point[1]


def _written(module: PythonModule, statement: ast.stmt) -> tuple[int, str]:
    """Where it starts in its first line, and all of its lines."""
    start, end = (
        module.line_index.offset(each) for each in (first_line(statement), last_line(statement) + 1)
    )
    return statement.col_offset, module.text[start:end]


def _points(module: PythonModule, statement: ast.stmt) -> Iterator[_Point]:
    for node in ast.walk(statement):
        if isinstance(node, Positioned):
            location = module.location(node)
            yield location.line, location.column
            yield location.end_line, location.end_column
