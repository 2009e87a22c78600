"""One entry of a list of functions."""

from functools import cached_property
from typing import NamedTuple

from opreg.readers.codegen.document import comma_separated, is_true, items_of, pairs_of, text_of
from opreg.readers.yaml_nodes import YamlNode, is_null
from opreg.schema import GRAMMAR_PROBES, Schema, SchemaError, parse_schema

# These hold for the generators, whichever PyTorch their output is loaded into.
IMPLICIT = "CompositeImplicitAutograd"
NESTED = "CompositeImplicitAutogradNestedTensor"
EXPLICIT = "CompositeExplicitAutograd"
NON_FUNCTIONAL = "CompositeExplicitAutogradNonFunctional"
UFUNC_KEYS = ("CPU", "CUDA")

_ANY_VERSION = frozenset(GRAMMAR_PROBES)


class DispatchEntry(NamedTuple):
    kernel: str
    node: YamlNode
    """The place in the file from which the kernel follows."""


class FunctionEntry:
    """One entry. `func:` gives a schema; ExecuTorch's `op:` names an operator that exists."""

    def __init__(self, fields: dict[str, YamlNode]) -> None:
        self.fields = fields
        self.node = fields.get("func") or fields["op"]
        self.text = text_of(self.node)
        namespace, _, self.operator = self.text.partition("(")[0].strip().rpartition("::")
        self.namespace = namespace or "aten"
        self.name = self.operator.partition(".")[0]
        self.delegate = text_of(fields.get("structured_delegate"))
        self.is_structured = is_true(fields.get("structured"))

    @cached_property
    def schema(self) -> Schema | None:
        """None if it is malformed, which the loader reports."""
        try:
            return parse_schema(self.text, grammar=_ANY_VERSION)
        except SchemaError:
            return None

    @cached_property
    def written_kernels(self) -> dict[str, DispatchEntry]:
        kernels = {
            key: DispatchEntry(text_of(kernel), keys)
            for keys, kernel in pairs_of(self.fields.get("dispatch"))
            for key in comma_separated(keys)
        }
        if loop := self.fields.get("ufunc_inner_loop"):
            kernels |= {key: DispatchEntry(f"ufunc_{self.name}_{key}", loop) for key in UFUNC_KEYS}
        return kernels

    @property
    def has_default_kernel(self) -> bool:
        dispatch = self.fields.get("dispatch")
        return (dispatch is None or is_null(dispatch)) and not (self.is_structured or self.delegate)

    @property
    def tags(self) -> set[str]:
        written = self.fields.get("tags")
        tags = {text_of(written), *map(text_of, items_of(written))} - {""}
        return tags | {"pt2_compliant_tag"} if self.namespace == "aten" else tags

    @property
    def is_out(self) -> bool:
        return self.schema is not None and any(each.is_out for each in self.schema.arguments)

    @property
    def default_kernel(self) -> str:
        return f"{self.name}_out" if self.is_out else self.name
