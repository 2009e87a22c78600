"""What one release's `torch.library` makes of a declaration. Readings and plans serve every release."""

from msgspec.structs import replace

from opreg.dispatcher.base import Base
from opreg.keys import names
from opreg.loader.planning import PlannedImpl
from opreg.model.declarations import DefDecl, Entry, ImplDecl, LibraryDecl
from opreg.model.needs import TRITON_SCHEMA


def _as_taken(declaration: DefDecl, base: Base) -> DefDecl:
    if declaration.inferred_instead and base.python.refused.get(TRITON_SCHEMA):
        schema, kind = declaration.inferred_instead
        return replace(declaration, schema=schema, custom_op=kind, is_inferred=True)
    return declaration


def schema_of(declaration: DefDecl, base: Base) -> str:
    """Older releases infer a plain result from a tuple of one."""
    declaration = _as_taken(declaration, base)
    head, arrow, result = declaration.schema.rpartition("-> ((")
    if declaration.is_inferred and arrow and base.python.returns.get("Tuple[Tensor]") == "(Tensor)":
        return f"{head}-> ({result[:-1]}"
    return declaration.schema


def tags_of(declaration: DefDecl, base: Base) -> tuple[str, ...]:
    """With those that `custom_op` or torchgen adds."""
    if declaration.custom_op:
        return tuple(dict.fromkeys((*base.python.custom_ops[declaration.custom_op].tags, *declaration.tags)))
    return declaration.tags + tuple(tag for tag in declaration.implied_tags if tag in base.rules.tags)


def library_of(entry: Entry, base: Base) -> LibraryDecl:
    """Older releases put each fake into a library of its own, which has no key."""
    library = entry.library
    is_fake = isinstance(entry, ImplDecl) and entry.kernel.fake and library.dialect == "python"
    if is_fake and library.key and not base.python.refused.get("fake-in-library-for-cpu"):
        return replace(library, key=None)
    return library


def is_registered(planned: PlannedImpl, base: Base) -> bool:
    """A `custom_op` is read with each kernel that some release adds. What `py_impl` adds stays in Python."""
    declaration = planned.declaration
    kind = declaration.implicit and planned.owner and _as_taken(planned.owner.declaration, base).custom_op
    if not kind:
        return declaration.made_by != "py_impl"
    keys = base.python.custom_ops["factory-for-cpu" if planned.key == names.BACKEND_SELECT else kind].keys
    return keys.count(planned.key) > bool(declaration.allow_override)
