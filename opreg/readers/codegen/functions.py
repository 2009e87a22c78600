"""A list of functions: PyTorch's `native_functions.yaml`, or ExecuTorch's `functions.yaml`."""

import re

from opreg.diagnostics import Origin
from opreg.dispatcher.kernels import Kernel
from opreg.model.declarations import DefDecl, ImplDecl, LibraryDecl
from opreg.readers.codegen.document import (
    Document,
    comma_separated,
    fields_of,
    is_true,
    items_of,
    pairs_of,
    text_of,
)
from opreg.readers.codegen.entry import EXPLICIT, IMPLICIT, NON_FUNCTIONAL, DispatchEntry, FunctionEntry
from opreg.readers.codegen.refusals import check_functions
from opreg.readers.codegen.variants import derived_variants, is_inplace
from opreg.readers.yaml_nodes import MappingNode, YamlNode, is_null
from opreg.schema import Schema

_STRUCTURED_KEYS = ("CPU", "CUDA", "MPS", "MTIA", "XPU")
_EXECUTORCH_KEY = "CPU"
_INHERITED_TAGS = ("nondeterministic_seeded", "pt2_compliant_tag", "view_copy")


def is_function_list(root: YamlNode) -> bool:
    return any(_is_function(fields_of(entry)) for entry in items_of(root))


def _is_function(fields: dict[str, YamlNode]) -> bool:
    has_kernels = isinstance(fields.get("dispatch"), MappingNode) or bool(_executorch_kernels(fields))
    if schema := re.match(r"[\w:.]+ ?\((.*)", text_of(fields.get("func")), re.DOTALL):
        return has_kernels or "->" in schema[1] or "Tensor" in schema[1]
    return has_kernels and bool(text_of(fields.get("op")))


def read_functions(document: Document, root: YamlNode) -> None:
    functions = []
    for entry in items_of(root):
        fields = fields_of(entry)
        if text_of(fields.get("func") or fields.get("op")):
            functions.append(FunctionEntry(fields))
        else:
            document.skip(entry, "this entry has no `func` with a schema, and no `op` with a name")
    check_functions(document, root, functions)
    structured = {(each.namespace, each.operator): each for each in functions if each.is_structured}
    for function in functions:
        library = document.library(function.namespace, function.node)
        if "func" in function.fields:
            _define(document, library, function)
        _check_dispatch(document, function)
        if "op" in function.fields or "kernels" in function.fields:
            document.is_for_edge_runtime = True
            kernels = function.written_kernels | _executorch_kernels(function.fields)
        else:
            kernels = _native_kernels(document, function, structured)
        _implement(document, library, function.operator, kernels)
    _generate_variants(document, functions)


def _define(document: Document, library: LibraryDecl, function: FunctionEntry) -> None:
    document.declarations.append(
        DefDecl(
            library=library,
            origin=Origin(document.at(function.node)),
            pieces=document.pieces_of(function.node),
            schema=function.text,
            tags=tuple(sorted(function.tags)),
            implied_tags=tuple(each for each in _implied_tags(function.schema) if each not in function.tags),
            on_repeat="compare",
            structured_delegate=f"{function.namespace}::{function.delegate}" if function.delegate else None,
        )
    )


def _implied_tags(schema: Schema | None) -> tuple[str, ...]:
    if schema and any(each.is_out for each in schema.arguments):
        return ("out",)
    return ("inplace",) if schema and is_inplace(schema.name.name) else ()


def _check_dispatch(document: Document, function: FunctionEntry) -> None:
    dispatch = function.fields.get("dispatch")
    if dispatch is not None and not (is_null(dispatch) or isinstance(dispatch, MappingNode)):
        document.skip(
            dispatch, "`dispatch` does not map keys to kernels", function.namespace, function.operator
        )


def _implement(
    document: Document, library: LibraryDecl, operator: str, kernels: dict[str, DispatchEntry]
) -> None:
    for key, (kernel, node) in kernels.items():
        where = document.at(node)
        document.declarations.append(
            ImplDecl(
                library=library,
                origin=Origin(where),
                operator=operator,
                kernel=Kernel(name=kernel or None),
                key=key,
                key_at=where,
                replaces=True,
            )
        )


def _executorch_kernels(fields: dict[str, YamlNode]) -> dict[str, DispatchEntry]:
    """A table has room for one of the kernels: the one for all dtypes, else the first."""
    kernels = [
        kernel for kernel in map(fields_of, items_of(fields.get("kernels"))) if "kernel_name" in kernel
    ]
    if not kernels:
        return {}
    name = min(kernels, key=lambda kernel: bool(pairs_of(kernel.get("arg_meta"))))["kernel_name"]
    return {_EXECUTORCH_KEY: DispatchEntry(text_of(name), name)}


def _native_kernels(
    document: Document, function: FunctionEntry, structured: dict[tuple[str, str], FunctionEntry]
) -> dict[str, DispatchEntry]:
    if is_true(function.fields.get("manual_kernel_registration")):
        return {}
    kernels = function.written_kernels
    if function.is_structured:
        return {"Meta": DispatchEntry(f"structured_{function.name}", function.fields["structured"])} | kernels
    if function.delegate:
        node = function.fields["structured_delegate"]
        if out := structured.get((function.namespace, function.delegate)):
            return kernels | _delegated_kernels(out, node)
        reason = f"{function.delegate} is no structured function in this file"
        document.skip(node, reason, function.namespace, function.operator)
    elif function.has_default_kernel:
        return {IMPLICIT: DispatchEntry(function.default_kernel, function.node)}
    if _gets_inplace_meta(function):
        return kernels | {"Meta": DispatchEntry(function.name, function.node)}
    return kernels


def _delegated_kernels(out: FunctionEntry, node: YamlNode) -> dict[str, DispatchEntry]:
    kernels = {key: entry.kernel for key, entry in out.written_kernels.items() if key in _STRUCTURED_KEYS}
    kernels |= dict.fromkeys(("Meta", NON_FUNCTIONAL), f"structured_{out.name}")
    return {key: DispatchEntry(kernel, node) for key, kernel in kernels.items()}


def _gets_inplace_meta(function: FunctionEntry) -> bool:
    """torchgen writes a Meta kernel that returns `self` for an in-place function that nothing else serves."""
    served = function.written_kernels.keys() & {"Meta", IMPLICIT, EXPLICIT, NON_FUNCTIONAL}
    if served or not is_inplace(function.name):
        return False
    return function.schema is not None and len(function.schema.returns) == 1


def _generate_variants(document: Document, functions: list[FunctionEntry]) -> None:
    written = {(each.namespace, each.operator) for each in functions}
    variants: dict[tuple[str, str], tuple[Schema, FunctionEntry]] = {}
    for function in functions:
        if "autogen" not in function.fields or function.schema is None or _is_decomposed(function):
            continue
        derived = {each.name.local: each for each in derived_variants(function.schema)}
        for operator in comma_separated(function.fields["autogen"]):
            name = (function.namespace, operator)
            if operator not in derived:
                reason = f"{operator} is not a variant that torchgen derives from {function.operator}"
                document.skip(function.fields["autogen"], reason, function.namespace, operator)
            # Where two entries ask for one variant, it is derived from the one that mutates.
            elif name not in written and (name not in variants or function.schema.is_mutable):
                variants[name] = derived[operator], function
    for (namespace, operator), (schema, function) in variants.items():
        node = function.fields["autogen"]
        library = document.library(namespace, node)
        tags = tuple(sorted({"generated", *function.tags.intersection(_INHERITED_TAGS)}))
        origin = Origin(document.at(node))
        document.declarations.append(
            DefDecl(
                library=library,
                origin=origin,
                schema=str(schema),
                tags=tags,
                implied_tags=_implied_tags(schema),
                on_repeat="compare",
            )
        )
        _implement(document, library, operator, {EXPLICIT: DispatchEntry(operator.replace(".", "_"), node)})


def _is_decomposed(function: FunctionEntry) -> bool:
    """torchgen passes over the `autogen` of such a function."""
    is_implicit = IMPLICIT in function.written_kernels or function.has_default_kernel
    return is_implicit and "core" not in function.tags
