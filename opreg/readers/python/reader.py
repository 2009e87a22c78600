"""Reads one Python file: first what its import does, then the functions that nothing in it calls."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.index.python.comments import comments_of
from opreg.index.python.module import PythonModule, spans_any
from opreg.index.python.nodes import FunctionNode, function_name
from opreg.model.conditions import Atom, Guard
from opreg.model.declarations import ALL_SUPPLIES, Declaration, Entry, NotRead, Reading
from opreg.model.exports import Export, ReadFile
from opreg.project.wrappers import Wrapper
from opreg.readers.python import calls
from opreg.readers.python.api_names import CALLER_WORDS
from opreg.readers.python.core.branches import OutOfStepsError
from opreg.readers.python.core.collected import Collected
from opreg.readers.python.core.interpreter import Interpreter, Uncalled
from opreg.readers.python.core.registering import RegisteringCode
from opreg.readers.python.core.values import (
    Arguments,
    Closure,
    Instance,
    Unknown,
    Value,
)
from opreg.readers.python.exports import exports_of
from opreg.readers.python.statements import execute
from opreg.readers.python.text import code_in_strings, namespaces_in
from opreg.readers.python.wrappers import WrapperSummary, awaits_call, run_uncalled, wrappers_in


def read_file(
    path: str,
    provider: Provider,
    configured: Mapping[str, Wrapper],
    visible_exports: Sequence[Export],
    computed_key: str | None,
) -> ReadFile:
    module = provider.module(path)
    interpreter = Interpreter(RegisteringCode(module, provider, configured, visible_exports), execute)
    interpreter.computed_key = computed_key
    read = _FileReader(interpreter).read()
    not_read = (
        *_broken_statements(module, visible_exports),
        *code_in_strings(module),
        *read.reading.not_read,
    )
    imports = _outside_packages(module, provider) if read.reading.declarations else ()
    reading = replace(read.reading, not_read=not_read, comments=comments_of(module), imports=imports)
    return replace(read, reading=reading)


def _outside_packages(module: PythonModule, provider: Provider) -> tuple[str, ...]:
    names = (name for names in module.imports.values() for name in names if not name.relative)
    by_package = {name.dotted.partition(".")[0]: name for name in names if not name.is_never_in_project}
    return tuple(
        sorted(package for package, name in by_package.items() if not provider.locate(name.child("_")))
    )


def _broken_statements(module: PythonModule, visible_exports: Sequence[Export]) -> Iterator[NotRead]:
    """A statement that names no way to register is listed too, but lowers no finding."""
    words = [*CALLER_WORDS, "library", "Library", "impl", *(export.name for export in visible_exports)]
    suspect = module.lines_with(words) if module.broken else []
    for each in module.broken:
        may_register = any(each.first_line <= line <= each.last_line for line in suspect)
        yield NotRead(
            Location(module.path, each.line, each.column),
            f"this statement does not parse as Python: {each.message}",
            supplies=ALL_SUPPLIES if may_register else (),
        )


class _FileReader:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._module = interpreter.module
        self._wrappers: dict[FunctionNode, WrapperSummary] = {}
        self._direct_lines: list[int] = []
        """The lines that register, other than by calling a function that is no wrapper."""
        self._variables: dict[str, Value] = {}
        """The globals that registering statements assign."""
        self._recorded: set[Declaration] = set()

    def read(self) -> ReadFile:
        interpreter, collected = self._interpreter, self._interpreter.collected
        interpreter.allow_steps(len(self._module.text))
        exports = {
            name: Export(name, value, True) for name, value in interpreter.registering.imported.items()
        }
        if_uncalled: list[tuple[str, Reading]] = []
        try:
            self._wrappers, self._direct_lines = wrappers_in(interpreter)
            interpreter.wrappers = set(self._wrappers)
            self._import()
            interpreter.at_import = False
            self._recorded.update(map(_identity, collected.declarations))
            with self._within_limits(Location(self._module.path)):
                waiting = self._run_uncalled()
                exports |= {each.name: each for each in exports_of(interpreter, self._variables)}
                if_uncalled += self._run_with_defaults(waiting)
        except OutOfStepsError as error:
            for namespace in self._namespaces():
                collected.add_not_read(NotRead(interpreter.location, error.message, namespace))
        called = interpreter.called_wrappers.union(
            *(each.called_wrappers for each in self._wrappers.values())
        )
        return ReadFile(
            _reading_of(collected), tuple(sorted(exports.values())), tuple(sorted(called)), tuple(if_uncalled)
        )

    def _namespaces(self) -> Sequence[str | None]:
        """The namespaces that the file adds to or names. None means any, as a wrapper may choose it."""
        interpreter = self._interpreter
        registering, collected = interpreter.registering, interpreter.collected
        seen = {each.library.namespace for each in collected.declarations if isinstance(each, Entry)}
        seen |= {each.namespace for each in collected.not_read.values() if each.namespace}
        names = (
            name for alias in registering.imported for name in registering.meanings(self._module, [alias])
        )
        if not seen and any(not name.dotted.startswith("torch.") for name in names):
            return [None]
        return sorted(seen | namespaces_in(self._module.text)) or [None]

    @contextmanager
    def _within_limits(self, location: Location) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            self._interpreter.collected.add_not_read(NotRead(location, "the code is nested too deeply"))

    def _import(self) -> None:
        interpreter, module = self._interpreter, self._module
        variables = interpreter.globals_of(module)
        for index in module.statements_on(interpreter.registering.lines):
            variables.position = index
            with self._within_limits(Location(module.path, module.statements[index].lineno)):
                self._variables |= interpreter.run_statement(module, index).variables
        variables.position = len(module.statements)

    def _run_uncalled(self) -> list[tuple[Closure, Uncalled]]:
        """Runs what is no wrapper, and gives the wrappers that were not called."""
        interpreter, waiting = self._interpreter, []
        # Running a function can add to the list.
        for each in interpreter.uncalled:
            if isinstance(value := each.value, Instance):
                self._run(
                    each,
                    value.of.node,
                    partial(calls.call, interpreter, value, Arguments([], rest=Unknown())),
                )
            elif not awaits_call(interpreter, value) or self._only_calls_others(value):
                continue
            elif value.node in self._wrappers:
                waiting.append((value, each))
            else:
                self._run(
                    each,
                    value.node,
                    partial(run_uncalled, interpreter, value, as_wrapper=bool(each.statement)),
                )
        return waiting

    def _only_calls_others(self, function: Closure) -> bool:
        """What such a function registers is found where those others are run."""
        is_own = function.scope.module is self._module and not calls.is_nested(function)
        return is_own and not spans_any(function.node, self._direct_lines, since=function.node.lineno)

    def _run_with_defaults(self, waiting: list[tuple[Closure, Uncalled]]) -> Iterator[tuple[str, Reading]]:
        """Reads each uncalled wrapper with its defaults. That counts only if no other file calls it."""
        interpreter = self._interpreter
        called = interpreter.entered.union(
            *(self._wrappers[function.node].entered for function, _ in waiting)
        )
        collected, recorded = interpreter.collected, self._recorded
        for function, each in waiting:
            if function.node not in called:
                interpreter.collected, self._recorded = Collected(), set(recorded)
                try:
                    self._run(
                        each, function.node, partial(run_uncalled, interpreter, function, with_defaults=True)
                    )
                    reading = _reading_of(interpreter.collected)
                finally:
                    interpreter.collected = collected
                yield calls.reference_to(function).name, reading

    def _run(self, uncalled: Uncalled, node: FunctionNode | ast.ClassDef, run: Callable[[], object]) -> None:
        """Runs code under an atom of its own, and keeps what no earlier run has found."""
        interpreter, declarations = self._interpreter, self._interpreter.collected.declarations
        if uncalled.statement:
            interpreter.user_statement = uncalled.statement
        elif isinstance(uncalled.value, Closure):
            interpreter.at(node, uncalled.value.scope)
        module, statement = interpreter.user_statement
        name = node.name if isinstance(node, ast.ClassDef) else function_name(node)
        location, count = interpreter.location, len(declarations)
        called = Guard(
            f"when {name} is called",
            Atom("flow", f"{name} of {module.identity(statement)} is called"),
            location,
        )
        with self._within_limits(location), interpreter.under(*uncalled.guards, called):
            run()
        declarations[count:] = [d for d in declarations[count:] if _identity(d) not in self._recorded]
        self._recorded.update(map(_identity, declarations[count:]))


def _reading_of(collected: Collected) -> Reading:
    return Reading(
        declarations=tuple(collected.declarations),
        calls=tuple(collected.calls),
        not_read=tuple(collected.not_read.values()),
    )


def _identity(declaration: Declaration) -> Declaration:
    """A declaration apart from the way in which it was reached."""
    if isinstance(declaration, Entry):
        return replace(declaration, condition=(), library=replace(declaration.library, condition=()))
    return replace(declaration, condition=())
