"""Lists of operators for a backend's own generator, of which only the names can be told."""

import re

from opreg.model.declarations import NotRead
from opreg.readers.codegen.document import Document, fields_of, items_of, text_of
from opreg.readers.yaml_nodes import MappingNode, YamlNode

_REASON = "it lists operators for a generator of its own"
_NAME = re.compile(r"(?:(\w+)::)?([\w.]+) ?(\(|$)")


def list_operators(document: Document, root: YamlNode) -> bool:
    """Whether the file, or its sections, list `func` entries, some with a schema or with kernels."""
    lists = [root, *fields_of(root).values()]
    entries = [fields_of(entry) for each in lists for entry in items_of(each)]
    if not any(map(_is_for_pytorch, entries)):
        return False
    for found in filter(None, (_NAME.match(text_of(each.get("func"))) for each in entries)):
        namespace, name, has_schema = found.groups()
        # A bare name is one of PyTorch's. The generator gives a schema any namespace that it likes.
        if namespace or not has_schema:
            document.skip(root, _REASON, namespace or "aten", name)
        else:
            document.not_read.append(NotRead(document.at(root), _REASON, pattern=name))
    return True


def _is_for_pytorch(fields: dict[str, YamlNode]) -> bool:
    text = text_of(fields.get("func"))
    has_kernels = isinstance(fields.get("dispatch"), MappingNode)
    return bool(_NAME.match(text)) and (has_kernels or ("Tensor" in text and "->" in text))
