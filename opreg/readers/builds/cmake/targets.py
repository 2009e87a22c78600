"""The commands that make targets, and give them files and flags."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from msgspec import Struct, field

from opreg.diagnostics import Location
from opreg.model.builds import BuildTarget, Define
from opreg.model.conditions import Formula, all_of, negation
from opreg.readers.builds.cmake.state import State
from opreg.readers.builds.cmake.values import (
    ListItem,
    Value,
    Word,
    is_known,
    items_of,
    spelled,
    subject_of,
    symbol_name,
)
from opreg.readers.builds.flags import flags_in, macro_of
from opreg.readers.builds.options import either
from opreg.source.kinds import is_compiled, kind_of

ADDS_TARGET = re.compile(
    r"add_(library|executable)|(python[23]?|cuda|hip|sycl)_add_(library|executable)|(pybind11|nanobind)_add_module"
)

_Setting = Literal["sources", "definitions", "options", "includes", "links"]
_Entries = dict[tuple[str, str], Formula]
"""When a target has each source, define, undefine, include or link."""

_TARGET_COMMANDS: dict[str, _Setting] = {
    "target_sources": "sources",
    "target_compile_definitions": "definitions",
    "target_compile_options": "options",
    "target_include_directories": "includes",
    "target_link_libraries": "links",
}
_FOLDER_COMMANDS: dict[str, _Setting] = {
    "add_compile_definitions": "definitions",
    "add_definitions": "options",
    "add_compile_options": "options",
    "include_directories": "includes",
}
_PROPERTIES: dict[str, _Setting] = {
    "SOURCES": "sources",
    "COMPILE_DEFINITIONS": "definitions",
    "COMPILE_OPTIONS": "options",
    "COMPILE_FLAGS": "options",
    "INCLUDE_DIRECTORIES": "includes",
}
_VISIBILITIES = ("PRIVATE", "PUBLIC", "INTERFACE")
_EXPRESSION = re.compile(r"\$<(\$<.*>|\w+):([^<>]*)>")
_CHOICE = re.compile(r"\$<IF:(\$<.*>),([^<>,]*),([^<>,]*)>")
_TEST = re.compile(r"\$<(NOT|BOOL):(.*)>")
_EQUALITY = re.compile(r"\$<STREQUAL:([^<>,]*),([^<>,]*)>")
_IS_HEADER = ("header", "")


class _Target(Struct):
    origin: Location
    when: Formula = False
    is_objects: bool = False
    is_program: bool = False
    own: _Entries = field(default_factory=dict)
    public: _Entries = field(default_factory=dict)
    """What it passes on to those that link it."""


class Folder(Struct):
    """The flags of a folder hold for all its targets, and for the subdirectories that are added later."""

    entries: _Entries = field(default_factory=dict)
    targets: list[_Target] = field(default_factory=list)


class TargetCommands:
    def __init__(self, state: State, truth: Callable[[Value], Formula]) -> None:
        self._state = state
        self._truth = truth
        self._targets: dict[str, _Target] = {}
        self._aliases: dict[str, str] = {}
        self._of_files: dict[str, _Entries] = {}
        """The macros of single files, and when they are only headers."""
        self.folder = Folder()
        self.commands: dict[str, Callable[[list[Word]], None]] = {
            **{name: partial(self._add_to_target, each) for name, each in _TARGET_COMMANDS.items()},
            **{name: partial(self._add_to_folder, each) for name, each in _FOLDER_COMMANDS.items()},
            "get_target_property": lambda words: state.set(words[0].text, state.unknown(words[0].text)),
            "set_target_properties": partial(_set_properties, self.set_property),
            "set_source_files_properties": partial(_set_properties, self.set_file_property),
        }

    def when_declared(self, name: str) -> Formula:
        target = self._find(name)
        return target.when if target else False

    def add(self, words: list[Word], *, is_program: bool) -> None:
        state, texts = self._state, [word.text for word in words]
        for name, when in self._names(words[0]):
            if "ALIAS" in texts[1:2]:
                self._aliases[name] = texts[2]
                continue
            target = self._targets.setdefault(name, _Target(state.statement))
            target.when = either(target.when, all_of((state.here, when)))
            target.is_objects, target.is_program = "OBJECT" in texts[1:2], is_program
            self.folder.targets.append(target)
            entries = target.public if "INTERFACE" in texts[1:2] else target.own
            self._record([entries], "sources", items_of(words[1:]), when)

    def set_property(self, words: list[Word]) -> None:
        """With the words after TARGET."""
        texts = [word.text for word in words]
        at = texts.index("PROPERTY")
        if setting := _PROPERTIES.get(texts[at + 1]):
            names = [word for word in words[:at] if not word.text.startswith("APPEND")]
            for name in names:
                if setting == "sources" and len(names) == at:
                    self._drop_sources(name)
                self._add_to_target(setting, [name, Word((ListItem("PRIVATE"),)), *words[at + 2 :]])

    def set_file_property(self, words: list[Word]) -> None:
        """With the words after SOURCE."""
        state, at = self._state, [word.text for word in words].index("PROPERTY")
        name, value = words[at + 1].text, items_of(words[at + 2 :])
        found: _Entries = {}
        if name == "HEADER_FILE_ONLY":
            found[_IS_HEADER] = all_of((state.here, self._truth(value)))
        elif _PROPERTIES.get(name) in ("definitions", "options"):
            self._record([found], _PROPERTIES[name], value, True)
        for text, when in items_of(words[:at]) if found else ():
            state.step(len(found))
            entries = self._of_files.setdefault(state.absolute(text), {})
            for key, holds in found.items():
                entries[key] = either(entries.get(key, False), all_of((when, holds)))

    def close_folder(self) -> None:
        self._record([self.folder.entries], "options", self._state.find("CMAKE_CXX_FLAGS") or (), True)
        for target in self.folder.targets:
            own, target.own = target.own, dict(self.folder.entries)
            for key, when in own.items():
                target.own[key] = either(target.own.get(key, False), when)

    def finished(self) -> tuple[BuildTarget, ...]:
        takers: dict[str, list[str]] = {}
        for name, target in self._targets.items():
            for kind, other in target.own:
                if kind == "link":
                    takers.setdefault(self._aliases.get(other, other), []).append(name)
        targets = (
            part
            for name, target in self._targets.items()
            for part in self._finished(name, target, takers.get(name, []))
        )
        return tuple(target for target in targets if target.sources)

    def _finished(self, name: str, target: _Target, takers: list[str]) -> Iterator[BuildTarget]:
        """One part for each set of macros that single files add."""
        entries = dict(target.own)
        pending = [(other, when) for (kind, other), when in entries.items() if kind == "link"]
        seen = set()
        for other, is_linked in pending:
            if other not in seen and (linked := self._find(other)):
                seen.add(other)
                for key, when in linked.public.items():
                    entries.setdefault(key, all_of((is_linked, when)))
                    pending += [(key[1], entries[key])] if key[0] == "link" else []
        shown = self._state.files.store.shown
        parts: dict[tuple[Define, ...], dict[str, Formula]] = {}
        for (kind, path), when in entries.items():
            own = self._of_files.get(path, {})
            if kind == "source" and (is_header := own.get(_IS_HEADER, False)) is not True:
                parts.setdefault(_defines(own), {})[shown(path)] = all_of((when, negation(is_header)))
        defines = _defines(entries)
        for more, sources in parts.items():
            yield BuildTarget(
                name=name,
                system="cmake",
                origin=target.origin,
                when=target.when,
                sources=sources,
                defines=defines + more,
                include_paths=tuple(shown(path) for kind, path in entries if kind == "include"),
                linked_into=tuple(takers) if target.is_objects else (),
                is_program=target.is_program,
            )

    def _find(self, name: str) -> _Target | None:
        return self._targets.get(self._aliases.get(name, name))

    def _names(self, word: Word) -> list[tuple[str, Formula]]:
        names = self._state.alternatives(word.value)
        return [(spelled(self._state.with_defaults(name)), when) for name, when in names if name]

    def _add_to_target(self, setting: _Setting, words: list[Word]) -> None:
        for name, when in self._names(words[0]):
            target = self._find(name)
            if target is None:
                if setting == "sources":
                    self._state.gap(f"it adds files to {name}, which is not known as a target")
                continue
            sides = {
                "PRIVATE": [target.own],
                "PUBLIC": [target.own, target.public],
                "INTERFACE": [target.public],
            }
            entries = sides["PUBLIC"]
            for word in words[1:]:
                if word.text in _VISIBILITIES:
                    entries = sides[word.text]
                else:
                    self._record(entries, setting, word.value, when)

    def _drop_sources(self, word: Word) -> None:
        for name, when in self._names(word):
            own = target.own if (target := self._find(name)) else {}
            self._state.step(len(own))
            stays = negation(all_of((self._state.here, when)))
            for key in [key for key in own if key[0] == "source"]:
                own[key] = all_of((own[key], stays))
                if own[key] is False:
                    del own[key]

    def _add_to_folder(self, setting: _Setting, words: list[Word]) -> None:
        self._record([self.folder.entries], setting, items_of(words), True)

    def _record(self, all_entries: list[_Entries], setting: _Setting, value: Value, given: Formula) -> None:
        state = self._state
        for written, when in value:
            for text, holds in self._without_expression(written, setting):
                for key in self._keys(setting, state.with_defaults(text)) if state.is_possible(when) else ():
                    formula = all_of((state.here, given, when, holds))
                    for entries in all_entries if formula is not False else ():
                        entries[key] = either(entries.get(key, False), formula)

    def _without_expression(self, text: str, setting: _Setting) -> Iterator[tuple[str, Formula]]:
        """What a generator expression can give, and when."""
        match = _EXPRESSION.fullmatch(text)
        if choice := _CHOICE.fullmatch(text):
            holds = self._test(choice[1])
            yield from ((choice[2], holds), (choice[3], negation(holds)))
        elif match is None or match[1] == "TARGET_OBJECTS":
            yield text, True
        elif match[1] in ("BUILD_INTERFACE", "1"):
            yield match[2], True
        elif match[1].startswith("$<"):
            yield match[2], self._test(match[1])
        elif setting == "sources" and match[1] != "0":
            self._state.gap(f"the files of `{spelled(text)}` are not known")

    def _test(self, expression: str) -> Formula:
        """When a generator expression gives 1."""
        options, test = self._state.options, _TEST.fullmatch(expression)
        if test and test[1] == "NOT":
            return negation(self._test(test[2]))
        if test and "$<" not in test[2]:
            return self._truth((ListItem(test[2]),))
        if (sides := _EQUALITY.fullmatch(expression)) and is_known(sides[2]):
            subject = subject_of(sides[1])
            return sides[1] == sides[2] if is_known(sides[1]) else options.equals(subject, sides[2])
        return options.atom(spelled(expression))

    def _keys(self, setting: _Setting, text: str) -> Iterator[tuple[str, str]]:
        state = self._state
        if objects := re.fullmatch(r"\$<TARGET_OBJECTS:(.*)>", text):
            yield "link", spelled(objects[1])
        elif setting == "options":
            for kind, value in flags_in(text.removeprefix("SHELL:").split()):
                if kind == "include":
                    yield from self._keys("includes", value)
                elif is_known(value) and "$<" not in value:
                    yield kind, value
        elif setting == "sources":
            yield from self._source(text)
        elif setting == "links":
            yield "link", spelled(text)
        elif not is_known(text) or "$<" in text or text in ("", "SYSTEM", "BEFORE", "AFTER"):
            return
        elif setting == "definitions":
            yield "define", text.removeprefix("-D")
        elif state.files.is_inside(path := state.absolute(text)):
            yield "include", path

    def _source(self, text: str) -> Iterator[tuple[str, str]]:
        state = self._state
        if is_known(text) and "$<" not in text:
            # The other words are keywords, or files that opreg does not read.
            if is_compiled(text):
                if state.files.is_file(path := state.absolute(text)):
                    yield "source", path
                else:
                    state.gap(f"there is no file {state.files.store.shown(path)}")
        elif symbol_name(text) not in state.assigned and (is_compiled(text) or not kind_of(text)):
            state.gap(f"the files of `{spelled(text)}` are not known")


def _set_properties(set_one: Callable[[list[Word]], None], words: list[Word]) -> None:
    at = [word.text for word in words].index("PROPERTIES")
    for name, value in zip(words[at + 1 :: 2], words[at + 2 :: 2], strict=False):
        set_one([*words[:at], Word((ListItem("PROPERTY"),)), name, value])


def _defines(entries: _Entries) -> tuple[Define, ...]:
    macros = (
        (kind, macro_of(text), when) for (kind, text), when in entries.items() if kind.endswith("define")
    )
    return tuple(Define(m[0], m[1] if kind == "define" else None, when) for kind, m, when in macros if m)
