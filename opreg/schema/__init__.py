"""The language of operator schemas: reading, printing and comparing them as PyTorch's runtime does."""

from opreg.schema.errors import SchemaError, UnknownClassError
from opreg.schema.grammar import DEFAULT_GRAMMAR, GRAMMAR_PROBES
from opreg.schema.inference import has_symint_argument, signature_difference
from opreg.schema.model import (
    Alias,
    Argument,
    DefaultValue,
    OperatorName,
    Schema,
    format_signature,
    local_name,
    namespace_of,
    with_bare_marks,
)
from opreg.schema.parser import parse_name, parse_printed, parse_schema, parse_schema_or_name, parse_signature
from opreg.schema.types import Type

__all__ = [
    "DEFAULT_GRAMMAR",
    "GRAMMAR_PROBES",
    "Alias",
    "Argument",
    "DefaultValue",
    "OperatorName",
    "Schema",
    "SchemaError",
    "Type",
    "UnknownClassError",
    "format_signature",
    "has_symint_argument",
    "local_name",
    "namespace_of",
    "parse_name",
    "parse_printed",
    "parse_schema",
    "parse_schema_or_name",
    "parse_signature",
    "signature_difference",
    "with_bare_marks",
]
