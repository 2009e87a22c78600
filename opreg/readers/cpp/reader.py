"""Reads one file: picks the declarations that can register, and runs them."""

import re
from collections import ChainMap
from collections.abc import Mapping

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.model.declarations import NotRead, Reading
from opreg.readers.cpp import includes
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.interpreter import Interpreter
from opreg.readers.cpp.lookup import LookupContext, SymbolTable, outline_of
from opreg.readers.cpp.outline import FileOutline, Item
from opreg.readers.cpp.prelude import KNOWN_MACROS
from opreg.readers.cpp.scanning import ScannedFile
from opreg.readers.cpp.tokens import NotUnderstoodError, OverLimitError
from opreg.readers.cpp.translation_unit import LIBRARY_WORD, Budget, TranslationUnit
from opreg.source.text import UnreadableFileError

MAX_DECLARATION = 2 << 20
"""Characters in one block or function that registers."""

_JINJA = re.compile(r"\{%[-+]?\s*(?:if|for|set|macro|include|import|from|block|extends)\b")
_BLOCK_NAMESPACE = re.compile(r"TORCH_LIBRARY(?:_FRAGMENT|_IMPL)?\s*\(\s*(\w+)\s*[,)]")
_MACRO_CALL = re.compile(r"(?:^|\))\s*+([A-Z_][A-Z0-9_]{2,})\s*+\(")
_REGISTERS = re.compile(r"\.\s*(?:impl|def)\s*\(")


def read_file(path: str, provider: Provider, defines: Mapping[str, str | None]) -> Reading:
    try:
        file = includes.load(provider, path)
    except UnreadableFileError as error:
        return Reading(not_read=(NotRead(location=Location(path), reason=error.message, help=error.help),))
    collector = Collector()
    leads: list[str] = []
    try:
        if _JINJA.search(file.code):
            collector.not_read.update(dict.fromkeys(_template_blocks(file)))
        else:
            unit = TranslationUnit(file, provider, defines, Budget())
            leads = sorted(unit.library_macros.intersection(file.macro_names))
            _read_items(unit, collector)
    except (OverLimitError, RecursionError) as error:
        reason = str(error) if isinstance(error, OverLimitError) else "its code is nested too deep"
        collector.not_read[
            NotRead(location=Location(path), reason=f"the file is not fully read: {reason}")
        ] = None
    return Reading(
        declarations=tuple(collector.declarations),
        not_read=tuple(collector.not_read),
        comments=tuple(file.comments()),
        leads=tuple(leads),
    )


def _template_blocks(file: ScannedFile) -> list[NotRead]:
    reason = "this is a Jinja template, and only the code that it generates can be read"
    blocks = (
        _BLOCK_NAMESPACE.match(file.code, word.start()) or word for word in LIBRARY_WORD.finditer(file.code)
    )
    return [
        NotRead(
            location=file.location(*block.span()),
            reason=reason,
            namespace=block[1] if block.groups() else None,
        )
        for block in blocks
    ] or [NotRead(location=Location(file.path), reason=reason)]


def _read_items(unit: TranslationUnit, collector: Collector) -> None:
    file = unit.main.file
    outline, symbols = outline_of(unit, file), SymbolTable(unit)
    frame = Frame(LookupContext(symbols, (), ()), file.path, ChainMap())
    flow = Interpreter(collector).flow
    for item in outline.items:
        try:
            if _may_register(item, outline, frame):
                if item.end - item.start > MAX_DECLARATION:
                    raise NotUnderstoodError(
                        f"this declaration is longer than {MAX_DECLARATION:,} characters"
                    )
                context = LookupContext(symbols, symbols.scope(item.scope), ())
                flow.run_whole(
                    unit.tokens(unit.main, item.start, item.end),
                    replace(frame, context=context, exits=[], skips=[]),
                )
        except NotUnderstoodError as error:
            location = file.location(item.start, item.head_end)
            collector.not_read[NotRead(location=location, reason=str(error), help=error.help)] = None


def _may_register(item: Item, outline: FileOutline, frame: Frame) -> bool:
    unit = frame.unit
    code = outline.code[item.start : item.end]
    if LIBRARY_WORD.search(code):
        return True
    for macro in _MACRO_CALL.findall(outline.head(item)):
        if macro not in unit.history and macro not in KNOWN_MACROS:
            unit.borrow(macro)
            if macro not in unit.history and _REGISTERS.search(code):
                return True
    words = (*unit.library_macros, *frame.variables)
    return any(word in code and re.search(rf"\b{re.escape(word)}\b", code) for word in words)
