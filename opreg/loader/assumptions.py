"""What a refusal assumes about the way in which the inputs are built, linked and imported."""

from opreg.dispatcher import errors
from opreg.keys import KeyModel
from opreg.keys.renaming import as_renamed, may_name_a_backend
from opreg.loader.inventory import Inventory
from opreg.loader.meeting import files_meet
from opreg.loader.planning import Planned, PlannedDef, PlannedForOperator, PlannedImpl, key_of
from opreg.model.assumptions import Assumption, assumption_about_handler
from opreg.model.conditions import atoms_in, implies
from opreg.model.declarations import ClassDecl

_FILES_MEET = Assumption(
    "together",
    "The two files are loaded into one process.",
    "if these files are never linked together, say so with `targets` in [tool.opreg]",
)
_ARMS_MEET = Assumption(
    "together",
    "One build compiles both statements.",
    "if no build has both, say so with `defines` in [tool.opreg]",
)
_BRANCHES_MEET = Assumption("together", "Both statements run in one process.")
_ASKS_IN_VAIN = Assumption("unintended", "The question to the dispatcher does not keep the two apart.")
_COMPOSITE_IS_FIRST = Assumption("order", "The composite kernel is registered first.")
MEETS_THIS_DEF = Assumption(
    "together",
    "The kernel is built with this def, and not only with another that it fits.",
    "if it is for the other def, say so with `targets` or `defines` in [tool.opreg]",
)
CLASS_IS_NOT_ELSEWHERE = Assumption(
    "self-contained",
    "No code outside the inputs registers the class.",
    "if another file registers it, add that file to the inputs",
)


def assumption_about(
    error: errors.RegistrationError, planned: Planned, earlier: Planned | None, inventory: Inventory
) -> Assumption | None:
    """None if PyTorch certainly refuses it."""
    defs = inventory.defs.get(planned.name, []) if isinstance(planned, PlannedForOperator) else []
    match error:
        case errors.InvalidKeyError():
            return _assumption_about_key(planned, inventory.base.keys)
        case errors.SchemaMismatchError() | errors.SignatureMismatchError() if (
            assumption := assumption_about_arm(planned, earlier)
        ):
            return assumption
        case errors.DuplicateDefError() if isinstance(planned.declaration, ClassDecl) and _is_in_a_branch(
            planned
        ):
            return _BRANCHES_MEET
        case errors.SchemaMismatchError() | errors.InvalidCallError() if isinstance(earlier, PlannedDef):
            return _assumption_about_def(planned, earlier, defs)
        case errors.FakeOnCompositeError() if earlier:
            return _assumption_about_composite(planned, earlier, defs)
    return assumption_about_collision(planned, earlier) if error.is_collision and earlier else None


def assumption_about_collision(planned: Planned, earlier: Planned) -> Assumption | None:
    """None if the two certainly meet."""
    first, second = earlier.declaration.condition, planned.declaration.condition
    kinds = {atom.kind for atom in set(atoms_in(first)) ^ set(atoms_in(second))}
    if "dispatcher" in kinds:
        return _ASKS_IN_VAIN
    if files_meet(earlier.file, planned.file, first, second) != "certainly":
        return _FILES_MEET
    if not first and not second:
        return None
    if "python" in (planned.dialect, earlier.dialect) or "flow" in kinds:
        # Nothing says that a branch is ever taken, whereas each `#if` arm is some build.
        return None if implies(first, second) and implies(second, first) else _BRANCHES_MEET
    return None if implies(first, second) or implies(second, first) else _ARMS_MEET


def assumption_about_arm(kernel: Planned, other: Planned | None = None) -> Assumption | None:
    """For a C++ kernel whose type depends on an `#if`: that a build takes the arm with the wrong type."""
    if not (isinstance(kernel, PlannedImpl) and kernel.declaration.kernel_guards):
        return None
    condition, count = kernel.declaration.condition, kernel.declaration.kernel_guards
    around = (*condition[:-count], *(other.declaration.condition if other else ()))
    return None if implies(condition[-count:], around) else _ARMS_MEET


def _is_in_a_branch(planned: Planned) -> bool:
    """Code often asks whether a class exists before it registers it."""
    return any(atom.kind == "flow" for atom in atoms_in(planned.declaration.condition))


def assumption_if_caught(error: errors.RegistrationError, planned: Planned) -> Assumption | None:
    """For a refusal inside a handler. Catching a duplicate is an idiom, so that is most likely meant."""
    handler = planned.declaration.caught_at
    if handler is None:
        return None
    is_idiom = error.earlier and not isinstance(
        error, errors.SchemaMismatchError | errors.SignatureMismatchError | errors.InvalidCallError
    )
    return assumption_about_handler(handler, is_idiom=bool(is_idiom))


def _assumption_about_key(planned: Planned, keys: KeyModel) -> Assumption | None:
    """In Python, a backend's own name for PrivateUse1, in capitals, is a key once it is imported."""
    key = key_of(planned) or (planned.library and planned.library.key)
    renamed = as_renamed(key, keys) if key and planned.dialect == "python" else None
    name = renamed.backend if renamed else ""
    if not may_name_a_backend(name):
        return None
    return Assumption("self-contained", f"No backend has renamed PrivateUse1 to {name}.")


def _assumption_about_def(
    kernel: Planned, definition: PlannedDef, defs: list[PlannedDef]
) -> Assumption | None:
    """A kernel that does not fit one `#if` arm's def may be compiled with the other arm only."""
    has_choice = any(kernel.coexists_with(each) and not definition.coexists_with(each) for each in defs)
    return MEETS_THIS_DEF if has_choice and assumption_about_collision(kernel, definition) else None


def _assumption_about_composite(
    fake: Planned, composite: Planned, defs: list[PlannedDef]
) -> Assumption | None:
    defining = {each.file.path for each in defs}
    # Python files are imported in an order that opreg does not know, but a def precedes its fake.
    if composite.dialect == "python" and composite.file.path not in {fake.file.path, *defining}:
        return _COMPOSITE_IS_FIRST
    ours, theirs = fake.declaration.condition, composite.declaration.condition
    is_in_some_builds = len(defining) > 1 or not implies(ours, theirs)
    return _BRANCHES_MEET if ours and is_in_some_builds else None
