"""How `[tool.opreg.wrappers."pkg.mod.func"]` describes a wrapper whose source cannot be read."""

from typing import Literal

from msgspec import Struct


class Wrapper(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    """A function that registers. A call that gives it no function is taken for a decorator."""

    does: Literal["define", "custom-op", "impl", "fake"]
    """`define` gives an operator its schema, kernel and fake; `custom-op` acts as PyTorch's `custom_op`."""
    namespace: str | None = None
    """For names that have none."""
    key: str | None = None
    """The kernel's dispatch key, unless the call gives one."""
    parameters: tuple[str, ...] = ()
    """The wrapper's parameters in order, as far as callers pass them by position."""
    name_parameter: str = "name"
    """Without this argument the operator is named after the function."""
    function_parameter: str = "fn"
    mutates_parameter: str = "mutates_args"
    fake_parameter: str | None = None
    key_parameter: str | None = None
    schema_parameter: str | None = None
    """Without this argument the schema is inferred from the function's annotations."""
    library_parameter: str | None = None
