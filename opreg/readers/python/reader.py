"""Reads one Python file: first what its import does, then the functions that nothing in it calls."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.model.conditions import Condition, Fact, Guard
from opreg.model.declarations import Declaration, Entry, NotRead, Reading
from opreg.project.wrappers import Wrapper
from opreg.readers.python.api_names import LIBRARY_LEADS
from opreg.readers.python.calls import is_nested, may_register
from opreg.readers.python.interpreter import Interpreter
from opreg.readers.python.leads import is_used_elsewhere, leads_to, reexport_leads
from opreg.readers.python.machine import OutOfStepsError, Place
from opreg.readers.python.outline import Outline, Statement, UnparsableError
from opreg.readers.python.reach import Project
from opreg.readers.python.seeds import SEEDS
from opreg.readers.python.values import Arguments, Class, Closure, Instance, Unknown, Value
from opreg.source.text import UnreadableFileError

WHOLE_PARSE_LIMIT = 4096
"""In a file with more characters, only the top-level statements that are needed are parsed."""


def read_file(
    path: str, provider: Provider, wrappers: Mapping[str, Wrapper], relays: tuple[str, ...]
) -> Reading:
    try:
        provider.text(path)  # Other modules count by their parts, this one as a whole.
        outline = Outline.of(path, provider)
    except UnreadableFileError as error:
        return Reading(not_read=(NotRead(location=Location(path), reason=error.message, help=error.help),))
    comments = tuple(outline.comments())
    try:
        if len(outline.text) <= WHOLE_PARSE_LIMIT or "\0" in outline.text or outline.is_left_open:
            outline.parse_whole()
        reading = _FileReader(Interpreter(outline, Project(provider, wrappers, relays))).read()
    except UnparsableError as error:
        location = error.location if error.location.path == path else Location(path)
        reading = Reading(not_read=(NotRead(location=location, reason=error.message),))
    return replace(reading, comments=comments)


class _FileReader:
    def __init__(self, machine: Interpreter) -> None:
        self._machine = machine
        self._outline = machine.outline
        self._findings = machine.findings
        self._module = machine.namespaces.module(machine.outline)
        self._exported: dict[str, Value] = {}
        self._recorded: set[Declaration] = set()

    def read(self) -> Reading:
        machine, findings = self._machine, self._findings
        machine.allow_steps(len(self._outline.text))
        try:
            self._import()
            machine.at_import = False
            self._recorded.update(map(_identity, findings.declarations))
            with self._within_limits(Location(self._outline.path)):
                self._run_uncalled()
        except OutOfStepsError as error:
            findings.add_not_read(NotRead(machine.location, error.message))
        return Reading(
            declarations=tuple(findings.declarations),
            diagnostics=tuple(dict.fromkeys(findings.diagnostics)),
            not_read=tuple(findings.not_read.values()),
            leads=tuple(sorted(findings.leads)),
        )

    @contextmanager
    def _within_limits(self, location: Location) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            self._findings.add_not_read(NotRead(location, "the code is nested too deeply"))

    def _import(self) -> None:
        for statement in self._registering_statements():
            self._module.position = statement.index
            with self._within_limits(Location(self._outline.path, statement.line)):
                self._exported |= self._module.run(statement).variables
        self._module.position = len(self._outline.statements)

    def _registering_statements(self) -> list[Statement]:
        outline, reach = self._outline, self._machine.reach(self._outline)
        statements = [s for s in outline.statements if not outline.is_import(s)]
        found = [s for s in statements if reach.covers(s.start, s.end)]
        if not found and not any(word in outline.text for word in (*SEEDS, *LIBRARY_LEADS)):
            # Only a wrapper's name can have led here, so it is worth a longer search.
            reach.follow_calls()
            found = [s for s in statements if reach.covers(s.start, s.end)]
        self._findings.leads.update(reexport_leads(outline, reach))
        return found

    def _run_uncalled(self) -> None:
        machine = self._machine
        self._add_alias_leads()
        wrappers: list[tuple[Closure, Condition]] = []
        # Running a function can add to the list.
        for value, guards, site in machine.uncalled:
            if isinstance(value, Instance):
                self._run(
                    value.of.node.name,
                    guards,
                    site,
                    partial(machine.call, value, Arguments([], rest=Unknown())),
                )
            elif not machine.awaits_call(value):
                continue
            elif not is_nested(value) and machine.trial(value).is_wrapper:
                wrappers.append((value, guards))
            else:
                self._run(
                    _name(value),
                    guards,
                    site,
                    partial(machine.run_uncalled, value, as_wrapper=bool(site)),
                    value,
                )
        self._run_wrappers(wrappers)

    def _run_wrappers(self, wrappers: list[tuple[Closure, Condition]]) -> None:
        """A wrapper is read at its callers. One that has none is run with its defaults."""
        machine = self._machine
        functions = [v for v, _, _ in machine.uncalled if isinstance(v, Closure) and not is_nested(v)]
        for function in functions:
            if may_register(machine, function) and machine.trial(function).is_wrapper:
                self._add_leads(*self._names_of(function))
        called = machine.entered.union(*(machine.trial(function).entered for function, _ in wrappers))
        for function, guards in wrappers:
            if function.node not in called and not any(map(self._used_elsewhere, self._names_of(function))):
                self._run(
                    _name(function),
                    guards,
                    None,
                    partial(machine.run_uncalled, function, with_defaults=True),
                    function,
                )

    def _run(
        self,
        name: str,
        guards: Condition,
        site: Place | None,
        run: Callable[[], object],
        function: Closure | None = None,
    ) -> None:
        """Runs code under a fact of its own, and keeps what no earlier run has found."""
        machine, declarations = self._machine, self._findings.declarations
        if site:
            machine.site = site
        elif function:
            machine.at(function.node, function.scope)
        location, count = machine.location, len(declarations)
        called = Guard(f"when {name} is called", Fact("flow", f"{name} at {location} is called"), location)
        with self._within_limits(location), machine.under(*guards, called):
            run()
        declarations[count:] = [d for d in declarations[count:] if _identity(d) not in self._recorded]
        self._recorded.update(map(_identity, declarations[count:]))

    def _add_alias_leads(self) -> None:
        for name, stored in self._exported.items():
            value = self._machine.narrow(stored)
            if isinstance(value, Class) or (isinstance(value, Closure) and _name(value) == name):
                continue
            if name not in self._outline.defined_names and may_register(self._machine, value):
                self._add_leads(name)
                if isinstance(value, Closure) and self._used_elsewhere(name):
                    self._machine.entered.add(value.node)

    def _names_of(self, function: Closure) -> list[str]:
        owner = function.scope.of_class
        if owner is None:
            return [_name(function)]
        instances = [
            n for n, value in self._exported.items() if isinstance(value, Instance) and value.of is owner
        ]
        return [owner.node.name, *(n for n in instances if n not in self._outline.defined_names)]

    def _add_leads(self, *names: str) -> None:
        self._findings.leads.update(lead for name in names for lead in leads_to(name, self._outline.path))

    def _used_elsewhere(self, name: str) -> bool:
        return is_used_elsewhere(name, self._outline.path, self._machine.provider)


def _name(function: Closure) -> str:
    return getattr(function.node, "name", "a lambda")


def _identity(declaration: Declaration) -> Declaration:
    """A declaration apart from the way in which it was reached."""
    if isinstance(declaration, Entry):
        return replace(declaration, condition=(), library=replace(declaration.library, condition=()))
    return replace(declaration, condition=())
