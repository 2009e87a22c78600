"""A translation unit: one file and the project's headers that it includes, with every `#if` arm kept."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import pairwise

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.model.conditions import Condition
from opreg.readers.cpp import includes
from opreg.readers.cpp.arms import MAX_ARMS, MAX_IF_DEPTH, Arm, chain
from opreg.readers.cpp.branches import active_tokens
from opreg.readers.cpp.if_tests import IfTests
from opreg.readers.cpp.macros import Expansion, Macro, MacroDefinition, MacroHistory, macro_at
from opreg.readers.cpp.prelude import EXPANDING_MACROS, KNOWN_MACROS, prelude
from opreg.readers.cpp.scanning import (
    ALTERNATIVE_DIRECTIVES,
    OPENING_DIRECTIVES,
    WORD,
    Directive,
    ScannedFile,
)
from opreg.readers.cpp.tokens import NotUnderstoodError, OverLimitError, Segment, Token, Tokens, tokenize
from opreg.readers.cpp.trigger_words import LIBRARY_WORDS

MAX_INCLUDE_DEPTH = 64
MAX_REPEATS = 4
"""How often a guarded header is followed again, because it was so far included only under other `#if`s."""
MAX_STEPS = 500_000
"""The directives, tokens from macros and includes, and repeated statements that one file can cost."""

UNREAD_INCLUDE = "#include"
"""The text of a token that stands for a file that could not be included."""

LIBRARY_WORD = re.compile("|".join(LIBRARY_WORDS))
_INCLUDED_NAME = re.compile(r'\s*(?:"([^"\n]+)"|<([^>\n]+)>)')


class Budget:
    """The steps that are left for reading one file."""

    def __init__(self) -> None:
        self._left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise OverLimitError(f"its includes, macros and loops take more than {MAX_STEPS:,} steps")


def _unwritten_macro(text: str) -> Macro:
    return Macro(ScannedFile("<defines>", text, exists=False), 0, len(text))


class Inclusion(Struct, eq=False):
    """One pass over a file."""

    file: ScannedFile
    arm: Arm | None
    segments: list[Segment] = []
    included: "dict[Segment, Inclusion | None]" = {}
    """What the `#include` after a segment brought in, or None if that could not be read."""


class TranslationUnit:
    """Follows all directives once, and records the macros and `#if` arms. Code is tokenized on demand."""

    def __init__(
        self,
        file: ScannedFile,
        provider: Provider,
        defines: Mapping[str, str | None],
        include_paths: tuple[str, ...],
        budget: Budget,
    ) -> None:
        self.provider = provider
        self.defines = defines
        self.budget = budget
        self._include_paths = include_paths
        self.history: MacroHistory = {}
        self.inclusions: dict[str, list[Inclusion]] = {}
        self._if_tests = IfTests(self.history, defines, budget.spend)
        self._clock = 0
        self._follow(prelude(), None, None, ())
        self.inclusions.clear()
        for name, value in defines.items():
            macro = None if value is None else _unwritten_macro(f" {value}")
            self.history.setdefault(name, []).append(MacroDefinition(macro))
        self.main = self._follow(file, None, None, ())

    def tokens(self, inclusion: Inclusion, start: int, end: int) -> list[Token]:
        """A stretch of a file, with the code that it includes."""
        tokens: list[Token] = []
        segments = inclusion.segments
        for index in range(max(bisect_right(segments, start, key=lambda s: s.start) - 1, 0), len(segments)):
            segment = segments[index]
            tokens += tokenize(segment, max(start, segment.start), min(end, segment.end))
            if segment.end >= end:
                break
            if inner := inclusion.included.get(segment):
                self.budget.spend(len(inner.file.code) // 4)
                tokens += self.tokens(inner, 0, len(inner.file.code))
            elif segment in inclusion.included:
                directive = (segment.end, segments[index + 1].start, segment)
                tokens += (Token(UNREAD_INCLUDE, *directive), Token(";", *directive))
        return tokens

    def expanded(self, tokens: Tokens, given: Condition) -> list[Token]:
        """What the compiler sees where `given` holds. Raises UndecidedError if that does not settle it."""

        def lookup(token: Token) -> Macro | None:
            if token.text in KNOWN_MACROS:
                return None
            return macro_at(self.history, token.text, token.written.segment.clock, given)

        tokens = active_tokens(tokens, given)
        if self.history.keys().isdisjoint([token.text for token in tokens]):
            return tokens
        return Expansion(self.history, lookup, self.budget.spend).of(tokens)

    @cached_property
    def library_macros(self) -> set[str]:
        """The macros whose expansion can create a library."""
        users: dict[str, list[str]] = {}
        pending = [name for name, macro in self._macros() if LIBRARY_WORD.search(macro.code)]
        if pending:
            for name, macro in self._macros():
                for word in WORD.findall(macro.code):
                    users.setdefault(word, []).append(name)
        found: set[str] = set()
        while pending:
            found.add(name := pending.pop())
            pending += users.pop(name, ())
        return found - KNOWN_MACROS

    def unread_macro_lists(self) -> Iterator[Location]:
        """Each `#include` that was not found, if it directly follows the `#define` of a library macro."""
        file = self.main.file
        for (before, directive), segment in zip(
            pairwise(file.directives), self.main.segments[1:], strict=False
        ):
            if before.name == "define" and self.main.included.get(segment, self.main) is None:
                name = WORD.search(file.code, before.operand, before.end)
                # A macro that the file itself goes on to call is not there for the included one.
                if (
                    name
                    and name[0] in self.library_macros
                    and f"{name[0]}(" not in file.code[directive.end :]
                ):
                    yield file.location(directive.start, directive.end)

    def _macros(self) -> Iterator[tuple[str, Macro]]:
        return ((name, d.macro) for name, definitions in self.history.items() for d in definitions if d.macro)

    def other(self, file: ScannedFile) -> "TranslationUnit":
        """Another file's translation unit, in the same build and on the same budget."""
        return TranslationUnit(file, self.provider, self.defines, self._include_paths, self.budget)

    def borrow(self, name: str) -> None:
        """Takes a macro from elsewhere in the project, for a header that only the build can find."""
        files = (includes.load_if_readable(self.provider, p) for p in self.provider.containing(name, "c++"))
        lenders = [self.other(file) for file in files if file and name in file.macro_names]
        forms = {tuple(d.macro.spelling for d in unit.history[name] if d.macro) for unit in lenders}
        if len(forms) > 1 and any(name in unit.library_macros for unit in lenders):
            raise NotUnderstoodError(f"macro `{name}` has several definitions, and none is included here")
        if len(forms) == 1:
            lender = lenders[0]
            pending = [name]
            while pending:
                word = pending.pop()
                definitions = [d for d in lender.history.get(word, ()) if d.macro]
                if definitions and word not in self.history:
                    self.history[word] = [MacroDefinition(d.macro, d.arm) for d in definitions]
                    pending += (used for d in definitions if d.macro for used in WORD.findall(d.macro.code))
            self.__dict__.pop("library_macros", None)
        elif not forms and name in EXPANDING_MACROS:
            text = f"(...) {EXPANDING_MACROS[name]}(__VA_ARGS__)"
            self.history[name] = [MacroDefinition(_unwritten_macro(text))]

    def _follow(
        self, file: ScannedFile, arm: Arm | None, at: Location | None, stack: tuple[str, ...]
    ) -> Inclusion:
        self.budget.spend(len(file.directives) + 4)
        inclusion = Inclusion(file, arm)
        self.inclusions.setdefault(file.path, []).append(inclusion)
        open_arms = [arm]
        start = 0
        for directive in file.directives:
            segment = Segment(file, start, directive.start, open_arms[-1], self._clock, at)
            inclusion.segments.append(segment)
            start = directive.end
            if directive.name in ("define", "undef"):
                self._define(file, directive, open_arms[-1])
            elif directive.name in ("include", "import"):
                self._include(inclusion, directive, (*stack, file.path))
            else:
                self._branch(segment, directive, open_arms)
        inclusion.segments.append(Segment(file, start, len(file.code), open_arms[-1], self._clock, at))
        return inclusion

    def _define(self, file: ScannedFile, directive: Directive, arm: Arm | None) -> None:
        if name := WORD.search(file.code, directive.operand, directive.end):
            macro = Macro(file, name.end(), directive.end) if directive.name == "define" else None
            self.history.setdefault(name[0], []).append(MacroDefinition(macro, arm, self._clock))
            self._clock += 1

    def _branch(self, before: Segment, directive: Directive, open_arms: list[Arm | None]) -> None:
        current = open_arms[-1]
        if directive is before.file.include_guard:
            open_arms.append(current)
        elif directive.name in OPENING_DIRECTIVES:
            if len(chain(current)) >= MAX_IF_DEPTH:
                raise OverLimitError(f"`#if` is nested more than {MAX_IF_DEPTH} deep")
            open_arms.append(self._arm(before, directive, current, ()))
        elif directive.name in ALTERNATIVE_DIRECTIVES and len(open_arms) > 1 and current:
            if len(current.earlier) + 1 >= MAX_ARMS:
                raise OverLimitError(f"an `#if` has more than {MAX_ARMS} arms")
            open_arms[-1] = self._arm(before, directive, current.parent, (*current.earlier, current))
            current.else_arm = open_arms[-1] if directive.name == "else" else None
        elif directive.name == "endif" and len(open_arms) > 1:
            open_arms.pop()

    def _arm(
        self, before: Segment, directive: Directive, parent: Arm | None, earlier: tuple[Arm, ...]
    ) -> Arm:
        test = partial(self._if_tests.test, before, directive, parent)
        return Arm(parent, earlier, test, partial(before.file.describe, directive))

    def _include(self, into: Inclusion, directive: Directive, stack: tuple[str, ...]) -> None:
        before = into.segments[-1]
        file = self._included_file(into.file, directive)
        if file and file.included_once:
            earlier = self.inclusions.get(file.path, [])
            if len(earlier) > MAX_REPEATS or any(e.arm in (None, *chain(before.arm)) for e in earlier):
                return
        if file is None or file.path in stack or len(stack) > MAX_INCLUDE_DEPTH:
            into.included[before] = None
            return
        at = before.included_at or into.file.location(directive.start, directive.end)
        into.included[before] = self._follow(file, before.arm, at, stack)

    def _included_file(self, includer: ScannedFile, directive: Directive) -> ScannedFile | None:
        def find() -> ScannedFile | None:
            name = _INCLUDED_NAME.match(includer.text, directive.operand, directive.end)
            if name is None:
                return None
            path = includes.resolve(
                self.provider, includer.path, name[1] or name[2], self._include_paths, quoted=bool(name[1])
            )
            return includes.load_if_readable(self.provider, path) if path else None

        return self.provider.memo(("c++ include", includer.path, directive.start, self._include_paths), find)
