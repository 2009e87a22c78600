"""Variables. A module's top-level statements are run on demand, when one of their names is looked up."""

import builtins
import math
import typing
from bisect import bisect_right, insort

from opreg.readers.python.api_names import API
from opreg.readers.python.imports import Name, locate
from opreg.readers.python.machine import Machine
from opreg.readers.python.outline import Outline, Statement, UnparsableError
from opreg.readers.python.values import CONSTANTS, Rest, Scope, Unknown, Value
from opreg.source.text import UnreadableFileError

UNBOUND = Unknown()
_NUMBERS = {"math.inf": math.inf, "torch.inf": math.inf, "math.pi": math.pi, "math.e": math.e}


class Module:
    def __init__(self, machine: Machine, outline: Outline) -> None:
        self._machine = machine
        self._outline = outline
        self.position = len(outline.statements)
        """The statement that the import has reached."""
        self.overrides: dict[str, Value] = {}
        """What functions have assigned to globals."""
        self._scopes: dict[int, Scope] = {}
        self._versions: dict[str, list[int]] = {}
        self._binders_run: dict[str, int] = {}
        self._opened: set[str] = set()

    def run(self, statement: Statement) -> Scope:
        if statement.index not in self._scopes:
            scope = self._scopes[statement.index] = Scope(self._outline, position=statement.index)
            self._machine.execute(self._outline.parsed(statement), scope)
            for name in scope.variables:
                insort(self._versions.setdefault(name, []), statement.index)
        return self._scopes[statement.index]

    def get(self, name: str, position: int | None = None) -> Value:
        """A global as the statement at `position` sees it, or else as it is now."""
        if name in self.overrides:
            return self.overrides[name]
        value = self._assigned(name, self.position if position is None else position)
        if value is UNBOUND:
            return self._star_imported(name)
        settled = self._machine.at_import and self._outline is self._machine.outline
        if isinstance(value, CONSTANTS) and not settled and self._outline.is_rebound_in_a_function(name):
            return Unknown()
        if isinstance(value, list | dict) and name not in self._opened:
            self._opened.add(name)
            if self._outline.grows_in_a_function(name):
                leave_open(value)
        return value

    def _assigned(self, name: str, position: int) -> Value:
        if position in self._scopes and name in self._scopes[position].variables:
            return self._scopes[position].variables[name]
        binders = self._outline.binders(name)
        while (done := self._binders_run.get(name, 0)) < len(binders) and binders[done].index < position:
            self._binders_run[name] = done + 1
            with self._machine.aside():
                self.run(binders[done])
        versions = self._versions.get(name, [])
        count = bisect_right(versions, position)
        return self._scopes[versions[count - 1]].variables[name] if count else UNBOUND

    def _star_imported(self, name: str) -> Value:
        for module in reversed(self._outline.imports.get("*", [])):
            candidate = module.child(name)
            if candidate.dotted in API or (module.dotted == "typing" and name in typing.__all__):
                return candidate
            if self._machine.resolve(candidate) is not candidate:
                return candidate
        return UNBOUND


def leave_open(container: list[Value] | dict[Value, Value]) -> None:
    """Marks a container that code which is not followed may add to."""
    if isinstance(container, list):
        container.append(Rest())
    else:
        container[Rest()] = Unknown()


class Namespaces:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._modules: dict[Outline, Module] = {}
        self._resolving: set[tuple[str, str]] = set()
        self._absent: set[tuple[str, str]] = set()
        """What the look-up under way did not find. Star imports can lead there in very many ways."""

    def module(self, outline: Outline) -> Module:
        if outline not in self._modules:
            self._modules[outline] = Module(self._machine, outline)
        return self._modules[outline]

    def lookup(self, name: str, scope: Scope) -> Value:
        value = self._stored(name, scope)
        if value is not UNBOUND:
            return self._machine.narrow(value)
        return Name(f"builtins.{name}") if name[0] != "_" and hasattr(builtins, name) else Unknown()

    def _stored(self, name: str, scope: Scope) -> Value:
        position, current = scope.position, scope
        while current.parent:
            if name in current.variables:
                return current.variables[name]
            current = current.parent
        return self.module(scope.outline).get(name, position)

    def assign(self, name: str, value: Value, scope: Scope) -> None:
        owner = scope.outer_names.get(name, scope)
        if self._machine.guards != (owner.guards if owner else ()):
            old = owner.variables.get(name, UNBOUND) if owner and owner.parent else self._stored(name, scope)
            value = self._machine.only_here(value) if old is UNBOUND else self._machine.overlay(value, old)
        overrides = self.module(scope.outline).overrides
        if owner and not owner.parent:
            overrides.pop(name, None)
        (owner.variables if owner else overrides)[name] = value

    def resolve(self, name: Name) -> Value:
        if name.dotted in _NUMBERS:
            return _NUMBERS[name.dotted]
        if not (found := locate(name, self._machine.provider)):
            return name
        path, (first, *others) = found
        if not self._resolving:
            self._absent.clear()
        if (path, first) in self._resolving or (path, first) in self._absent:
            return name
        self._resolving.add((path, first))
        try:
            value = self.module(Outline.of(path, self._machine.provider)).get(first)
        except (UnreadableFileError, UnparsableError):
            return name
        finally:
            self._resolving.remove((path, first))
        if value is UNBOUND:
            self._absent.add((path, first))
            return name
        for attribute in others:
            value = self._machine.attribute(value, attribute)
        return value
