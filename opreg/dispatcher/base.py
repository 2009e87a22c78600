"""A base: one PyTorch version's keys and rules, and the registrations that a dispatcher starts with."""

import re
from functools import cached_property

from msgspec import Struct

from opreg.diagnostics import Origin
from opreg.dispatcher.facts import CppFacts, ObservedFacts, OutsideFacts, PythonFacts
from opreg.dispatcher.packing import PackedFacts, unpacked
from opreg.dispatcher.records import OperatorState, Registered
from opreg.keys import KeyData, KeyModel, names


class Rules(Struct, frozen=True, forbid_unknown_fields=True):
    """Where PyTorch versions behave differently. The probe measures each by experiment."""

    refreshed_by: dict[str, tuple[str, ...]]
    """For an Autograd key, the keys at which a change also refreshes its stored slot."""
    inert_aliases: tuple[str, ...]
    """Aliases that registration does not expand: a kernel there refreshes no slot, a fallback fills none."""
    mask_sees_thread: bool
    """Whether the thread's include set helps to choose the backend whose fallthroughs apply."""
    replaceable_fallbacks: tuple[str, ...]
    quiet_overrides: tuple[str, ...]
    """The keys at which overriding a kernel gives no warning."""
    grammar: tuple[str, ...]
    """The optional features that the schema parser has."""
    tags: tuple[str, ...]
    checked_tags: tuple[str, ...]
    """The tags that `torch.library` checks against the schema."""
    python_overrides: bool
    """The default of `allow_override` in `torch.library`."""
    unnamed_in_python: tuple[str, ...]
    """Real keys whose names `torch.library` does not accept."""
    disabled_hooks_run: bool
    """Whether saved-tensor hooks that were installed before they were disabled go on running."""
    modes_prefer_backend: bool
    """Whether a device's kernel keeps the proxy and functional modes from taking the composite."""


class Contents(Struct, frozen=True):
    """Registrations at rest. An operator stays packed until it is asked for, so a query pays for one."""

    operators: dict[str, bytes] = {}
    """Compressed, as kernels repeat their paths and signatures, and every query reads all of these."""
    fallbacks: dict[str, Registered] = {}
    owners: dict[str, Origin] = {}
    """Each namespace's DEF library."""
    classes: frozenset[str] = frozenset()

    def operator(self, name: str) -> OperatorState:
        return unpacked(self.operators[name], OperatorState)


Release = tuple[int, int]
"""A minor release, such as `(2, 16)`."""


def release_of(version: str) -> Release:
    major, minor, *_ = [*map(int, re.findall(r"\d{1,9}", version)), 0, 0]
    return major, minor


def spelled(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


class Base(Struct, frozen=True, dict=True):
    torch: str
    """The full version, such as `2.16.0+cu130`."""
    key_data: KeyData
    rules: Rules
    contents: Contents
    facts: PackedFacts = PackedFacts()
    facts_are_exact: bool = True
    """False if some come from another release, because this one is not bundled."""

    @property
    def release(self) -> Release:
        return release_of(self.torch)

    @cached_property
    def cpp(self) -> CppFacts:
        return self.facts.group("cpp", CppFacts)

    @cached_property
    def outside(self) -> OutsideFacts:
        return self.facts.group("outside", OutsideFacts)

    @cached_property
    def python(self) -> PythonFacts:
        return self.facts.group("python", PythonFacts)

    @cached_property
    def observed(self) -> ObservedFacts:
        return self.facts.group("observed", ObservedFacts)

    def overloads(self, packet: str) -> list[str]:
        """All that `torch.ops` can reach under a name: also TorchScript's, and those that an import adds."""
        return self._packets.get(packet, [])

    def schemas(self, name: str) -> tuple[str, ...]:
        """Those that are known for one of `overloads`. TorchScript can have several under one name."""
        if name in self.contents.operators:
            definition = self.contents.operator(name).definition
            return (definition.schema,) if definition else ()
        imported = self.outside.on_import.get(name)
        return (imported.schema,) if imported and imported.schema else self.outside.script.get(name, ())

    @cached_property
    def _packets(self) -> dict[str, list[str]]:
        packets: dict[str, list[str]] = {}
        for name in (*self.contents.operators, *self.outside.script, *self.outside.on_import):
            packets.setdefault(name.partition(".")[0], []).append(name)
        return packets

    @cached_property
    def keys(self) -> KeyModel:
        return KeyModel(self.key_data)

    @cached_property
    def autograd_key(self) -> dict[str, str]:
        """For each backend key, the Autograd key that serves it."""
        return {key: slot for slot, triggers in self.rules.refreshed_by.items() for key in triggers}

    def slots_of(self, key: str) -> tuple[str, ...]:
        """The slots that registering at `key` reaches."""
        return () if key in self.rules.inert_aliases else self.keys.expand(key)

    def slots_refreshed_by(self, key: str) -> tuple[str, ...]:
        """The stored slots that PyTorch recomputes when a kernel or fallback at `key` comes or goes."""
        slots = self.slots_of(key)
        if key in names.GENERAL_COMPOSITES:
            return (*slots, names.UNDEFINED)
        return (*slots, self.autograd_key[key]) if key in self.autograd_key else slots

    def emptied(self) -> "Base":
        """The same keys and rules, with nothing registered."""
        facts = self.facts.only("python")
        return Base(self.torch, self.key_data, self.rules, Contents(), facts, self.facts_are_exact)
