"""PyTorch's checks of a custom class."""

import re
from collections.abc import Container

from opreg.diagnostics import Origin
from opreg.dispatcher import errors
from opreg.model.declarations import ClassDecl

_IDENTIFIER = re.compile(r"(?:[A-Za-z_][A-Za-z0-9_]*)?")


def check_class(declaration: ClassDecl, earlier: Origin | None, builtin: Container[str]) -> None:
    """`earlier` is where the inputs register a class of this name, and `builtin` holds PyTorch's."""
    name = declaration.full_name
    if declaration.library and declaration.library.kind == "IMPL":
        raise errors.MisplacedRegistrationError(
            f"the class {name} stands in an IMPL library",
            help="move it to a `TORCH_LIBRARY` or `TORCH_LIBRARY_FRAGMENT` block",
        )
    for part in (declaration.namespace, declaration.name):
        if not _IDENTIFIER.fullmatch(part):
            raise errors.InvalidSchemaError(
                f"`{part}` cannot be part of the name of a class",
                help="use ASCII letters, digits and `_`, and do not start with a digit",
            )
    if earlier or name in builtin:
        raise errors.DuplicateDefError(
            f"the class {name} is already registered{'' if earlier else ' by PyTorch'}",
            help="register it once, or give this one another name",
            earlier=earlier,
        )
