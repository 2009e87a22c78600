"""Reads the YAML from which torchgen and ExecuTorch generate registrations."""

from opreg.model.declarations import Reading
from opreg.readers import yaml_nodes, yaml_text
from opreg.readers.codegen.backend import is_backend_file, read_backend
from opreg.readers.codegen.document import Document
from opreg.readers.codegen.functions import is_function_list, read_functions
from opreg.readers.codegen.other_formats import list_operators

__all__ = ["read"]


def read(path: str, text: str | bytes) -> Reading | None:
    """What the generated code would register, or None if the file is in no known format."""
    try:
        text = text if isinstance(text, str) else yaml_nodes.decode(path, text)
        root = yaml_nodes.compose(path, text)
    except yaml_nodes.YamlError:
        return None
    document = Document(path)
    if root is not None and is_function_list(root):
        read_functions(document, root)
    elif root is not None and is_backend_file(root):
        read_backend(document, root)
    elif root is None or not list_operators(document, root):
        return None
    return Reading(
        declarations=tuple(document.declarations),
        diagnostics=tuple(document.diagnostics),
        not_read=tuple(document.not_read),
        is_for_edge_runtime=document.is_for_edge_runtime,
        comments=yaml_text.comments(path, text),
    )
