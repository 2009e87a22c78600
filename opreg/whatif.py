"""Trial registrations on top of a project, and the slots that they change."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from opreg.diagnostics import InputError
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Convention
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.keys import names
from opreg.schema import OperatorName, local_name, namespace_of

PATH = "<what-if>"
"""The file in which edits seem to stand, each on the line of its number."""


class Edit(Struct, frozen=True):
    summary: str
    library: dict[str, Any]
    """An item of a registry's `libraries:` that holds just this registration."""
    operator: str | None = None
    """None for a fallback, which can change every operator."""
    key: str | None = None


class SlotChange(Struct, frozen=True):
    """Slots that changed alike."""

    keys: tuple[str, ...]
    operators: tuple[str, ...]
    before: Slot | None
    after: Slot | None
    is_stale: bool
    """Only the dumped table changed: PyTorch does not refresh the one that calls use."""


def definition(dispatcher: Dispatcher, schema: str) -> Edit:
    """A schema with no namespace goes into the inputs' own, if they have just one."""
    if (namespace := OperatorName.in_schema(schema).namespace) is None:
        operators = map(dispatcher.operator, dispatcher.changed_names())
        own = {namespace_of(op.name) for op in operators if op.definition and not op.definition.builtin}
        if len(own) != 1:
            raise InputError("the schema names no namespace", help=f"write `def NAMESPACE::{schema}`")
        namespace = own.pop()
        schema = f"{namespace}::{schema}"
    library = {"kind": "fragment", "namespace": namespace, "ops": [schema]}
    return Edit(f"def {schema}", library, "".join(schema.partition("(")[0].split()))


def kernel(dispatcher: Dispatcher, operator: str, key: str | None, fields: dict[str, Any]) -> Edit:
    """`fields` are those of a registry's impl."""
    name = dispatcher.operator(operator).name
    namespace, local = namespace_of(name), local_name(name)
    default = names.META if fields.get("fake") else names.COMPOSITE_IMPLICIT
    key = dispatcher.keys.forgiving(key or default)
    if fields.get("fake") and (key != names.META or "convention" in fields):
        raise InputError(
            "a fake is a kernel at Meta", help="give `--fake` with no other key, and no fallthrough"
        )
    entry = {"op": local, **fields} if fields else local
    library = {"kind": "impl", "namespace": namespace, "key": key, "impls": [entry]}
    return Edit(f"impl {name} {key}{_aside(fields.get('convention'))}", library, name, key)


def fallback(dispatcher: Dispatcher, key: str, fields: dict[str, Any]) -> Edit:
    key = dispatcher.keys.forgiving(key)
    entry = fields if fields.keys() - {"convention"} else fields.get("convention", "boxed")
    library = {"kind": "impl", "namespace": "_", "key": key, "fallback": entry}
    return Edit(f"fallback {key}{_aside(fields.get('convention'))}", library, None, key)


def registry_content(edits: Sequence[Edit]) -> bytes:
    """A registry with an edit on each line. JSON is YAML."""
    lines = ",\n".join(json.dumps(edit.library, ensure_ascii=False) for edit in edits)
    return f'{{"libraries": [{lines}]}}'.encode(errors="replace")


def merged_libraries(edits: Sequence[Edit]) -> list[dict[str, Any]]:
    """As a person would write them: neighbours for one namespace and key share a library."""
    libraries: list[dict[str, Any]] = []
    for edit in edits:
        *header, (section, entries) = edit.library.items()
        last = libraries[-1] if libraries else {}
        if section != "fallback" and list(last.items())[:-1] == header:
            last[section] = [*last[section], *entries]
        else:
            libraries.append(dict(edit.library))
    return libraries


def slot_changes(edit: Edit, before: Dispatcher, after: Dispatcher) -> list[SlotChange]:
    """What differs between two dispatchers, of which one has the edit."""
    operators = [edit.operator] if edit.operator else after.operator_names()
    slots = after.keys.slots if edit.operator else after.keys.expand(edit.key or "")
    by_slot: dict[tuple[str, Slot | None, Slot | None, bool], list[str]] = {}
    for name in operators:
        for change in _changes(before.find(name), after.find(name), slots):
            by_slot.setdefault(change, []).append(name)
    groups: dict[tuple[tuple[str, ...], Slot | None, Slot | None, bool], list[str]] = {}
    for (slot, old, new, is_stale), changed in by_slot.items():
        groups.setdefault((tuple(changed), old, new, is_stale), []).append(slot)
    return [SlotChange(tuple(keys), *change) for change, keys in groups.items()]


def _changes(
    before: Operator | None, after: Operator | None, slots: Sequence[str]
) -> Iterator[tuple[str, Slot | None, Slot | None, bool]]:
    if before is None or after is None:
        # A def brings an operator into being, which changes no slot.
        return
    for slot in slots:
        if before.stored_slot(slot) != after.stored_slot(slot):
            yield slot, before.stored_slot(slot), after.stored_slot(slot), False
        elif before.slot(slot) != after.slot(slot):
            yield slot, before.slot(slot), after.slot(slot), True


def _aside(convention: Convention | None) -> str:
    return f" ({convention})" if convention else ""
