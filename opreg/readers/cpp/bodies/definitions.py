"""The functions, classes and constants that a translation unit declares, parsed when they are asked for."""

import math
import re
from bisect import bisect_right
from functools import cached_property

from msgspec import Struct

from opreg.readers.cpp.bodies.file_symbols import FileSymbols, symbols_of
from opreg.readers.cpp.bodies.known import METADATA
from opreg.readers.cpp.bodies.syntax.arms import is_possible
from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Braces, Run, Span
from opreg.readers.cpp.bodies.syntax.code import Code
from opreg.readers.cpp.bodies.syntax.declarations import name_at, parameters_in, type_in
from opreg.readers.cpp.bodies.syntax.nodes import Name, Type, Variable
from opreg.readers.cpp.lookup import SymbolTable
from opreg.readers.cpp.outline import FileOutline, OutlineEntry, ScopeName, member_scope, outline_of
from opreg.readers.cpp.scanning import WORD
from opreg.readers.cpp.translation_unit import Inclusion, TranslationUnit

MAX_NAMESAKES = 64
"""A name with more declarations than this in one translation unit is out of sight."""
MAX_TABLE_LENGTH = 4000
"""Characters in the braces of a constant."""

_CALLED = re.compile(r"\b(\w++)\s*+\(")
_DROPS_CONST = re.compile(r"(?:const_cast|\(\s*+(?!const\b)[\w:<>]++\s*+\*\s*+\))([^;=]{0,200})")
_FUNCTION_TYPE = re.compile(r"\( \* \)|decltype \( &|\bfunction <")
_NO_FIELD = frozenset({"static", "using", "typedef", "enum", "friend"})
_ACCESS = frozenset({"public", "private", "protected", "virtual"})


class Site(Struct, frozen=True):
    """Where names are looked up."""

    unit: "Unit"
    scope: ScopeName


class Function(Struct, eq=False, dict=True):
    name: Name
    site: Site
    template: list[Variable]
    result: Type
    parameters: list[Variable]
    written_parameters: Span
    specifiers: frozenset[str]
    item: OutlineEntry
    inclusion: Inclusion

    @property
    def has_body(self) -> bool:
        return self.item.has_braces

    @property
    def is_empty(self) -> bool:
        return self.body is not None and not self.body.inside

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.specifiers

    @cached_property
    def owners(self) -> "list[Class]":
        """The definitions of the class that it is a member of."""
        scope = self.site.scope
        return (
            [each for each in self.site.unit.classes(scope[-1]) if each.site.scope == scope] if scope else []
        )

    @property
    def is_member(self) -> bool:
        return bool(self.owners)

    @cached_property
    def may_pass_on(self) -> bool:
        """Whether a pointer that it is given can reach its caller."""
        return not self.is_kernel and (
            not self._returns_number_or_nothing
            or (self.is_member and "static" not in self.specifiers)
            or self.result.pointers > 0
            or any(each.type.reference and each.type.pointers for each in self.parameters)
        )

    @property
    def _returns_number_or_nothing(self) -> bool:
        return self.result.arithmetic or self.result.word == "void"

    @cached_property
    def may_lose_const(self) -> set[str]:
        """The words behind its casts to non-const. A search suffices, as a match only gets the body read."""
        operands = _DROPS_CONST.findall(self.inclusion.file.code, self.item.head_end, self.item.end)
        return set(WORD.findall(" ".join(operands)))

    @cached_property
    def may_select_code(self) -> bool:
        """Whether it may return a function or an operator. A match in its text only gets the body read."""
        if self._returns_number_or_nothing:
            return False
        if any(map(_names_function_type, self.site.unit.constants(self.result.word))):
            return True
        words = set(WORD.findall(self.inclusion.file.code, self.item.head_end, self.item.end))
        return "findSchemaOrThrow" in words or not words.isdisjoint(self.site.unit.kernel_names)

    @cached_property
    def _tail(self) -> Run:
        """All after the parameters. A constructor's initializers may hold braces before its body."""
        closer = self.written_parameters.run.tokens[self.written_parameters.end]
        start = closer.end if self.is_constructor and not closer.call else self.item.head_end
        return Run(self.site.unit.code.tokens(self.inclusion, start, self.item.end))

    @property
    def is_constructor(self) -> bool:
        return self.site.scope[-1:] == self.name.parts[-1:] and self.result.name is None

    @cached_property
    def body(self) -> Braces | None:
        bodies = [token for token in self._tail.tokens if isinstance(token, Braces)] if self.has_body else []
        return bodies[-1 if self.is_constructor else 0] if bodies else None

    @cached_property
    def initializers(self) -> list[tuple[Name, Span | Braces]]:
        run, end = self._tail, len(self._tail.tokens)
        found: list[tuple[Name, Span | Braces]] = []
        for part in Span(run, min(run.find(":", 0, end) + 1, end), end).split():
            if part:
                name, index = name_at(run, part.start, part.end, is_type=True)
                if index < part.end and isinstance(braces := run.tokens[index], Braces):
                    found.append((name, braces))
                elif index < part.end and run.texts[index] == "(":
                    found.append((name, run.within(index)))
        return found

    def takes(self, count: int) -> bool:
        least, most = self._arity
        return least <= count <= most

    @cached_property
    def _arity(self) -> tuple[int, float]:
        least = sum(not (each.type.pack or each.initializer) for each in self.parameters)
        is_variadic = (
            any(each.type.pack for each in self.parameters) or "..." in self.written_parameters.texts
        )
        return least, math.inf if is_variadic else len(self.parameters)


class Class(Struct, eq=False, dict=True):
    name: Name
    """With the template arguments of a specialization."""
    site: Site
    """Of its members."""
    template: list[Variable]
    bases: list[Name]
    items: list[OutlineEntry]
    inclusion: Inclusion
    is_union: bool

    @cached_property
    def members(self) -> list[tuple[Span, list[Variable]]]:
        """The declarations that are no functions."""
        unit, found = self.site.unit, []
        outline = outline_of(self.inclusion.file)
        for item in self.items:
            head = outline.head(item)
            if not item.has_braces or "(" not in head.partition("=")[0]:
                span = unit.head(self.inclusion, item, item.end)[1]
                variables = unit.code.declared(span)
                if (
                    variables
                    and variables[0].arguments is None
                    and outline.code[item.end : item.end + 1] != "{"
                ):
                    found.append((span, variables))
        return found

    @cached_property
    def fields(self) -> dict[str, Variable]:
        return {v.name: v for span, each in self.members if _NO_FIELD.isdisjoint(span.texts) for v in each}

    @cached_property
    def shared(self) -> list[Variable]:
        """Its static constants and type aliases."""
        return [v for _, each in self.members for v in each if v.type.fixed and v.name not in self.fields]

    @cached_property
    def method_names(self) -> set[str]:
        heads = map(outline_of(self.inclusion.file).head, self.items)
        return {name for head in heads for name in _CALLED.findall(head)}

    def methods(self, name: str) -> list[Function]:
        """Those in the class, or else those that are defined outside it."""
        named = [each for each in self.site.unit.functions(name) if each.site.scope == self.site.scope]
        own = [each for each in named if each.inclusion is self.inclusion and each.item in self.items]
        if own and not all(each.has_body for each in own):
            return own + [each for each in named if len(each.name.parts) > 1]
        return own


class Constant(Struct, eq=False):
    """A variable or a type alias outside functions."""

    variable: Variable
    site: Site
    template: list[Variable]


class Unit:
    """The declarations of a translation unit, by name. It is shared by all bodies that reach the unit."""

    def __init__(self, unit: TranslationUnit) -> None:
        self.translation = unit
        self.code = Code(unit, METADATA)
        self.symbols = SymbolTable(unit)
        self._inclusions = [inclusions[0] for inclusions in unit.inclusions.values()]
        self._entries: dict[str, list[tuple[str, OutlineEntry, Inclusion]]] = {}
        self._functions: dict[str, list[Function]] = {}
        self._first_methods: dict[str, list[Function]] = {}
        self._classes: dict[str, list[Class]] = {}
        self._fields: dict[str, list[Variable]] = {}
        self._constants: dict[str, list[Constant]] = {}

    @property
    def path(self) -> str:
        return self.translation.main.file.path

    def functions(self, name: str) -> list[Function]:
        """`operator` stands for `operator()`."""
        if name not in self._functions:
            found = (self._function(name, *entry) for entry in self._declaring(name, "function"))
            self._functions[name] = [function for function in found if function]
        return self._functions[name]

    def some_methods(self, name: str, most: int) -> tuple[list[Function], bool]:
        """At most so many methods of that name, in any class, and whether these are all."""
        entries = self._declaring(name, "function", limit=None)
        if len(entries) <= most:
            return [each for each in self.functions(name) if each.is_member], True
        if name not in self._first_methods:
            found = (self._function(name, *entry) for entry in entries[:most])
            self._first_methods[name] = [each for each in found if each and each.is_member]
        return self._first_methods[name], False

    def classes(self, name: str) -> list[Class]:
        if name not in self._classes:
            heads = {(item.end, inclusion): item for item, inclusion in self._declaring(name, "class")}
            found = (self._class(name, item, inclusion) for (_, inclusion), item in heads.items())
            self._classes[name] = [each for each in found if each]
        return self._classes[name]

    def constants(self, name: str) -> list[Constant]:
        if name not in self._constants:
            self._constants[name] = [
                Constant(variable, Site(self, self.symbols.scope(item.scope)), template)
                for item, inclusion in self._declaring(name, "variable", "alias")
                for template, head in [self.head(inclusion, item, self._end_of_constant(item, inclusion))]
                for variable in self.code.declared(head) or ()
                if variable.name == name
            ]
        return self._constants[name]

    def _end_of_constant(self, item: OutlineEntry, inclusion: Inclusion) -> int:
        """A long table is left out, so that its values are unknown, unless it may hold functions."""
        if item.end - item.head_end <= MAX_TABLE_LENGTH:
            return item.end
        words = set(WORD.findall(inclusion.file.code, item.head_end, item.end))
        has_code = any(
            word in self.translation.history or self._declaring(word, "function") for word in words
        )
        return item.end if has_code else item.head_end

    def has_variable(self, name: str) -> bool:
        return bool(self._declaring(name, "variable")) or name in self._externs

    def declares(self, name: str) -> bool:
        return name in self._names

    def fields(self, name: str) -> list[Variable]:
        """Those of that name, in any class."""
        if name not in self._fields:
            owners = {scope[-1] for file in self._file_symbols for scope in file.scopes_with(name)}
            classes = (each for owner in sorted(owners) for each in self.classes(owner))
            self._fields[name] = [each.fields[name] for each in classes if name in each.fields]
        return self._fields[name]

    def enumerator(self, name: tuple[str, ...]) -> int | None:
        found = self._enumerators.get(name[-1], ())
        numbers = {number for owners, number in found if len(name) == 1 or name[-2] in owners}
        return numbers.pop() if len(numbers) == 1 else None

    @cached_property
    def kernel_names(self) -> frozenset[str]:
        return frozenset(name for file in self._file_symbols for name in file.kernel_names)

    @cached_property
    def indirect_kernels(self) -> list[Function]:
        """The kernels that the unit never launches by name."""
        launched = {name for file in self._file_symbols for name in file.launched}
        names = sorted(self.kernel_names - launched)
        return [
            each for name in names for each in self.functions(name) if each.is_kernel and not each.is_empty
        ]

    @cached_property
    def _file_symbols(self) -> list[FileSymbols]:
        return [symbols_of(self.translation.provider, inclusion.file) for inclusion in self._inclusions]

    @cached_property
    def _names(self) -> set[str]:
        return set().union(*(outline.names for outline in self._outlines.values()))

    @cached_property
    def _outlines(self) -> dict[Inclusion, FileOutline]:
        return {inclusion: outline_of(inclusion.file) for inclusion in self._inclusions}

    @cached_property
    def _externs(self) -> set[str]:
        return set().union(*(file.externs for file in self._file_symbols))

    @cached_property
    def _enumerators(self) -> dict[str, list[tuple[tuple[str, ...], int | None]]]:
        found: dict[str, list[tuple[tuple[str, ...], int | None]]] = {}
        for file in self._file_symbols:
            for name, owners, number in file.enumerators:
                found.setdefault(name, []).append((owners, number))
        return found

    def head(self, inclusion: Inclusion, item: OutlineEntry, end: int) -> tuple[list[Variable], Span]:
        """The template parameters of a declaration, and what follows them."""
        run = self.code.macros.expanded(self.code.tokens(inclusion, item.start, end))
        index, stop, template = 0, len(run.tokens), []
        while run.texts[index] in _ACCESS and run.texts[index + 1] == ":":
            index += 2
        while run.texts[index] == "template" and (closer := run.closing_angle(index + 1, stop)):
            template, index = parameters_in(Span(run, index + 2, closer)), closer + 1
        return template, Span(run, index, max(index, stop - (run.texts[stop - 1] == ";")))

    def _declaring(
        self, name: str, *kinds: str, limit: int | None = MAX_NAMESAKES
    ) -> list[tuple[OutlineEntry, Inclusion]]:
        if name not in self._names:
            return []
        if name not in self._entries:
            self._entries[name] = [
                (kind, item, inclusion)
                for inclusion, outline in self._outlines.items()
                for kind, item in outline.names.get(name, ())
            ]
        found = [(item, inclusion) for kind, item, inclusion in self._entries[name] if kind in kinds]
        if limit and len(found) > limit and name != "operator":
            return []
        return [(item, inclusion) for item, inclusion in found if _is_compiled(item, inclusion)]

    def _function(self, name: str, item: OutlineEntry, inclusion: Inclusion) -> Function | None:
        template, head = self.head(inclusion, item, item.head_end)
        run, texts = head.run, head.run.texts
        for index in head.outermost():
            if texts[index] in ("=", ":", "friend", "~"):
                break
            if not texts[index].isidentifier() or texts[index - 1] == "::":
                continue
            written, opener = name_at(run, index, head.end, is_type=True)
            opener += 2 * (name == "operator" and texts[opener : opener + 3] == ["(", ")", "("])
            if written.parts[-1] == name and texts[opener] == "(" and opener + 1 < head.end:
                scope = member_scope(self.symbols.scope(item.scope), written.parts[:-1])
                specifiers = frozenset(texts[head.start : index])
                is_constructor = scope[-1:] == (name,) and not specifiers & {"void", "auto"}
                if not specifiers and not is_constructor:
                    break
                result = Type() if is_constructor else type_in(run, head.start, index)
                site, inside = Site(self, scope), run.within(opener)
                if inside.end >= len(run.tokens):
                    break
                parameters = parameters_in(inside)
                return Function(
                    written, site, template, result, parameters, inside, specifiers, item, inclusion
                )
        return None

    def _class(self, name: str, item: OutlineEntry, inclusion: Inclusion) -> Class | None:
        outline = self._outlines[inclusion]
        if outline.code[item.end : item.end + 1] != "{":
            return None
        template, head = self.head(inclusion, item, item.end)
        run = head.run
        index = run.find(name, head.start, head.end)
        if index >= head.end:
            return None
        written, after = name_at(run, index, head.end, is_type=True)
        bases = Span(run, min(run.find(":", after, head.end) + 1, head.end), head.end).split()
        scope, items = (*item.scope, name), []
        for position in range(bisect_right(outline.items, item.end, key=_start), len(outline.items)):
            member = outline.items[position]
            if member.scope[: len(scope)] != scope:
                break
            if member.scope == scope and _is_compiled(member, inclusion):
                items.append(member)
        types = (type_in(run, base.start, base.end) for base in bases if BRACES not in base.texts)
        site = Site(self, self.symbols.scope(scope))
        names = [each.name for each in types if each.name]
        return Class(written, site, template, names, items, inclusion, "union" in run.texts[:index])


def _names_function_type(alias: Constant) -> bool:
    meaning = alias.variable.initializer
    return meaning is not None and _FUNCTION_TYPE.search(" ".join(meaning.texts)) is not None


def _start(item: OutlineEntry) -> int:
    return item.start


def _is_compiled(item: OutlineEntry, inclusion: Inclusion) -> bool:
    index = bisect_right(inclusion.segments, item.start, key=lambda segment: segment.start) - 1
    arm = inclusion.segments[max(index, 0)].arm
    return arm is None or is_possible(arm)
