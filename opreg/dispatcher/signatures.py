"""PyTorch's checks of a typed kernel: against the operator's schema, and against its other kernels."""

import re
from collections.abc import Iterator

from opreg.diagnostics import counted
from opreg.dispatcher.base import Base
from opreg.dispatcher.errors import SchemaMismatchError, SignatureMismatchError
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.schema import Schema, has_symint_argument, parse_signature, signature_difference
from opreg.schema.cpp_types import CppSignature, parse_cpp_signature

_MAKE_THEM_AGREE = "change the kernel's parameters or the schema, so that their types agree"


def takes_symint(kernel: Kernel) -> bool:
    if kernel.signature:
        return has_symint_argument(parse_signature(kernel.signature))
    return "SymInt" in (kernel.cpp_signature or "").partition("(")[2]


def check_against_def(operator: Operator, registered: Registered) -> None:
    if not (registered.kernel.signature and operator.definition and operator.schema):
        return
    if difference := signature_difference(operator.schema, parse_signature(registered.kernel.signature)):
        raise SchemaMismatchError(
            f"the {registered.key} kernel of {operator.name} does not fit its schema: {difference}",
            help=_MAKE_THEM_AGREE,
            earlier=operator.definition.origin,
        )


def check_against_kernels(operator: Operator, schema: Schema) -> None:
    for registered in operator.kernels():
        signature = registered.kernel.signature
        if signature and (difference := signature_difference(schema, parse_signature(signature))):
            raise SchemaMismatchError(
                f"the schema of {operator.name} does not fit its {registered.key} kernel: {difference}",
                help=_MAKE_THEM_AGREE,
                earlier=registered.origin,
            )


def check_cpp_signature(operator: Operator, registered: Registered) -> None:
    """Kernels with and without SymInt arguments are tracked apart; the first of each kind sets the type."""
    kernel = registered.kernel
    if not kernel.cpp_signature:
        return
    typed = operator.state.first_typed
    first = next((other for other in typed if takes_symint(other.kernel) == takes_symint(kernel)), None)
    if first is None:
        typed.append(registered)
    elif _comparable(first.kernel) != _comparable(kernel):
        raise SignatureMismatchError(
            f"the {registered.key} kernel of {operator.name} has the C++ type {kernel.cpp_signature}, "
            f"but its {first.key} kernel has {first.kernel.cpp_signature}",
            help="give all kernels of an operator the same parameter types, `const` and `&` included",
            earlier=first.origin,
        )


def check_against_declaration(operator: Operator, registered: Registered, base: Base) -> None:
    """PyTorch's own kernels and callers fix the C++ type of an aten operator, with and without SymInt."""
    written = registered.kernel.cpp_signature
    is_builtin = operator.definition and operator.definition.builtin
    declaration = (
        base.cpp.signatures.get(operator.name) if written and is_builtin and base.facts_are_exact else None
    )
    if not (written and declaration):
        return
    ours, theirs = parse_cpp_signature(written), parse_cpp_signature(declaration)
    if ours is None or theirs is None:
        return
    if not ours.is_symbolic:
        theirs = theirs.concrete()
        declaration = _without_symint(declaration)
    for argument, difference in _differences(ours, theirs):
        error = SignatureMismatchError(
            f"the {registered.key} kernel of {operator.name} does not have PyTorch's C++ type: {difference}",
            help=f"declare it as `{declaration.replace('::std::', 'std::').replace(' &', '&')}`",
        )
        error.argument = argument
        raise error


def _differences(ours: CppSignature, theirs: CppSignature) -> Iterator[tuple[int | None, str]]:
    """Each with the index of its argument."""
    if len(ours.parameters) != len(theirs.parameters):
        yield None, f"it has {counted(len(ours.parameters), 'parameter')}, not {len(theirs.parameters)}"
    for index, (actual, wanted) in enumerate(zip(ours.parameters, theirs.parameters, strict=False)):
        if actual != wanted:
            yield index, f"{theirs.names[index]} is `{actual}`, not `{wanted}`"
    if ours.result != theirs.result:
        yield None, f"it returns `{ours.result}`, not `{theirs.result}`"


def _without_symint(declaration: str) -> str:
    """The declaration of the concrete form. A result keeps its SymInt."""
    head, _, parameters = declaration.partition("(")
    parameters = parameters.replace("c10::SymIntArrayRef", "at::IntArrayRef").replace(
        "SymIntArrayRef", "IntArrayRef"
    )
    return f"{head}({parameters.replace('c10::SymInt', 'int64_t')}"


def _comparable(kernel: Kernel) -> str:
    """The C++ type, apart from spacing and a leading key set."""
    unspaced = re.sub(r"\s+", "", kernel.cpp_signature or "")
    return re.sub(r"\((\w*::)*DispatchKeySet\b,?", "(", unspaced, count=1)
