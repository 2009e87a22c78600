"""Why a running PyTorch lacks what its error asks for, as far as the user's inputs can tell."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import counted, listed
from opreg.dispatcher.lookup import similar_operators
from opreg.keys import KeyModel, names
from opreg.loader import Build, Planned, PlannedImpl
from opreg.loader.planning import PlannedFallback, key_of
from opreg.loader.unread import reaches
from opreg.model.conditions import Guard, implies
from opreg.model.declarations import Supply
from opreg.query.why.fields import Message
from opreg.schema import OperatorName

CauseName = Literal[
    "never-written",
    "compiled-out",
    "other-key",
    "not-loaded",
    "refused",
    "not-read",
    "load-error",
    "ran-twice",
    "fallback",
    "not-dispatched-on",
    "lint-finding",
]


class Cause(Struct, frozen=True):
    name: CauseName
    finding: str
    help: str | None = None
    """None where the advice for the message as such is the right one."""


def of_kernel(
    build: Build, operator: str, key: str, noun: str, present: Collection[str] = ()
) -> Cause | None:
    """`present` holds the keys at which the running PyTorch does have a kernel for the operator."""
    keys = build.dispatcher.keys
    inventory, name = build.inventory, OperatorName.split(operator)
    kernels = [each for each in build.plan if isinstance(each, PlannedImpl) and not each.declaration.implicit]
    own = [each for each in inventory.impls_for(name) if not each.declaration.implicit]
    defs = inventory.defs_for(name)
    if serving := [planned for planned in own if _serves(keys, planned.key, key)]:
        # The operator exists, so whatever guards its only def, or a kernel that is there, holds.
        loaded = [
            planned
            for planned in own
            if planned.key in present and sum(o.key == planned.key for o in own) == 1
        ]
        return _of_written(build, serving, noun, [*(defs if len(defs) == 1 else ()), *loaded])
    if misplaced := _misplaced(build, name, key, own, kernels):
        return misplaced
    if fallback := of_fallback(build, key):
        return fallback
    # The kernels of an operator that another package defines may well be in that package.
    is_backend = any(each.key == key and inventory.in_base(each.name) for each in kernels)
    if not (defs or (inventory.in_base(name) and is_backend)):
        return None
    return _of_unwritten(build, name, "kernels", f"{noun} for {operator}")


def fallbacks_at(build: Build, key: str) -> list[PlannedFallback]:
    return [each for each in build.plan if isinstance(each, PlannedFallback) and each.key == key]


def of_fallback(build: Build, key: str) -> Cause | None:
    """With one in place, the dispatcher would not have missed a kernel."""
    fallbacks = fallbacks_at(build, key)
    return _of_written(build, fallbacks, f"{key} fallback", []) if fallbacks else None


def of_load_error(message: Message) -> Cause | None:
    if not (line := message.details.get("load_error")):
        return None
    return Cause(
        "load-error",
        f"higher up, the text says that a library did not load: {line}",
        "if that library should register it, mend this first: it is missing, lacks one that it needs, or was "
        "built for another PyTorch or device.",
    )


def of_def(build: Build, operator: str, *, any_overload: bool) -> Cause | None:
    inventory, name = build.inventory, OperatorName.split(operator)
    if defs := inventory.defs_for(name, any_overload=any_overload):
        return _of_written(build, defs, "def", [])
    if name.namespace in inventory.own_namespaces:
        return _of_unwritten(build, name, "defs", f"def of {operator}")
    return None


def place_of(planned: Planned) -> str:
    return planned.declaration.origin.place


def _serves(keys: KeyModel, registered_at: str, key: str) -> bool:
    if key == names.UNDEFINED:
        return registered_at in (names.COMPOSITE_EXPLICIT, names.COMPOSITE_IMPLICIT, names.BACKEND_SELECT)
    if key == names.AUTOGRAD:
        return registered_at in (names.AUTOGRAD, names.COMPOSITE_IMPLICIT)
    return registered_at == key or keys.in_alias(key, registered_at)


def _of_written(build: Build, plan: Sequence[Planned], noun: str, loaded: Sequence[Planned]) -> Cause:
    """Judges by the least conditional registration: if one is unconditional, no `#if` is to blame.

    `loaded` holds the registrations that the running program is known to have.
    """
    known = tuple(guard for planned in loaded for guard in planned.declaration.condition)
    guards, planned = min(
        ((_undecided_guards(planned, known), planned) for planned in plan), key=lambda each: len(each[0])
    )
    key = key_of(planned)
    is_composite = key in build.dispatcher.keys.aliases and key != names.AUTOGRAD
    where = f"the {f'{key} kernel' if is_composite else noun} is registered at {place_of(planned)}"
    if planned in build.refused:
        return Cause("refused", f"{where}, but PyTorch would refuse it.", "`opreg load` says why.")
    file = _file_of(planned)
    is_python = file.endswith(".py")
    # A registry only describes code, and may not say where that is.
    file = (
        file if planned.file.kind == "source" or file != planned.file.path else "the code that registers it"
    )
    is_file_loaded = planned.file.kind == "source" and any(_file_of(other) == file for other in loaded)
    if guards:
        conditions = listed(f"`{guard.text}` ({guard.location})" for guard in guards)
        fix = (
            "make that condition true when the module is imported"
            if is_python
            else "rebuild with that condition true"
        )
        rest = "" if is_file_loaded else f"; if it already is, {file} is not loaded"
        return Cause("compiled-out", f"{where}, but only under {conditions}.", f"{fix}{rest}.")
    if planned.library and not planned.library.kept_alive:
        finding = f"{where}, through a `Library` that is garbage-collected, which undoes it."
        return Cause("not-loaded", finding, "keep the `Library` in a module-level variable.")
    if is_file_loaded:
        finding = f"{where}; the rest of that file is loaded, so what runs may be older than these sources."
        return Cause("not-loaded", finding, "rebuild and reinstall, and check which copy Python imports.")
    help = (
        f"import {file} before the call."
        if is_python
        else f"check that the build compiles and links {file}, and that its library is imported before the "
        "call. A static library needs `--whole-archive`."
    )
    return Cause("not-loaded", f"{where}, but the running program has not loaded it.", help)


def _undecided_guards(planned: Planned, known: tuple[Guard, ...]) -> list[Guard]:
    return [guard for guard in planned.declaration.condition if not implies(known, (guard,))]


def _file_of(planned: Planned) -> str:
    return (
        planned.file.path
        if planned.file.kind == "source"
        else place_of(planned).rpartition(":")[0] or planned.file.path
    )


def _of_unwritten(build: Build, name: OperatorName, supply: Supply, what: str) -> Cause:
    if unread := [each for each in build.inventory.unread.places if reaches(each, name, supply)]:
        places = f"{counted(len(unread), 'place')} could not be read, such as {unread[0].location}"
        return Cause("not-read", f"opreg found no {what} in the inputs, but {places}.")
    return Cause("never-written", f"the inputs have no {what}, in any build: it was never written.")


def _misplaced(
    build: Build, name: OperatorName, key: str, own: Sequence[PlannedImpl], kernels: Sequence[PlannedImpl]
) -> Cause | None:
    keys = build.dispatcher.keys
    for planned in own:
        if _seems_meant_for(keys, planned, key, own):
            place = place_of(planned)
            finding = f"the kernel at {place} is registered at {planned.key}, which does not serve {key}."
            return Cause("other-key", finding, f"if it is meant for {key}, register it there.")
    strays = {str(e.name): e for e in kernels if e.key == key and not build.inventory.may_be_defined(e.name)}
    for stray in similar_operators(str(name), list(strays)):
        finding = (
            f"the {key} kernel at {place_of(strays[stray])} is registered for {stray}, which has no def."
        )
        return Cause("other-key", finding, f"if it is meant for {name}, correct its name.")
    return None


def _seems_meant_for(keys: KeyModel, planned: PlannedImpl, key: str, own: Sequence[PlannedImpl]) -> bool:
    """A kernel for another device is no mistake, unless its name or its file speaks of the wanted one."""
    at, device = planned.key, keys.backend_of(key)
    if not (device and keys.is_backend(key)) or key == names.META:
        return False
    if keys.is_autograd(at):
        computes = any(keys.is_backend(other.key) for other in own)
        return not computes and at in (names.AUTOGRAD, names.AUTOGRAD + device)
    other = keys.backend_of(at)
    if not (other and keys.is_backend(at)) or at == names.META:
        return False
    if other == device:
        return key == device
    name = planned.declaration.kernel.name
    words = set(re.findall(r"[a-z]+", f"{name or ''} {_file_of(planned).rpartition('/')[2]}".lower()))
    words |= {"cuda"} if "cu" in words else set()
    # PyTorch for ROCm gives its tensors the CUDA key.
    return (device.lower() in words and other.lower() not in words) or (at, key) == ("HIP", "CUDA")
