"""A backend file: the ATen operators for which an out-of-tree backend has kernels."""

from opreg.diagnostics import Origin
from opreg.dispatcher.kernels import Kernel
from opreg.model.declarations import ImplDecl
from opreg.readers.codegen.document import (
    Document,
    fields_of,
    is_bool,
    is_true,
    items_of,
    meant_field,
    pairs_of,
    repeated_keys,
    text_of,
)
from opreg.readers.yaml_nodes import SequenceNode, YamlNode, is_null

# Each list of kernels, and what its key puts before the backend's name.
_SECTIONS = {"supported": "", "full_codegen": "", "autograd": "Autograd"}
_SETTINGS = ("backend", "class_name", "cpp_namespace", "device_guard", "use_out_as_primary")
_KNOWN_FIELDS = {*_SECTIONS, *_SETTINGS, "symint", "non_native", "ir_gen"}
_IN_TREE_BACKENDS = ("CPU", "CUDA", "MPS", "Meta")
_BACKENDS = (*_IN_TREE_BACKENDS, "HIP", "HPU", "IPU", "MAIA", "MTIA", "ORT", "VE", "XLA", "XPU")


def is_backend_file(root: YamlNode) -> bool:
    fields = fields_of(root)
    if not text_of(fields.get("backend"))[:1].isupper() or fields.keys().isdisjoint(_SECTIONS):
        return False
    return "cpp_namespace" in fields or fields.keys() <= _KNOWN_FIELDS


def read_backend(document: Document, root: YamlNode) -> None:
    fields = fields_of(root)
    unknown = sorted(fields.keys() - _KNOWN_FIELDS)
    foreign = [name for name in unknown if not meant_field(name, _KNOWN_FIELDS - fields.keys())]
    for field, node in pairs_of(root):
        if field.value in foreign and (items_of(node) or pairs_of(node)):
            reason = f"torchgen does not know `{field.value}`, so it is for a generator of the backend's own"
            document.skip(field, reason)
    # Entries that are more than names are for another generator, too.
    entries = (item for section in _SECTIONS for item in items_of(fields.get(section)))
    is_for_torchgen = not foreign and all(map(text_of, entries))
    if is_for_torchgen:
        _check(document, root)
    backend = text_of(fields["backend"])
    owner = text_of(fields.get("class_name")) or f"{backend}NativeFunctions"
    if not is_for_torchgen and backend.isupper() and backend not in _BACKENDS:
        # A backend with a name of its own has renamed this key.
        backend = "PrivateUse1"
    symbolic = set(map(text_of, items_of(fields.get("symint"))))
    seen: set[tuple[str, str]] = set()
    for key, node in _operators(document, fields, backend):
        operator = text_of(node) if is_for_torchgen else text_of(node).partition("(")[0]
        # The generator keeps kernels by name, so an operator that is listed twice gets one.
        if (key, operator) in seen:
            continue
        seen.add((key, operator))
        library = document.library("aten", fields["backend"], key)
        kernel = Kernel(name=f"{owner}::{_method(operator)}{'_symint' * (operator in symbolic)}")
        document.declarations.append(
            ImplDecl(
                library=library,
                origin=Origin(document.at(node)),
                pieces=document.pieces_of(node),
                operator=operator,
                kernel=kernel,
                replaces=True,
                gets_wrappers=not is_true(fields.get("use_out_as_primary")),
            )
        )


def _check(document: Document, root: YamlNode) -> None:
    fields = fields_of(root)
    for repeated in repeated_keys(root):
        document.refuse(repeated, f"`{text_of(repeated)}` stands twice", "merge the two")
    for key, node in pairs_of(root):
        name = key.value
        if name not in _KNOWN_FIELDS:
            meant = meant_field(name, _KNOWN_FIELDS - fields.keys())
            document.refuse(key, f"it has no field `{name}`", f"did you mean {meant}?")
            document.skip(key, f"`{name}` is misspelt", "aten")
        elif name in ("device_guard", "use_out_as_primary") and not is_bool(node):
            document.refuse(node, f"`{name}` is neither True nor False")
        elif name in (*_SECTIONS, "symint") and not _is_list(
            node, may_be_null=name in ("supported", "symint")
        ):
            document.refuse(key, f"`{name}` is not a list", "list the operators, or leave the field out")
    if not text_of(fields.get("cpp_namespace")) and fields.keys() <= _KNOWN_FIELDS:
        document.refuse(fields["backend"], "the file has no `cpp_namespace`", "name the kernels' namespace")
    operators = [item for section in _SECTIONS for item in items_of(fields.get(section))]
    if text_of(fields["backend"]) in _IN_TREE_BACKENDS and len(operators) > len(
        items_of(fields.get("autograd"))
    ):
        help = "a backend file is for a backend outside PyTorch, such as PrivateUse1"
        document.refuse(fields["backend"], f"PyTorch has its own {text_of(fields['backend'])} kernels", help)
    for item in operators:
        if "::" in text_of(item):
            document.refuse(item, "an operator is listed with a namespace", "leave `aten::` out")


def _is_list(node: YamlNode, *, may_be_null: bool) -> bool:
    return isinstance(node, SequenceNode) or (may_be_null and is_null(node))


def _operators(document: Document, fields: dict[str, YamlNode], backend: str) -> list[tuple[str, YamlNode]]:
    operators = []
    for section, node in fields.items():
        if section not in _SECTIONS or is_null(node):
            continue
        if not isinstance(node, SequenceNode):
            document.skip(node, f"`{section}` is not a list of operators", "aten")
        for item in items_of(node):
            # Other generators give an entry options, beside its name or schema.
            name = fields_of(item).get("func", item)
            if text_of(name):
                operators.append((_SECTIONS[section] + backend, name))
            else:
                document.skip(item, "this is not the name of an operator", "aten")
    return operators


def _method(operator: str) -> str:
    name, _, overload = operator.partition(".")
    return f"{name}_out" if "out" in overload.split("_") else name
