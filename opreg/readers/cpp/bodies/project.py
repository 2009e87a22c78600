"""Finds the bodies of functions that a translation unit only declares."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial

from opreg.index.provider import Provider
from opreg.readers.cpp import includes
from opreg.readers.cpp.bodies.definitions import Function, Site, Unit
from opreg.readers.cpp.bodies.syntax.brackets import Run
from opreg.readers.cpp.bodies.syntax.nodes import Name, Type
from opreg.readers.cpp.outline import outline_of
from opreg.readers.cpp.scanning import ScannedFile
from opreg.readers.cpp.tokens import OverLimitError
from opreg.readers.cpp.translation_unit import Budget, TranslationUnit

MAX_MENTIONS = 200
"""A function whose name is in more files than this is not searched for."""


class Project:
    """Serves the reading of one body, which has a budget of its own in each translation unit."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._units: dict[str, Unit | None] = {}
        self._definitions: dict[Function, list[Function]] = {}

    def unit(self, path: str) -> Unit | None:
        if path not in self._units:
            self._units[path] = unit = self._provider.memo(("c++ unit", path), partial(self._load, path))
            if unit:
                unit.translation.budget = Budget()
        return self._units[path]

    def _load(self, path: str) -> Unit | None:
        file = includes.load_if_readable(self._provider, path)
        try:
            return Unit(TranslationUnit(file, self._provider, {}, (), Budget())) if file else None
        except OverLimitError:
            return None

    def with_bodies(self, functions: Sequence[Function]) -> list[Function]:
        """A declaration gives way to its definition. One that has none in the project stays."""
        defined = [each for each in functions if each.has_body]
        found = list(defined)
        for declared in functions:
            if not any(len(each.parameters) == len(declared.parameters) for each in defined):
                if declared not in self._definitions:
                    self._definitions[declared] = self._defining(declared) or [declared]
                found += self._definitions[declared]
        found = list({(each.inclusion.file.path, each.item.start): each for each in found}.values())
        return [each for each in found if each.has_body] or found

    def assigned_to(self, name: str) -> Iterator[tuple[Name, Site]]:
        """The names, with or without `&`, that some file assigns to a global variable."""
        assignment = re.compile(rf"\b{name}\s*+=\s*+&?([\w:\s]++);")
        for file in self._mentioning(name):
            for match in assignment.finditer(file.code):
                if unit := self.unit(file.path):
                    main = unit.translation.main
                    node = unit.code.expression(Run(unit.code.tokens(main, *match.span(1))).whole())
                    items = (
                        each for each in outline_of(main.file).items if each.start <= match.start() < each.end
                    )
                    if isinstance(node, Name) and (item := next(items, None)):
                        yield node, Site(unit, unit.symbols.scope(item.scope))

    def _mentioning(self, name: str) -> Iterator[ScannedFile]:
        paths = self._provider.containing(name, "c++")
        files = (includes.load_if_readable(self._provider, path) for path in paths)
        return filter(None, files if len(paths) <= MAX_MENTIONS else ())

    def _defining(self, declared: Function) -> list[Function]:
        rivals = [
            each
            for each in self._definitions_of(declared.name.parts[-1])
            if each.site.scope == declared.site.scope and len(each.parameters) == len(declared.parameters)
        ]
        likeness = {each: _likeness(each, declared) for each in rivals}
        alike = [each for each in rivals if likeness[each] == max(likeness.values())]
        return _nearest(alike, declared.site.unit.path)

    def _definitions_of(self, name: str) -> list[Function]:
        units = (self.unit(file.path) for file in self._mentioning(name) if _may_define(file, name))
        return [
            each
            for unit in units
            if unit
            for each in unit.functions(name)
            if each.has_body
            and each.inclusion is unit.translation.main
            and (each.template or "static" not in each.specifiers)
        ]


def _may_define(file: ScannedFile, name: str) -> bool:
    entries = outline_of(file).names.get(name, ())
    return any(kind == "function" and item.has_braces for kind, item in entries)


def _likeness(defined: Function, declared: Function) -> int:
    """A point for each parameter of the same type, and another if both or neither are the stable ABI's."""

    def outer(type: Type) -> tuple[object, ...]:
        return type.word, type.pointers, type.reference, type.const

    def is_stable(type: Type) -> bool:
        return type.name is not None and "stable" in type.name.parts

    pairs = ((a.type, b.type) for a, b in zip(defined.parameters, declared.parameters, strict=True))
    return sum(1 + (is_stable(a) == is_stable(b)) for a, b in pairs if outer(a) == outer(b))


def _nearest(functions: list[Function], path: str) -> list[Function]:
    """Libraries for different devices define the same names, each in its own folder.

    Within a folder, the file with the most similar name comes first, so that a chain leads there.
    """

    def nearness(function: Function) -> int:
        pair = [posixpath.dirname(each).split("/") for each in (path, function.site.unit.path)]
        return len(posixpath.commonprefix(pair))

    nearest = [each for each in functions if nearness(each) == max(map(nearness, functions))]
    return sorted(nearest, key=lambda each: -len(posixpath.commonprefix([path, each.site.unit.path])))
