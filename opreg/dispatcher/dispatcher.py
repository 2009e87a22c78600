"""The dispatcher: every operator, fallback and namespace owner of one build."""

from collections.abc import Callable, Iterable
from typing import Any

from opreg.diagnostics import Origin
from opreg.dispatcher import errors
from opreg.dispatcher.base import Base, Contents
from opreg.dispatcher.lookup import resolve_name
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.packing import packed
from opreg.dispatcher.records import Definition, OperatorState, Registered
from opreg.dispatcher.signatures import (
    check_against_declaration,
    check_against_def,
    check_against_kernels,
    check_cpp_signature,
)
from opreg.keys import KeySet
from opreg.schema import Schema

MAX_ARGUMENTS = 64

Undo = Callable[[], None]


class Dispatcher:
    """One build of PyTorch: a base, and whatever is registered on it. Dispatchers share no state."""

    def __init__(self, base: Base, changes: Contents | None = None) -> None:
        """`changes` restores what `changes()` returned for the same base."""
        start = changes or base.contents
        self.base = base
        self.keys = base.keys
        self.fallbacks = dict(start.fallbacks)
        self.owners = dict(start.owners)
        self.classes = set(start.classes)
        self.has_warned_of_override = False
        self._attached: dict[type, Any] = {}
        """By its class, what a higher layer keeps for as long as the dispatcher lives: its runtime."""
        self._restored = changes or Contents()
        self._operators: dict[str, Operator | None] = {}
        self._changed: dict[str, None] = dict.fromkeys(self._restored.operators)
        """In the order of their defs."""
        self._changed_fallbacks: set[str] = set()

    def keyset(self, *keys: str) -> KeySet:
        """The set of these keys: `dispatcher.keyset("CPU", "AutogradCPU")`."""
        return KeySet(self.keys, self.keys.bits_of(keys))

    def operator_names(self) -> list[str]:
        """Every operator, sorted. As in PyTorch, one with kernels and no def counts."""
        names = {*self.base.contents.operators, *self._restored.operators, *self._operators}
        return sorted(name for name in names if self._operators.get(name, True))

    def changed_names(self) -> list[str]:
        """The operators that were defined or implemented on top of the base, sorted."""
        return sorted(name for name in self._changed if self.has(name))

    def overloads(self, stem: str) -> list[str]:
        """In the order of their defs, in which PyTorch tries them. A snapshot does not record that order."""
        builtin = self.base.contents.operators
        names = dict.fromkeys([*sorted(builtin), *self._changed])
        return [name for name in names if name.partition(".")[0] == stem and self.has(name)]

    def operator(self, name: str) -> Operator:
        """The operator that `aten::add.Tensor`, `torch.ops.aten.mm.default` or a bare `mm` means."""
        found = self.find(name) or self.find(resolve_name(name, self.has, self.operator_names, self._is_own))
        assert found is not None
        return found

    def _is_own(self, name: str) -> bool:
        definition = self.operator(name).definition
        return not (definition and definition.builtin)

    def has(self, name: str) -> bool:
        if name in self._operators:
            return self._operators[name] is not None
        return name in self._restored.operators or name in self.base.contents.operators

    def find(self, name: str) -> Operator | None:
        """The operator of exactly this name."""
        if name not in self._operators:
            if not self.has(name):
                return None
            contents = self._restored if name in self._restored.operators else self.base.contents
            operator = self._operators[name] = Operator(
                name, contents.operator(name), self.base, self.fallbacks
            )
            for key in self._changed_fallbacks:
                operator.refresh(key)
        return self._operators[name]

    def changes(self) -> Contents:
        """What sets this dispatcher apart from its base, in a form that the cache can store."""
        operators = {name: packed(self.operator(name).state) for name in self._changed if self.has(name)}
        return Contents(operators, dict(self.fallbacks), dict(self.owners), frozenset(self.classes))

    def register_library(self, namespace: str, origin: Origin) -> Undo:
        if namespace in self.owners:
            raise errors.DuplicateLibraryError(
                f"namespace {namespace} already has a TORCH_LIBRARY, and it can have only one",
                help="make this one a fragment (TORCH_LIBRARY_FRAGMENT)",
                earlier=self.owners[namespace],
            )
        self.owners[namespace] = origin

        def undo() -> None:
            del self.owners[namespace]

        return undo

    def register_def(self, name: str, definition: Definition, schema: Schema) -> Undo:
        operator = self._entry(name)
        if operator.definition:
            raise errors.DuplicateDefError(
                f"{name} is already defined",
                help="remove one def, or give this one an overload name",
                earlier=operator.definition.origin,
            )
        check_against_kernels(operator, schema)
        if len(schema.arguments) > MAX_ARGUMENTS:
            raise errors.InvalidSchemaError(
                f"{name} has {len(schema.arguments)} arguments, and the dispatcher takes {MAX_ARGUMENTS}",
                help="group some of them into a list",
            )
        operator.set_definition(definition, schema)
        self._changed[name] = self._changed.pop(name, None)

        def undo() -> None:
            operator.set_definition(None)
            self._drop_if_empty(operator)

        return undo

    def register_kernel(self, name: str, registered: Registered) -> Undo:
        operator = self._entry(name)
        check_against_declaration(operator, registered, self.base)
        check_cpp_signature(operator, registered)
        check_against_def(operator, registered)
        operator.add_kernel(registered)
        self._changed.setdefault(name)

        def undo() -> None:
            operator.remove_kernel(registered)
            self._drop_if_empty(operator)

        return undo

    def register_fallback(self, registered: Registered) -> Undo:
        key = registered.key
        if key in self.fallbacks and key not in self.base.rules.replaceable_fallbacks:
            raise errors.DuplicateFallbackError(
                f"{key} already has a fallback, and a key can have only one",
                help="remove this one, or register kernels for the operators that need other behaviour",
                earlier=self.fallbacks[key].origin,
            )
        self.fallbacks[key] = registered
        self._refresh_all(key)

        def undo() -> None:
            # PyTorch empties the slot, whichever fallback is in it: one that was replaced is lost.
            self.fallbacks.pop(key, None)
            self._refresh_all(key)

        return undo

    def _entry(self, name: str) -> Operator:
        operator = self.find(name)
        if operator is None:
            operator = self._operators[name] = Operator(name, OperatorState(), self.base, self.fallbacks)
            self._changed[name] = None
        return operator

    def _drop_if_empty(self, operator: Operator) -> None:
        if not operator.definition and not operator.state.kernels:
            self._operators[operator.name] = None

    def _refresh_all(self, key: str) -> None:
        self._changed_fallbacks.add(key)
        for operator in self._live_operators():
            operator.refresh(key)

    def _live_operators(self) -> Iterable[Operator]:
        return filter(None, self._operators.values())
