"""Reads one file: picks the declarations that can register, and runs them."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.model.declarations import LibraryDecl, NotRead, Reading
from opreg.model.exports import Export, ReadFile
from opreg.readers.cpp import includes, templates
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.control import Flow
from opreg.readers.cpp.frames import Frame, LibraryObject
from opreg.readers.cpp.interpreter import Interpreter
from opreg.readers.cpp.lookup import LookupContext, SymbolTable
from opreg.readers.cpp.outline import FileOutline, OutlineEntry, outline_of
from opreg.readers.cpp.prelude import KNOWN_MACROS
from opreg.readers.cpp.reach import Reach, reach_of
from opreg.readers.cpp.scanning import ScannedFile
from opreg.readers.cpp.tokens import NotUnderstoodError, OverLimitError
from opreg.readers.cpp.translation_unit import LIBRARY_WORD, Budget, Inclusion, TranslationUnit
from opreg.schema import local_name
from opreg.source.kinds import kind_of

MAX_DECLARATION = 2 << 20
"""Characters in one block or function that registers."""

# These only choose the declarations that are tokenized.
_MACRO_CALL = re.compile(r"(?:^|\))\s*+([A-Z_][A-Z0-9_]{2,})\s*+\(")
_REGISTERS = re.compile(r"\.\s*(?:impl|def)\s*\(")


def read_file(
    path: str, provider: Provider, defines: Mapping[str, str | None], include_paths: tuple[str, ...]
) -> ReadFile:
    file = includes.load(provider, path)
    collector = Collector()
    macros: list[str] = []
    try:
        unit = TranslationUnit(file, provider, defines, include_paths, Budget())
        macros = sorted(unit.library_macros.intersection(file.macro_names))
        _read_items(unit, collector)
    except (OverLimitError, RecursionError) as error:
        reason = str(error) if isinstance(error, OverLimitError) else "its code is nested too deep"
        namespace = _only_namespace(file, collector)
        collector.not_read[NotRead(Location(path), f"the file is not fully read: {reason}", namespace)] = None
    if file.is_template:
        collector.declarations, collector.not_read = [], dict.fromkeys(_as_template(file, collector))
    reading = Reading(
        declarations=tuple(collector.declarations),
        not_read=tuple(collector.not_read),
        comments=tuple(file.comments()),
    )
    if_uncalled = tuple(_if_uncalled(collector))
    return ReadFile(reading, tuple(map(Export, macros)), tuple(sorted(collector.called)), if_uncalled)


def _if_uncalled(collector: Collector) -> Iterator[tuple[str, Reading]]:
    """A function without a caller may only pass its library on, to statements that were read anyway."""
    read = {each.origin.location for each in collector.declarations}
    for name, places in collector.if_uncalled.items():
        if unread := tuple(each for each in places if each.location not in read):
            yield name, Reading(not_read=unread)


def _only_namespace(file: ScannedFile, collector: Collector) -> str | None:
    """That of the libraries which were read, if the file names no other."""
    libraries = [each for each in collector.declarations if isinstance(each, LibraryDecl)]
    namespaces = {each.namespace for each in libraries}
    mentions = len(LIBRARY_WORD.findall(file.code))
    is_all = len(namespaces) == 1 and mentions <= len({each.origin.location.line for each in libraries})
    return namespaces.pop() if is_all else None


def _as_template(file: ScannedFile, collector: Collector) -> Iterator[NotRead]:
    """Nothing in a template is certain, since the build decides whether and how often it is generated."""
    reason = "this is a Jinja template, and only the code that it generates can be read"
    # Where the arms of a Jinja `if` each close a brace, a block seems to end before its last statements.
    is_balanced = file.code.count("{") == file.code.count("}")
    places = collector.as_not_read(reason)
    for found in () if is_balanced else collector.declarations:
        if isinstance(found, LibraryDecl):
            places.append(reach_of(found).not_read(found.origin.location, reason))
    for unread in sorted(places, key=lambda unread: unread.location):
        if unread.namespace and templates.VALUE in unread.namespace:
            name = local_name(unread.operator) if unread.operator else unread.pattern
            unread = replace(unread, namespace=None, operator=None, pattern=name)
        yield unread


def _read_items(unit: TranslationUnit, collector: Collector) -> None:
    frame = Frame(LookupContext(SymbolTable(unit), (), ()), unit.main.file.path, ChainMap())
    flow = Interpreter(collector).flow
    passed_over = []
    for inclusion in _own_code(unit):
        outline = outline_of(inclusion.file)
        for item in outline.items:
            with _reporting(item, inclusion, collector):
                if _may_register(item, outline, frame):
                    _run(item, inclusion, flow, frame)
                else:
                    passed_over.append((item, inclusion))
    # A function may use a global library that a later one creates.
    libraries = [name for name in frame.variables if isinstance(frame.value(name), LibraryObject)]
    for item, inclusion in passed_over if libraries else ():
        if _mentions(inclusion.file.code[item.start : item.end], libraries):
            with _reporting(item, inclusion, collector):
                _run(item, inclusion, flow, frame)
    for location in unit.unread_macro_lists():
        collector.not_read[
            Reach().not_read(location, "this file, which a registering macro is defined for, was not found")
        ] = None


def _own_code(unit: TranslationUnit) -> list[Inclusion]:
    """The file, and what it includes that is never read on its own, such as a `.def` of macro calls."""
    others = (each for path, each in unit.inclusions.items() if kind_of(path) != "c++")
    return [unit.main, *(inclusion for each in others for inclusion in each if inclusion is not unit.main)]


@contextmanager
def _reporting(item: OutlineEntry, inclusion: Inclusion, collector: Collector) -> Iterator[None]:
    try:
        yield
    except NotUnderstoodError as error:
        location = inclusion.segments[0].included_at or inclusion.file.location(item.start, item.head_end)
        collector.not_read[Reach().not_read(location, str(error), error.help)] = None


def _run(item: OutlineEntry, inclusion: Inclusion, flow: Flow, frame: Frame) -> None:
    if item.end - item.start > MAX_DECLARATION:
        raise NotUnderstoodError(f"this declaration is longer than {MAX_DECLARATION:,} characters")
    context = replace(frame.context, scope=frame.context.symbols.scope(item.scope))
    tokens = frame.unit.tokens(inclusion, item.start, item.end)
    flow.run_whole(tokens, replace(frame, context=context, exits=[], skips=[]))


def _may_register(item: OutlineEntry, outline: FileOutline, frame: Frame) -> bool:
    unit = frame.unit
    code = outline.code[item.start : item.end]
    if LIBRARY_WORD.search(code):
        return True
    for macro in _MACRO_CALL.findall(outline.head(item)):
        if macro not in unit.history and macro not in KNOWN_MACROS:
            unit.borrow(macro)
            if macro not in unit.history and _REGISTERS.search(code):
                return True
    return _mentions(code, (*unit.library_macros, *frame.variables))


def _mentions(code: str, words: Iterable[str]) -> bool:
    return any(word in code and re.search(rf"\b{re.escape(word)}\b", code) for word in words)
