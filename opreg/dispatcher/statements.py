"""The schemas, names and signatures in a library's statements, read as the base's PyTorch reads them."""

from functools import lru_cache

from opreg.dispatcher import errors
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Kernel
from opreg.schema import (
    OperatorName,
    Schema,
    SchemaError,
    UnknownClassError,
    format_signature,
    parse_name,
    parse_printed,
    parse_schema,
    parse_schema_or_name,
    parse_signature,
)


def read_schema(
    dispatcher: Dispatcher, text: str, kernel: Kernel | None, *, printed: bool
) -> tuple[Schema, bool]:
    """A def's schema, and whether it was inferred from the kernel."""
    parse = parse_schema_or_name if kernel else parse_schema
    grammar = frozenset(dispatcher.base.rules.grammar)
    try:
        parsed = (
            parse_printed(text)
            if printed
            else _without_classes(text, grammar)
            or parse(text, is_class=dispatcher.classes.__contains__, grammar=grammar)
        )
    except SchemaError as error:
        raise _refusal("schema", error) from None
    if isinstance(parsed, Schema):
        return parsed, False
    if not (kernel and kernel.signature):
        raise errors.InvalidSchemaError(
            f"{parsed} is only a name, and its kernel has no signature from which to infer a schema",
            help=f"write the schema out, as in `{parsed}(Tensor x) -> Tensor`",
            part="text",
        )
    return parse_signature(printed_signature(kernel.signature)).with_name(parsed), True


@lru_cache(maxsize=4096)
def _without_classes(text: str, grammar: frozenset[str]) -> Schema | None:
    """A valid schema that names no class is the same in every dispatcher, so it is parsed once."""
    asked: list[str] = []

    def is_class(name: str) -> bool:
        asked.append(name)
        return True

    try:
        schema = parse_schema(text, is_class=is_class, grammar=grammar)
    except SchemaError:
        return None
    return None if asked else schema


def read_name(text: str) -> OperatorName:
    try:
        return parse_name(text)
    except SchemaError as error:
        raise _refusal("name", error) from None


@lru_cache(maxsize=4096)
def printed_signature(text: str) -> str:
    try:
        return format_signature(parse_signature(text))
    except SchemaError as error:
        message = f"invalid signature, at its character {error.offset + 1}: {error.message}"
        help = error.help or "a signature looks like `(Tensor _0, int _1) -> Tensor _0`"
        raise errors.InvalidSchemaError(message, help=help) from None


def _refusal(noun: str, error: SchemaError) -> errors.InvalidSchemaError:
    message, span = f"invalid {noun}: {error.message}", (error.offset, error.length)
    if not isinstance(error, UnknownClassError):
        return errors.InvalidSchemaError(message, help=error.help, part="text", span=span)
    refusal = errors.UndefinedClassError(message, help=error.help, part="text", span=span)
    refusal.class_name = error.class_name
    return refusal
