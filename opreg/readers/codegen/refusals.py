"""Where torchgen refuses a list of functions, in every bundled release.

ExecuTorch hands its `func:` entries to the same parser, but does not ask for an operator's other variants.
"""

from collections.abc import Iterator
from typing import NamedTuple

from opreg.diagnostics import RuleName
from opreg.readers.codegen.document import (
    Document,
    comma_separated,
    is_bool,
    is_true,
    items_of,
    meant_field,
    pairs_of,
    repeated_keys,
    text_of,
)
from opreg.readers.codegen.entry import EXPLICIT, IMPLICIT, NESTED, NON_FUNCTIONAL, UFUNC_KEYS, FunctionEntry
from opreg.readers.codegen.schema_rules import schema_faults
from opreg.readers.codegen.variants import base_name, is_inplace, tensor_options
from opreg.readers.yaml_nodes import MappingNode, ScalarNode, SequenceNode, YamlNode, is_null
from opreg.schema import Schema

_FLAGS = (
    *("structured", "device_guard", "manual_kernel_registration", "manual_cpp_binding"),
    "use_const_ref_for_mutable_tensors",
)
_FIELDS = {
    *_FLAGS,
    *("func", "variants", "dispatch", "tags", "autogen", "device_check", "python_module", "precomputed"),
    *("structured_delegate", "structured_inherits", "category_override", "cpp_no_default_args"),
    "ufunc_inner_loop",
}
_EXECUTORCH_FIELDS = {"op", "kernels", "type_alias", "dim_order_alias"}
_COMPOSITES = {IMPLICIT, NESTED, EXPLICIT, NON_FUNCTIONAL}
_DEVICES_OF_LAYOUT = {
    "": "CPU CUDA MPS XPU MTIA Meta",
    "Sparse": "CPU CUDA MPS XPU Meta",
    "SparseCsr": "CPU CUDA MPS XPU Meta",
    "Quantized": "CPU CUDA Meta",
    "NestedTensor": "CPU CUDA XPU HPU Meta",
    "Mkldnn": "CPU",
}
_KEYS = {
    *(layout + device for layout, devices in _DEVICES_OF_LAYOUT.items() for device in devices.split()),
    *_COMPOSITES,
    "ZeroTensor",
}
_ALWAYS_STRUCTURED_KEYS = {"CPU", "CUDA", "MPS"}
_VIEWS_WITHOUT_BASE = ("resize_", "resize_as_", "set_")


class _Fault(NamedTuple):
    node: YamlNode
    reason: str
    help: str | None = None
    rule: RuleName = "invalid-registry"


def check_functions(document: Document, root: YamlNode, functions: list[FunctionEntry]) -> None:
    """A file with a field that torchgen lacks may be for another generator, and is judged no further."""
    foreign: dict[str, YamlNode] = {}
    faults = []
    for entry in items_of(root):
        keys = {key.value: key for key, _ in pairs_of(entry)}
        for name in sorted(keys.keys() - _FIELDS - _EXECUTORCH_FIELDS):
            if meant := meant_field(name, _FIELDS):
                faults.append(_Fault(keys[name], f"it has no field `{name}`", f"did you mean {meant}?"))
            else:
                foreign.setdefault(name, keys[name])
        faults += map(_repeated, repeated_keys(entry))
    for name, key in foreign.items():
        help = "remove it, unless the file is for a generator of your own"
        document.refuse(key, f"it has no field `{name}`", help, assuming="The file is for torchgen.")
    if foreign:
        return
    for fault in faults:
        document.refuse(*fault)
    structured = {each.operator for each in functions if each.is_structured}
    names = {each.name for each in functions}
    for function in functions:
        if "func" in function.fields and function.schema:
            for fault in _faults(function, function.schema, structured, names):
                document.refuse(*fault, operator=f"{function.namespace}::{function.operator}")


def _repeated(key: YamlNode) -> _Fault:
    return _Fault(key, f"`{text_of(key)}` stands twice", "merge the two")


def _faults(
    function: FunctionEntry, schema: Schema, structured: set[str], names: set[str]
) -> Iterator[_Fault]:
    for reason, help in schema_faults(function.text, schema):
        yield _Fault(function.node, reason, help, "invalid-schema")
    yield from _field_faults(function, schema)
    yield from _structure_faults(function, structured)
    yield from _dispatch_faults(function, schema)
    yield from _tag_faults(function, schema, names)


def _field_faults(function: FunctionEntry, schema: Schema) -> Iterator[_Fault]:
    fields = function.fields
    for name in _FLAGS:
        if name in fields and not is_bool(fields[name]):
            yield _Fault(fields[name], f"`{name}` is neither True nor False")
    if node := fields.get("variants"):
        variants = set(text_of(node).split(", "))
        if not variants <= {"function", "method"}:
            yield _Fault(node, "`variants` is not `function`, `method` or `function, method`")
        elif "method" in variants and (function.is_out or text_of(fields.get("python_module"))):
            yield _Fault(node, "an operator with an `out` or a `python_module` cannot be a method")
    check = text_of(fields.get("device_check"))
    if check not in ("", "NoCheck", "ExactSame"):
        yield _Fault(fields["device_check"], "`device_check` is neither NoCheck nor ExactSame")
    elif function.name.startswith("_foreach") and check != "NoCheck":
        yield _Fault(function.node, "a `_foreach` operator needs `device_check: NoCheck`")
    if (node := fields.get("autogen")) and (is_null(node) or not isinstance(node, ScalarNode)):
        yield _Fault(node, "`autogen` is not a line of names with commas between")
    if node := fields.get("cpp_no_default_args"):
        defaulted = {each.name for each in schema.arguments if each.has_default}
        if not (isinstance(node, SequenceNode) and defaulted.issuperset(map(text_of, node.value))):
            yield _Fault(node, "`cpp_no_default_args` is not a list of arguments that have defaults")


def _structure_faults(function: FunctionEntry, structured: set[str]) -> Iterator[_Fault]:
    fields = function.fields
    if function.is_structured and not function.is_out:
        help = "the other variants take `structured_delegate`"
        yield _Fault(fields["structured"], "only an `out` variant can be structured", help)
    if function.delegate:
        node = fields["structured_delegate"]
        if function.is_out:
            yield _Fault(node, "an `out` variant cannot have a delegate", "write `structured: True`")
        elif function.delegate not in structured:
            yield _Fault(node, f"{function.delegate} is no structured function in this file")
        for key in sorted(_ALWAYS_STRUCTURED_KEYS & function.written_kernels.keys()):
            reason = f"the delegate gives {function.operator} its {key} kernel"
            yield _Fault(function.written_kernels[key].node, reason, f"move it to {function.delegate}")
    guard = fields.get("device_guard")
    if guard and is_bool(guard) and not is_true(guard) and (function.is_structured or function.delegate):
        yield _Fault(guard, "a structured kernel cannot do without the device guard")
    for name in ("structured_inherits", "precomputed", "ufunc_inner_loop"):
        if name in fields and not is_null(fields[name]) and not function.is_structured:
            yield _Fault(fields[name], f"`{name}` needs `structured: True`")


def _dispatch_faults(function: FunctionEntry, schema: Schema) -> Iterator[_Fault]:
    if function.has_default_kernel:
        has_tensor = any(each.type.mentions_tensor for each in schema.arguments if not each.is_out)
        is_named_so = function.name.startswith("new_") or function.name.endswith("_like")
        if is_named_so or (tensor_options(schema) and not has_tensor):
            yield _Fault(function.node, "a factory needs a `dispatch` table", f"give it a {EXPLICIT} kernel")
    dispatch = function.fields.get("dispatch")
    if dispatch is None or is_null(dispatch):
        return
    if not isinstance(dispatch, MappingNode):
        yield _Fault(dispatch, "`dispatch` does not map keys to kernels")
        return
    yield from map(_repeated, repeated_keys(dispatch))
    if is_true(manual := function.fields.get("manual_kernel_registration")):
        yield _Fault(manual or dispatch, "kernels that are registered by hand take no `dispatch`")
    for keys, kernel in pairs_of(dispatch):
        if not text_of(kernel) or text_of(kernel).count("::") > 3:
            yield _Fault(keys, "a kernel must be a name, in at most three namespaces")
        for key in comma_separated(keys):
            if key not in _KEYS:
                help = "kernels for a backend outside PyTorch go in a backend file"
                yield _Fault(keys, f"it writes no kernels for {key}", help, "invalid-key")
            elif key in UFUNC_KEYS and "ufunc_inner_loop" in function.fields:
                yield _Fault(keys, f"`ufunc_inner_loop` gives the {key} kernel")
    composites = _COMPOSITES & function.written_kernels.keys()
    if len(composites) > 1 and composites not in ({IMPLICIT, NESTED}, {EXPLICIT, NESTED}):
        yield _Fault(dispatch, "there is more than one kind of composite kernel", "keep one")
    if list(function.written_kernels) == [IMPLICIT]:
        name, node = function.written_kernels[IMPLICIT]
        if name == function.default_kernel or not (function.delegate or "_symint" in name):
            help = f"remove `dispatch`, and call the kernel {function.default_kernel}"
            yield _Fault(node, f"a table may not hold only a {IMPLICIT} kernel", help)


def _tag_faults(function: FunctionEntry, schema: Schema, names: set[str]) -> Iterator[_Fault]:
    node, name = function.fields.get("tags"), function.operator
    if node and (is_null(node) or isinstance(node, MappingNode)):
        yield _Fault(node, "`tags` is neither a tag nor a list of tags", rule="invalid-tag")
    has_dropout = any("dropout" in each for each in (name, *(each.name for each in schema.arguments)))
    is_random = (
        ("rand" in name and "_philox_" not in name)
        or (has_dropout and "backward" not in name and function.name != "_cudnn_init_dropout_state")
        or any("Generator" in str(each.type) for each in schema.arguments)
    )
    if is_random and "nondeterministic_seeded" not in function.tags:
        reason = f"by its name or arguments {name} is random, and it lacks the tag for that"
        yield _Fault(function.node, reason, "add `tags: nondeterministic_seeded`", "invalid-tag")
    if node and "inplace_view" in function.tags and function.name not in _VIEWS_WITHOUT_BASE:
        if not is_inplace(function.name):
            yield _Fault(node, "only an in-place operator can be an `inplace_view`", rule="invalid-tag")
        elif (base := base_name(schema.name)) not in names:
            yield _Fault(node, f"an `inplace_view` needs the operator {base} beside it", rule="invalid-tag")
