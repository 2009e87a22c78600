"""Answers from an index of the operators, at once."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct

from opreg.analysis.bases import open_base
from opreg.diagnostics import Location
from opreg.dispatcher.base import Base
from opreg.editor import cursor
from opreg.editor.bound_names import BoundNames
from opreg.editor.buffers import Texts
from opreg.editor.records import OperatorIndex
from opreg.places.builtin import with_builtins
from opreg.places.python_modules import Modules, with_python_functions
from opreg.places.records import DefPlace, OperatorPlaces
from opreg.schema import OperatorName, SchemaError, local_name, namespace_of
from opreg.schema.parser import Span, spans_in
from opreg.source.kinds import kind_of
from opreg.source.lines import LineIndex, overlap

_MOST_SYMBOLS = 500
_REST_OF_WORD = re.compile(r"\w*")


class Completion(Struct, frozen=True):
    word: str
    is_namespace: bool = False
    schema: str | None = None


class Signature(Struct, frozen=True):
    schema: str
    arguments: list[Span]
    active: int | None
    """The argument that is being typed, if this overload has it."""
    needs_keyword: bool = False
    """It takes no call without another keyword argument, as an `out` overload does."""


class Navigator:
    """A position is a location without an end."""

    def __init__(self, index: OperatorIndex, base: Base | None = None) -> None:
        self._index, self._known_base = index, base

    def on(self, index: OperatorIndex) -> "Navigator":
        """A bundled base stays open. A snapshot may have changed."""
        is_same = index.base and index.base.is_bundled and index.base == self._index.base
        return Navigator(index, self._known_base if is_same else None)

    def operators_at(
        self, at: Location, texts: Texts, is_indexed: Callable[[str], bool]
    ) -> list[OperatorPlaces]:
        """The index's places hold only in the files that have not changed since it was made."""
        names = self._mentioned(at, texts) if is_indexed(at.path) else []
        if not names and kind_of(at.path) == "python":
            text, offset = _offset_of(at, texts)
            rest = _REST_OF_WORD.match(text, offset)
            names = _named(cursor.after_torch_ops(text, rest.end() if rest else offset))
            if not names and (word := _word_at(at, texts)):
                span = Location(at.path, at.line, word.start() + 1, at.line, word.end() + 1)
                names = [
                    e if "." in e else f"{e}.default"
                    for e in self._bound_names.operators_of(span, texts, is_indexed)
                ]
        modules = Modules(texts.store, texts.exists, texts.text)
        return [with_python_functions(each, modules) for each in self._places(names)]

    def has_mentions_in(self, path: str) -> bool:
        return path in self._index.mentions

    def completions(self, at: Location, texts: Texts) -> list[Completion]:
        parts = cursor.after_torch_ops(*_offset_of(at, texts)) if kind_of(at.path) == "python" else None
        match parts:
            case [_]:
                namespaces = map(namespace_of, (*self._packets, *self._builtin_names))
                return [Completion(each, is_namespace=True) for each in dict.fromkeys(namespaces)]
            case [namespace, _]:
                names = (
                    each
                    for each in (*self._packets, *self._builtin_names)
                    if each.startswith(f"{namespace}::")
                )
                packets = dict.fromkeys(each.partition(".")[0] for each in names)
                return [Completion(local_name(each), schema=self._own_schema(each)) for each in packets]
            case [namespace, name, _]:
                return [
                    Completion(
                        OperatorName.split(each.name).overload or "default", schema=each.defs[0].schema
                    )
                    for each in self._places([f"{namespace}::{name}"])
                    if each.defs
                ]
        return []

    def signatures(self, at: Location, texts: Texts, *, is_indexed: bool) -> list[Signature]:
        """Of the innermost call of an operator. The overload that is most likely meant comes first."""
        if kind_of(at.path) != "python":
            return []
        text, offset = _offset_of(at, texts)
        for call in cursor.open_calls(text, offset):
            callee = LineIndex(at.path, text).location(call.callee_end - 1, call.callee_end)
            names = _named(cursor.after_torch_ops(text, call.callee_end))
            # An alias that is imported. Its use ends at the parenthesis, and a statement does not.
            mentions = self._index.mentions.get(at.path, []) if is_indexed else []
            end = callee.end_line, callee.end_column
            names += (
                e.operator
                for e in mentions
                if (e.location.end_line, e.location.end_column) == end and not e.word
            )
            if schemas := dict.fromkeys(each.schema for op in self._places(names) for each in op.defs):
                found = (_signature(each, call) for each in schemas)
                return sorted(found, key=lambda each: (each.active is None, each.needs_keyword))
        return []

    def symbols(self, query: str) -> list[tuple[str, DefPlace]]:
        """The inputs' defs whose names have the query's letters in order. Closer matches come first."""
        wanted = query.lower().removeprefix("torch.ops.").replace("::", ".")

        def matches(name: str) -> bool:
            letters = iter(name)
            return all(each in letters for each in wanted)

        spelled = {name: name.lower().replace("::", ".") for name in self._index.operators}
        names = sorted(
            (n for n in spelled if matches(spelled[n])), key=lambda n: (wanted not in spelled[n], len(n), n)
        )
        return [(name, each) for name in names for each in self._index.operators[name].defs][:_MOST_SYMBOLS]

    def _mentioned(self, at: Location, texts: Texts) -> list[str]:
        """By the innermost mention."""
        point = Location(at.path, at.line, at.column, at.line, at.column + 1)
        word = match[0] if (match := _word_at(at, texts)) else ""
        around = [
            each
            for each in self._index.mentions.get(at.path, ())
            if each.word in (None, word) and overlap(each.location, point)
        ]
        start = max(((each.location.line, each.location.column) for each in around), default=None)
        return [each.operator for each in around if (each.location.line, each.location.column) == start]

    def _places(self, names: Iterable[str]) -> list[OperatorPlaces]:
        """A name without an overload means all."""
        full: list[str] = []
        for name in names:
            if "." in name:
                full.append(name.removesuffix(".default"))
            else:
                full += [*self._packets.get(name, ()), *(self._base.overloads(name) if self._base else ())]
        own = (self._index.operators.get(each) or OperatorPlaces(each) for each in dict.fromkeys(full))
        found = (with_builtins(each, self._base) if self._base else each for each in own)
        return [each for each in found if each.defs or each.kernels]

    def _own_schema(self, packet: str) -> str | None:
        """PyTorch's are left out, as there are thousands."""
        defs = (each for name in self._packets.get(packet, ()) for each in self._index.operators[name].defs)
        return next((each.schema for each in defs), None)

    @property
    def _base(self) -> Base | None:
        if self._known_base is None and self._index.base:
            self._known_base = open_base(self._index.base)
        return self._known_base

    @property
    def _builtin_names(self) -> Iterable[str]:
        return self._base.contents.operators if self._base else ()

    @cached_property
    def _bound_names(self) -> BoundNames:
        return BoundNames(self._index.operators.values())

    @cached_property
    def _packets(self) -> dict[str, list[str]]:
        packets: dict[str, list[str]] = {}
        for name in (name for name, each in self._index.operators.items() if each.defs):
            packets.setdefault(name.partition(".")[0], []).append(name)
        return packets


def definitions(operators: Iterable[OperatorPlaces]) -> list[Location]:
    return [*dict.fromkeys(each.location for op in operators for each in op.defs if not each.is_builtin)]


def registrations(operators: Iterable[OperatorPlaces]) -> list[Location]:
    return [*dict.fromkeys(each.location for op in operators for each in op.kernels if not each.is_builtin)]


def implementations(operators: Iterable[OperatorPlaces]) -> list[Location]:
    """Each kernel's function, or else its registration. The fakes come last."""
    kernels = sorted((each for op in operators for each in op.kernels), key=lambda each: each.is_fake)
    return [*dict.fromkeys(each.function or each.location for each in kernels if not each.is_builtin)]


def _word_at(at: Location, texts: Texts) -> re.Match[str] | None:
    words = re.finditer(r"\w+", texts.line(at.path, at.line))
    return next((each for each in words if each.start() < at.column <= each.end() + 1), None)


def _offset_of(at: Location, texts: Texts) -> tuple[str, int]:
    text = texts.text(at.path)
    is_past_the_end = at.line > text.count("\n") + 1
    return text, len(text) if is_past_the_end else LineIndex(at.path, text).offset(at.line, at.column)


def _named(parts: list[str] | None) -> list[str]:
    return [f"{parts[0]}::{'.'.join(parts[1:])}"] if parts and len(parts) in (2, 3) and all(parts) else []


def _signature(schema: str, call: cursor.OpenCall) -> Signature:
    try:
        spans = spans_in(schema)
    except SchemaError:
        return Signature(schema, [], None)
    active, done, is_keyword_only, needs_keyword = None, 0, False, False
    for index, ((start, end), name) in enumerate(zip(spans.arguments, spans.argument_names, strict=True)):
        is_keyword_only, done = is_keyword_only or "*" in schema[done:start], end
        if schema[slice(*name)] == call.keyword:
            active = index
        elif is_keyword_only:
            needs_keyword |= "=" not in schema[name[1] : end]
        elif index == call.position and not call.keyword:
            active = index
    return Signature(schema, spans.arguments, active, needs_keyword)
