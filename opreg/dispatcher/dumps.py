"""An operator in the exact text of PyTorch's two dumps."""

from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.signatures import takes_symint


def dump_state(operator: Operator) -> str:
    """The text of `torch._C._dispatch_dump`."""
    lines = [f"name: {operator.name}"]
    if definition := operator.definition:
        lines.append(f"schema: {definition.schema}")
        lines.append(f"debug: {definition.origin.debug}")
        lines.append(f"alias analysis kind: {definition.alias_analysis}")
    else:
        lines.append("schema: (none)")
    for registered in operator.kernels():
        key, kernel = registered.key, registered.kernel
        alias = "[alias]" if key in operator.base.keys.aliases else ""
        inactive = "" if registered is operator.active_kernel(key) else " (inactive)"
        signature = kernel.signature or "(none)"
        lines.append(f"{key}{alias}{inactive}: {registered.origin.debug} :: {signature} [ {_flags(kernel)} ]")
    return "".join(f"{line}\n" for line in lines)


def dump_table(operator: Operator) -> str:
    """The text of `torch._C._dispatch_dump_table`."""
    return "".join(
        f"{key}: {'fallthrough ' if slot.is_fallthrough else ''}{slot.debug} [{slot.label}]\n"
        for key, slot in operator.table().items()
    )


def _flags(kernel: Kernel) -> str:
    if kernel.is_fallthrough:
        return "fallthrough boxed"
    # PyTorch keeps a SymInt kernel's unboxed pointer in a field that its dump does not look at.
    return "boxed unboxed" if kernel.convention == "unboxed" and not takes_symint(kernel) else "boxed"
