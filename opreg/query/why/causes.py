"""Why a running PyTorch lacks what its error asks for, as far as the user's inputs can tell."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from opreg.diagnostics import counted, listed, near_names
from opreg.keys import KeyModel, names
from opreg.model.conditions import Guard, implies
from opreg.model.declarations import DefDecl, ImplDecl

if TYPE_CHECKING:
    from opreg.loader import Loaded, Step

CauseName = Literal["never-written", "compiled-out", "other-key", "not-loaded", "refused", "not-read"]


class Cause(Struct, frozen=True):
    name: CauseName
    finding: str
    help: str | None = None
    """None where the advice for the message as such is the right one."""


def of_kernel(
    loaded: "Loaded", operator: str, key: str, noun: str, present: Collection[str] = ()
) -> Cause | None:
    """`present` holds the keys at which the running PyTorch does have a kernel for the operator."""
    keys = loaded.dispatcher.keys
    steps = [step for step in loaded.steps if _is_written_kernel(step)]
    own = [step for step in steps if _name_in(step, operator) == operator]
    defs = _defs(loaded, operator, any_overload=False)
    if serving := [step for step in own if _serves(keys, step.key or "", key)]:
        # The operator exists, so whatever guards its only def, or a kernel that is there, holds.
        alive = [step for step in own if step.key in present and sum(o.key == step.key for o in own) == 1]
        return _of_written(loaded, serving, noun, [*(defs if len(defs) == 1 else ()), *alive])
    if misplaced := _misplaced(loaded, operator, key, own, steps):
        return misplaced
    # The kernels of an operator that another package defines may well be in that package.
    builtins = loaded.dispatcher.base.contents.operators
    is_backend = any(step.key == key and step.operator in builtins for step in steps)
    if not (defs or (operator in builtins and is_backend)):
        return None
    return _of_unwritten(loaded, operator, f"{noun} for {operator}")


def of_def(loaded: "Loaded", operator: str, *, any_overload: bool) -> Cause | None:
    if defs := _defs(loaded, operator, any_overload=any_overload):
        return _of_written(loaded, defs, "def", [])
    if operator.partition("::")[0] in loaded.scope.own_namespaces:
        return _of_unwritten(loaded, operator, f"def of {operator}")
    return None


def place_of(step: "Step") -> str:
    return step.declaration.origin.place


def _defs(loaded: "Loaded", operator: str, *, any_overload: bool) -> list["Step"]:
    named = ((_name_in(step, operator), step) for steps in loaded.scope.defs.values() for step in steps)
    return [step for name, step in named if (name.partition(".")[0] if any_overload else name) == operator]


def _name_in(step: "Step", operator: str) -> str:
    """A namespace that only the build knows, such as TORCH_EXTENSION_NAME, may be this operator's."""
    name, declaration = step.operator or "", step.declaration
    if isinstance(declaration, DefDecl | ImplDecl) and declaration.library.placeholder:
        return f"{operator.partition('::')[0]}::{name.partition('::')[2]}"
    return name


def _is_written_kernel(step: "Step") -> bool:
    return isinstance(step.declaration, ImplDecl) and not step.declaration.implicit


def _serves(keys: KeyModel, registered_at: str, key: str) -> bool:
    if key == names.UNDEFINED:
        return registered_at in (names.COMPOSITE_EXPLICIT, names.COMPOSITE_IMPLICIT, names.BACKEND_SELECT)
    if key == names.AUTOGRAD:
        return registered_at in (names.AUTOGRAD, names.COMPOSITE_IMPLICIT)
    return registered_at == key or keys.in_alias(key, registered_at)


def _of_written(loaded: "Loaded", steps: Sequence["Step"], noun: str, alive: Sequence["Step"]) -> Cause:
    """The step with the fewest open guards decides: if any has none, no `#if` is to blame."""
    known = tuple(guard for step in alive for guard in step.declaration.condition)
    guards, step = min(((_open_guards(step, known), step) for step in steps), key=lambda each: len(each[0]))
    is_composite = step.key in loaded.dispatcher.keys.aliases and step.key != names.AUTOGRAD
    where = f"the {f'{step.key} kernel' if is_composite else noun} is registered at {place_of(step)}"
    if step in loaded.refused:
        return Cause("refused", f"{where}, but PyTorch would refuse it.", "`opreg load` says why.")
    file = _file_of(step)
    is_python = file.endswith(".py")
    # A registry only describes code, and may not say where that is.
    file = file if step.unit.kind == "source" or file != step.unit.path else "the code that registers it"
    is_file_loaded = step.unit.kind == "source" and any(_file_of(other) == file for other in alive)
    if guards:
        conditions = listed(f"`{guard.text}` ({guard.location})" for guard in guards)
        fix = (
            "make that condition true when the module is imported"
            if is_python
            else "rebuild with that condition true"
        )
        rest = "" if is_file_loaded else f"; if it already is, {file} is not loaded"
        return Cause("compiled-out", f"{where}, but only under {conditions}.", f"{fix}{rest}.")
    if isinstance(step.declaration, DefDecl | ImplDecl) and not step.declaration.library.kept_alive:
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


def _open_guards(step: "Step", known: tuple[Guard, ...]) -> list[Guard]:
    return [guard for guard in step.declaration.condition if not implies(known, (guard,))]


def _file_of(step: "Step") -> str:
    return (
        step.unit.path if step.unit.kind == "source" else place_of(step).rpartition(":")[0] or step.unit.path
    )


def _of_unwritten(loaded: "Loaded", operator: str, what: str) -> Cause:
    namespace = operator.partition("::")[0]
    unread = [
        each
        for each in loaded.scope.not_read
        if each.namespace in (namespace, None) and each.operator in (operator, None)
    ]
    if unread:
        places = f"{counted(len(unread), 'place')} could not be read, such as {unread[0].location}"
        return Cause("not-read", f"opreg found no {what} in the inputs, but {places}.")
    return Cause("never-written", f"the inputs have no {what}, in any build: it was never written.")


def _misplaced(
    loaded: "Loaded", operator: str, key: str, own: Sequence["Step"], steps: Sequence["Step"]
) -> Cause | None:
    keys = loaded.dispatcher.keys
    for step in own:
        if _seems_meant_for(keys, step, key, own):
            finding = (
                f"the kernel at {place_of(step)} is registered at {step.key}, which does not serve {key}."
            )
            return Cause("other-key", finding, f"if it is meant for {key}, register it there.")
    strays = {
        step.operator: step
        for step in steps
        if step.key == key and step.operator and not loaded.scope.may_be_defined(step.operator)
    }
    same_stem = [name for name in strays if name.partition(".")[0] == operator.partition(".")[0]]
    for name in same_stem or near_names(operator, strays, 1):
        finding = f"the {key} kernel at {place_of(strays[name])} is registered for {name}, which has no def."
        return Cause("other-key", finding, f"if it is meant for {operator}, correct its name.")
    return None


def _seems_meant_for(keys: KeyModel, step: "Step", key: str, own: Sequence["Step"]) -> bool:
    """A kernel for another device is no mistake, unless its name or its file speaks of the wanted one."""
    at, device = step.key or "", keys.backend_of(key)
    if not (device and keys.is_backend(key)) or key == names.META:
        return False
    if keys.is_autograd(at):
        computes = any(keys.is_backend(other.key or "") for other in own)
        return not computes and at in (names.AUTOGRAD, names.AUTOGRAD + device)
    other = keys.backend_of(at)
    if not (other and keys.is_backend(at)) or at == names.META:
        return False
    if other == device:
        return key == device
    name = step.declaration.kernel.name if isinstance(step.declaration, ImplDecl) else None
    words = set(re.findall(r"[a-z]+", f"{name or ''} {_file_of(step).rpartition('/')[2]}".lower()))
    words |= {"cuda"} if "cu" in words else set()
    # PyTorch for ROCm gives its tensors the CUDA key.
    return (device.lower() in words and other.lower() not in words) or (at, key) == ("HIP", "CUDA")
