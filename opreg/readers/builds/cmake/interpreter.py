"""Runs through CMake's statements, taking every branch that some build may take."""

import posixpath
from collections.abc import Callable, Iterable
from functools import partial

from opreg.model.conditions import Formula, any_of
from opreg.readers.builds.cmake import variables
from opreg.readers.builds.cmake.conditions import Tester
from opreg.readers.builds.cmake.expansion import Expander, positions
from opreg.readers.builds.cmake.routines import Routine, RoutineSummary, summary_of
from opreg.readers.builds.cmake.state import OutOfStepsError, State
from opreg.readers.builds.cmake.syntax import Body, Command, CommandBlock, parse
from opreg.readers.builds.cmake.targets import ADDS_TARGET, Folder, TargetCommands
from opreg.readers.builds.cmake.values import (
    PATH_OR_FLAG,
    ListItem,
    Value,
    Word,
    is_known,
    items_of,
    spelled,
    symbol,
)
from opreg.readers.builds.files import BuildFiles
from opreg.source.kinds import is_compiled
from opreg.source.text import UnreadableFileError

_DEEPEST_CALL = 24
_BRING_IN_CODE = ("include", "add_subdirectory", "function", "macro")
_WITHOUT_EFFECT = frozenset(
    """add_custom_command add_custom_target add_dependencies add_test cmake_minimum_required cmake_policy
    enable_language install mark_as_advanced source_group
    target_compile_features target_link_directories target_link_options target_precompile_headers""".split()  # noqa: SIM905
)
"""These commands set no variable that they are given, and compile no file."""


class Interpreter:
    def __init__(self, files: BuildFiles, root: str, max_steps: int) -> None:
        self.state = State(files, root, max_steps)
        self.parsed: dict[str, Body] = {}
        self._expander = Expander(self.state)
        self._tester = Tester(self.state, self._declared)
        self.targets = TargetCommands(self.state, self._tester.truth)
        self._routines: dict[str, Routine] = {}
        self._summaries: dict[Routine, RoutineSummary | None] = {}
        self._running: list[str] = []
        self._commands: dict[str, Callable[[list[Word]], None]] = {
            **{name: partial(run, self.state) for name, run in variables.COMMANDS.items()},
            **self.targets.commands,
            "project": self._project,
            "include": self._include,
            "find_package": self._find_package,
            "include_guard": self._include_guard,
            "add_subdirectory": self._add_subdirectory,
            "set_property": self._set_property,
            "message": self._message,
            "return": self._return,
            "break": lambda _: self.state.jump("break"),
            "continue": lambda _: self.state.jump("continue"),
        }

    def run_project(self) -> None:
        state = self.state
        self._set(CMAKE_SOURCE_DIR=state.folder, CMAKE_MODULE_PATH="")
        try:
            self._run_folder(state.folder)
        except (OutOfStepsError, RecursionError) as error:
            state.gap(error.message if isinstance(error, OutOfStepsError) else "it is nested too deeply")

    def _set(self, **texts: str) -> None:
        for name, text in texts.items():
            self.state.set(name, (ListItem(text),))

    def _run_folder(self, folder: str) -> None:
        state, targets = self.state, self.targets
        outer = state.folder, targets.folder
        state.folder, targets.folder = folder, Folder(dict(targets.folder.entries))
        with state.scope():
            self._set(CMAKE_CURRENT_SOURCE_DIR=folder, CMAKE_CURRENT_BINARY_DIR=symbol("the build folder"))
            self._run_file(f"{folder}/CMakeLists.txt")
            targets.close_folder()
        state.folder, targets.folder = outer

    def _run_file(self, path: str) -> None:
        state = self.state
        if path in self._running:
            state.gap(f"{state.files.store.shown(path)} includes itself")
            return
        if path not in self.parsed:
            self.parsed[path] = self._parse(path)
        outer = {name: state.get(name) for name in ("CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE")}
        self._set(CMAKE_CURRENT_LIST_DIR=posixpath.dirname(path), CMAKE_CURRENT_LIST_FILE=path)
        self._running.append(path)
        with state.catching("return"):
            self._run_with({}, self.parsed[path])
        self._running.pop()
        for name, value in outer.items():
            state.set(name, value)

    def _parse(self, path: str) -> Body:
        state, shown = self.state, self.state.files.store.shown(path)
        try:
            body, error = parse(shown, state.files.text(path))
        except UnreadableFileError as unreadable:
            state.gap(f"{shown}: {unreadable.message}", is_fault=True)
            return []
        if error:
            # The parser's guess at the rest could take a file out of its `if`.
            state.location = error
            state.gap("this is not valid CMake, so the file is not read", is_fault=True)
        return [] if error else body

    def _run_with(self, macro_arguments: dict[str, Value], body: Body) -> None:
        outer, self._expander.macro_arguments = self._expander.macro_arguments, macro_arguments
        self._run(body)
        self._expander.macro_arguments = outer

    def _run(self, body: Body) -> None:
        for statement in body:
            if not self.state.is_live:
                return
            if isinstance(statement, CommandBlock):
                self._run_block(statement.arms)
            else:
                self._run_command(statement)

    def _words(self, command: Command) -> list[Word]:
        self.state.step()
        self.state.location = command.location
        if self._running[-1] in self.parsed:
            self.state.statement = command.location
        return self._expander.words(command.arguments)

    def _run_block(self, arms: list[tuple[Command, Body]]) -> None:
        (command, body), *others = arms
        run = partial(self._run, body)
        match command.name:
            case "if" | "elseif":
                test = self._tester.test(self._words(command))
                self.state.branch(test, run, partial(self._run_block, others) if others else None)
            case "foreach":
                self._foreach(self._words(command), run)
            case "while":
                self._while(command, run)
            case "function" | "macro":
                name, *parameters = [word.text for word in self._words(command)] or [""]
                self._routines[name.lower()] = Routine(
                    command.name == "macro", parameters, body, self._running[-1]
                )
            case "block":
                self._block([word.text for word in self._words(command)], run)
            case _:
                run()

    def _block(self, texts: list[str], run: Callable[[], None]) -> None:
        if "SCOPE_FOR" in texts and "VARIABLES" not in texts:
            run()
            return
        with self.state.scope():
            run()
            self._propagate(texts)

    def _propagate(self, texts: list[str]) -> None:
        for name in texts[texts.index("PROPAGATE") + 1 :] if "PROPAGATE" in texts else ():
            self.state.set_in_parent(name, self.state.get(name))

    def _foreach(self, words: list[Word], run: Callable[[], None]) -> None:
        state, name = self.state, words[0].text if words else ""
        before = state.find(name)
        iteration = partial(self._iteration, run)
        with state.catching("break"):
            for item in self._iterated(words[1:]):
                state.step()
                if not state.is_live:
                    break
                # Such a symbol is the list in the builds that never set it, where it is empty.
                if item.text[1:-1] not in state.assigned or is_known(item.text):
                    state.set(name, (ListItem(item.text),))
                    state.branch(item.when, iteration)
        state.set(name, before or ())

    def _iteration(self, run: Callable[[], None]) -> None:
        with self.state.catching("continue"):
            run()

    def _iterated(self, words: list[Word]) -> Iterable[ListItem]:
        state, texts = self.state, [word.text for word in words]
        if texts[:1] == ["RANGE"]:
            try:
                start, stop, *step = map(int, texts[1:] if len(texts) > 2 else ["0", *texts[1:]])
                return (ListItem(str(number)) for number in range(start, stop + 1, *step[:1]))
            except ValueError:
                return state.unknown("a number")
        if texts[:1] != ["IN"]:
            return items_of(words)
        if "ZIP_LISTS" in texts:
            return state.unknown("an item")
        end = texts.index("ITEMS") if "ITEMS" in texts else len(texts)
        lists = (
            variables.elements(state, name) if name else state.unknown("a list") for name in texts[2:end]
        )
        return [*(item for items in lists for item in items), *items_of(words[end + 1 :])]

    def _while(self, command: Command, run: Callable[[], None]) -> None:
        state = self.state
        iteration = partial(self._iteration, run)
        with state.catching("break"):
            while state.is_live and (test := state.decided(self._tester.test(self._words(command)))):
                if test is not True:
                    state.branch(test, partial(state.repeat_unknown_times, iteration))
                    break
                iteration()

    def _run_command(self, command: Command) -> None:
        name, words = command.name, self._words(command)
        # A project that wraps a command reaches the original with an underscore.
        if name in self._routines:
            self._call(name, words)
        elif name not in _WITHOUT_EFFECT:
            name = name.lstrip("_")
            run = self._commands.get(name)
            if ADDS_TARGET.fullmatch(name):
                run = partial(self.targets.add, is_program=name.endswith("executable"))
            try:
                (run or partial(self._unknown_command, name))(words)
            except (ValueError, IndexError):
                self._unknown_command(name, words)

    def _unknown_command(self, name: str, words: list[Word]) -> None:
        """A command that opreg does not know may set any variable that it is given, and compile any file."""
        state = self.state
        for text, _ in items_of(words):
            if is_compiled(text):
                state.gap(f"what `{name}` does with {spelled(posixpath.basename(text))} is not known")
            elif (text in state.assigned or text in state.read_unset) and not text.startswith("CMAKE_"):
                state.set(text, state.unknown(text))

    def _call(self, name: str, words: list[Word]) -> None:
        state, routine = self.state, self._routines[name]
        parameters = routine.parameters
        if len(self._running) > _DEEPEST_CALL:
            state.gap(f"calls are nested more than {_DEEPEST_CALL} deep")
            return
        given = {f"ARGV{index}": word.value for index, word in enumerate(words)}
        given |= {name: word.value for name, word in zip(parameters, words, strict=False)}
        given |= {"ARGV": items_of(words), "ARGN": items_of(words[len(parameters) :])}
        given["ARGC"] = (ListItem(str(len(words))),)
        self._running.append(f"{name}()")
        if routine.is_macro:
            self._run_with(given, routine.body)
        else:
            with state.scope(), state.catching("return"):
                self._set(CMAKE_CURRENT_FUNCTION_LIST_DIR=posixpath.dirname(routine.path))
                for parameter, value in given.items():
                    state.set(parameter, value)
                self._run_function(routine, [item.text for item in given["ARGV"]])
        self._running.pop()

    def _run_function(self, routine: Routine, arguments: list[str]) -> None:
        """Skips a function that cannot matter. Most time would else go into, say, GPU architectures."""
        if routine not in self._summaries:
            effectful = {*self.targets.commands, *_BRING_IN_CODE}
            self._summaries[routine] = summary_of(routine, self._routines, effectful)
        state, summary = self.state, self._summaries[routine]
        is_unknown_anyway = not all(map(is_known, arguments)) and not any(map(PATH_OR_FLAG.search, arguments))
        if summary is None or (summary.outputs and not is_unknown_anyway):
            self._run_with({}, routine.body)
            return
        for word in self._expander.words(list(summary.outputs)):
            variables.assign(state, word, state.unknown(word.text), in_parent=True)

    def _declared(self, kind: str, name: str) -> Formula:
        return self.targets.when_declared(name) if kind == "TARGET" else name.lower() in self._routines

    def _project(self, words: list[Word]) -> None:
        state, name = self.state, words[0]
        self._set(**dict.fromkeys(("PROJECT_SOURCE_DIR", f"{name.text}_SOURCE_DIR"), state.folder))
        state.set("PROJECT_NAME", name.value)
        if state.find("CMAKE_PROJECT_NAME") is None:
            state.set("CMAKE_PROJECT_NAME", name.value)

    def _include(self, words: list[Word]) -> None:
        self._for_each_text(words[0], self._include_file)

    def _include_file(self, name: str) -> None:
        state = self.state
        if path := self._file_behind(name):
            self._run_file(path)
        elif not _is_module(name):
            state.gap(f"`{spelled(name).removeprefix(state.files.store.as_folder('.'))}` is not found")

    def _file_behind(self, name: str) -> str | None:
        state = self.state
        folders = (
            items_of(map(Word, positions(state, state.get("CMAKE_MODULE_PATH")))) if _is_module(name) else ()
        )
        paths = [state.absolute(f"{folder}/{name}.cmake") for folder, _ in folders] + [state.absolute(name)]
        return next(
            (each for each in paths if state.files.is_inside(each) and state.files.is_file(each)), None
        )

    def _find_package(self, words: list[Word]) -> None:
        """The project's own `Find` module can make targets of its files."""
        texts = [word.text for word in words]
        if texts and "CONFIG" not in texts and "NO_MODULE" not in texts and texts[0].isidentifier():
            path = self._file_behind(f"Find{texts[0]}")
            # Such a module may look for the package's configuration under the same name.
            if path and path not in self._running:
                self._run_file(path)

    def _include_guard(self, _: list[Word]) -> None:
        state, name = self.state, f"PROPERTY{{included {self._running[-1]}}}"
        included = any_of(when for text, when in state.find(name) or () if is_known(text))
        state.branch(included, partial(state.jump, "return"))
        state.set(name, (ListItem("1"),))

    def _add_subdirectory(self, words: list[Word]) -> None:
        self._for_each_text(words[0], self._enter)

    def _enter(self, name: str) -> None:
        state = self.state
        folder = state.absolute(name)
        if not is_known(folder):
            state.gap(f"the folder `{spelled(name)}` is not known")
        # One that is missing is a submodule, which compiles none of the project's files.
        elif state.files.is_inside(folder) and state.files.is_file(f"{folder}/CMakeLists.txt"):
            self._run_folder(folder)

    def _for_each_text(self, word: Word, run: Callable[[str], None]) -> None:
        for text, when in self.state.alternatives(word.value):
            if text:
                self.state.branch(when, partial(run, text))

    def _set_property(self, words: list[Word]) -> None:
        if words[0].text == "TARGET":
            self.targets.set_property(words[1:])
        elif words[0].text == "SOURCE":
            self.targets.set_file_property(words[1:])
        elif words[0].text == "GLOBAL":
            variables.set_global_property(self.state, words)

    def _message(self, words: list[Word]) -> None:
        if words and words[0].text == "FATAL_ERROR":
            self.state.fail()

    def _return(self, words: list[Word]) -> None:
        self._propagate([word.text for word in words])
        self.state.jump("return")


def _is_module(name: str) -> bool:
    return "/" not in name and "." not in name and is_known(name)
