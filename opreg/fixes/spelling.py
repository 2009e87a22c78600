"""Corrects a key or an operator's name that can mean only one other."""

from collections.abc import Collection
from contextlib import suppress

from opreg.diagnostics import near_names
from opreg.fixes.splices import is_inside, splices_for
from opreg.keys import UnknownKeyError
from opreg.lint.calls import mismatch_of
from opreg.lint.context import LintContext
from opreg.loader import Planned, PlannedImpl
from opreg.loader.misspellings import Misspellings
from opreg.loader.positions import key_at
from opreg.model.declarations import KernelEntry, LibraryDecl
from opreg.model.needs import FactNeed
from opreg.model.repairs import ChangeWord, Repair
from opreg.schema import OperatorName, parse_signature
from opreg.schema.inference import differences
from opreg.source.prefixes import common_start


def correct_key(context: LintContext, planned: Planned) -> Repair | None:
    declaration, where = planned.declaration, key_at(planned)
    if not (isinstance(declaration, KernelEntry | LibraryDecl) and declaration.key and where):
        return None
    key, needs = declaration.key, declaration.needs if isinstance(declaration, KernelEntry) else ()
    if any(isinstance(each, FactNeed) and each.table == "device_keys" for each in needs):
        meant, is_slip = _one_of(key, context.base.python.device_keys)
    else:
        meant, is_slip = _one_of(key, context.keys.enum_order)
        with suppress(UnknownKeyError):
            meant, is_slip = context.keys.forgiving(key), True
        if meant and any(key in each.keys.enum_order for each in context.inputs.other_bases()):
            return None
    if not meant or meant == key or not is_inside(where, planned.location):
        return None
    # A wrapper may do more with the word than make a key of it.
    is_safe = is_slip and (planned.dialect == "registry" or declaration.origin.source is None)
    return Repair(f"write {meant} for {key}", (ChangeWord(where, key, meant),), is_safe)


def correct_kernel(context: LintContext, impl: PlannedImpl) -> Repair | None:
    meant, written = _meant_by(context, impl.name), impl.declaration.operator
    if meant is None or impl.key in context.keys_of(meant):
        return None
    has_own_library = impl.declaration.library.origin.location == impl.location
    if meant.namespace != impl.name.namespace and not ("::" in written and has_own_library):
        return None
    new = str(meant) if "::" in written else meant.local
    start = common_start(written, new)
    tail = common_start(written[start:][::-1], new[start:][::-1])
    splices = splices_for(impl, start, len(written) - tail, new[start : len(new) - tail])
    if not splices or not all(is_inside(each.location, impl.location) for each in splices):
        return None
    return Repair(f"write {new} for {written}", tuple(splices), _fills_a_gap(context, impl, meant))


def correct_uses(context: LintContext, name: OperatorName) -> Repair | None:
    uses = [
        each
        for each in context.uses.get(name.packet, ())
        if not (each.guarded or each.through_variable) and name.overload in ("", each.overload)
    ]
    meant = _meant_by(context, name, any_overload=not name.overload)
    if meant is None or meant.namespace != name.namespace or not uses:
        return None
    if (meant.name == name.name) == (not name.overload or meant.overload == name.overload):
        return None
    old, new = (name.name, meant.name) if meant.name != name.name else (name.overload, meant.overload)
    overloads = [meant] if name.overload else context.inventory.overloads.get(meant.packet, [])
    schemas = [each.schema for overload in overloads for each in context.defs_of(overload)]
    binds = all(
        use.arguments and not all(mismatch_of(use.arguments, each) for each in schemas) for use in uses
    )
    new = new or "default"
    return Repair(
        f"write {new} for {old}", tuple(ChangeWord(each.location, old, new) for each in uses), binds
    )


def _one_of(written: str, known: Collection[str]) -> tuple[str | None, bool]:
    """The only word that is near, and whether just letter case or one slip sets it apart.

    One that is merely similar can mean something else: `MkldnnCPU` is no spelling of `MkldnnCUDA`.
    """
    found = [each for each in known if each.lower() == written.lower()]
    slips = found or Misspellings(known).meant_by(written)
    found = slips or near_names(written, known)
    return found[0] if len(found) == 1 else None, bool(slips)


def _meant_by(context: LintContext, name: OperatorName, *, any_overload: bool = False) -> OperatorName | None:
    inventory = context.inventory
    found = list(dict.fromkeys(each.packet if any_overload else each for each in inventory.meant_by(name)))
    if len(found) > 1 and len({each.packet for each in found}) == 1:
        near = [name.overload, *Misspellings(each.overload for each in found).meant_by(name.overload)]
        found = [each for each in found if each.overload in near]
    if len(found) != 1 or found[0] == name:
        return None
    # `scale_` is the in-place sibling of `scale`, and neither does the other's job.
    if found[0].name.endswith("_") != name.name.endswith("_"):
        return None
    # What another release has is no slip of the pen.
    bases = context.inputs.other_bases() if name.namespace in inventory.base_namespaces else ()
    overloads = (each for base in bases for each in base.overloads(str(name.packet)))
    return None if any(any_overload or each == str(name) for each in overloads) else found[0]


def _fills_a_gap(context: LintContext, impl: PlannedImpl, meant: OperatorName) -> bool:
    """Whether the kernel fits, and would get only calls that fail today."""
    defs, signature = context.defs_of(meant), impl.declaration.kernel.signature
    if not defs or not context.keys.is_backend(impl.key) or impl.key in context.fallback_keys:
        return False
    if impl.declaration.origin.source and impl.dialect != "registry":
        return False
    if signature and any(any(differences(each.schema, parse_signature(signature))) for each in defs):
        return False
    return not context.serves(context.keys_of(meant), impl.key)
