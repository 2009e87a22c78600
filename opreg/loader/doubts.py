"""Whether a refusal is certain, or rests on a guess at what is built, linked or imported together."""

import re

from opreg.diagnostics import near_names
from opreg.dispatcher import errors
from opreg.keys import KeyModel
from opreg.loader.inventory import Inventory
from opreg.loader.planning import Planned
from opreg.model.conditions import implies
from opreg.model.declarations import ClassDecl, LibraryDecl

_SETTLE_FILES = (
    "if these files are never linked together, say so with `targets` in [tool.opreg]; if they are, {fix}"
)
_SETTLE_CONDITIONS = "if no build has both, say so with `defines` in [tool.opreg]; if one does, {fix}"
_SETTLE_BRANCHES = "if both can run in one process, {fix}"
_SETTLE_BACKEND = "this works only after a backend renames PrivateUse1 to {name}; otherwise, {{fix}}"
_RENAMED_KEY = re.compile(r"(?:[A-Z][a-z]+)*([A-Z]{2,})")
_SETTLE_ORDER = "this fails if the composite kernel is registered first; {fix}"
_SETTLE_TRY = "if another package defines it, set `external-namespaces` in [tool.opreg]; otherwise, {fix}"
_SETTLE_DEFS = (
    "another build has another def, so say which has this kernel with `targets` or `defines` in "
    "[tool.opreg]; if this one does, {fix}"
)
_MISNOMERS = ("GPU", "ROCM")


def doubt_about(
    error: errors.RegistrationError, planned: Planned, earlier: Planned | None, inventory: Inventory
) -> str | None:
    """None if the refusal is certain; else advice that names what would settle it, with `{fix}` left open."""
    defs = inventory.defs.get(planned.operator or "", [])
    match error:
        case errors.InvalidKeyError():
            return _doubt_about_key(planned, inventory.base.keys)
        case errors.SchemaMismatchError() if earlier in defs and earlier:
            return _doubt_about_def(planned, earlier, defs)
        case errors.FakeWithoutDefError() if getattr(planned.declaration, "caught_at", None):
            return _SETTLE_TRY
        case errors.FakeOnCompositeError() if earlier:
            return _doubt_about_composite(planned, earlier, defs)
    return doubt_about_collision(planned, earlier) if error.is_collision else None


def doubt_about_collision(planned: Planned, earlier: Planned | None) -> str | None:
    """None if the two certainly meet; else advice that names what would settle it."""
    if earlier is None:
        return None
    ours, theirs = planned.file, earlier.file
    are_linked = (
        ours.path == theirs.path
        or ours.input != theirs.input
        or (ours.kind != "source" and theirs.kind != "source")
        or (ours.target is not None and ours.target == theirs.target)
    )
    if not are_linked:
        return _SETTLE_FILES
    first, second = earlier.declaration.condition, planned.declaration.condition
    if not first and not second:
        return None
    if "python" in (_dialect(planned), _dialect(earlier)):
        # Nothing says that a Python branch is ever taken, whereas each `#if` arm is some build.
        return None if implies(first, second) and implies(second, first) else _SETTLE_BRANCHES
    return None if implies(first, second) or implies(second, first) else _SETTLE_CONDITIONS


def _doubt_about_key(planned: Planned, keys: KeyModel) -> str | None:
    """In Python, a backend's own name for PrivateUse1 is a key once that backend is imported."""
    match = _RENAMED_KEY.fullmatch(planned.key or getattr(planned.declaration, "key", None) or "")
    if not match or _dialect(planned) != "python" or match[1] in _MISNOMERS:
        return None
    return None if near_names(match[1], keys.data.backends) else _SETTLE_BACKEND.format(name=match[1])


def _doubt_about_def(kernel: Planned, definition: Planned, defs: list[Planned]) -> str | None:
    """A kernel that does not fit one `#if` arm's def may be compiled with the other arm only."""
    has_choice = any(kernel.coexists_with(each) and not definition.coexists_with(each) for each in defs)
    return _SETTLE_DEFS if has_choice and doubt_about_collision(kernel, definition) else None


def _doubt_about_composite(fake: Planned, composite: Planned, defs: list[Planned]) -> str | None:
    defining = {each.file.path for each in defs}
    # Python files are imported in an order that opreg does not know, but a def precedes its fake.
    if _dialect(composite) == "python" and composite.file.path not in {fake.file.path, *defining}:
        return _SETTLE_ORDER
    ours, theirs = fake.declaration.condition, composite.declaration.condition
    is_in_some_builds = len(defining) > 1 or not implies(ours, theirs)
    return _SETTLE_BRANCHES if ours and is_in_some_builds else None


def _dialect(planned: Planned) -> str | None:
    declaration = planned.declaration
    if isinstance(declaration, ClassDecl):
        return None
    return (declaration if isinstance(declaration, LibraryDecl) else declaration.library).dialect
