"""PyTorch's functions that registration code asks: what a schema says, and what the dispatcher has."""

from opreg.index.python.imports import ImportedName
from opreg.model.conditions import Fact
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import lazily
from opreg.readers.python.core.values import Arguments, Record, Unknown, Value, from_parameter, unknown
from opreg.readers.python.pytorch.dispatch_keys import key_options
from opreg.readers.python.pytorch.libraries import operator_name
from opreg.schema import SchemaError, parse_name

_HAS_KERNEL = "torch._C._dispatch_has_kernel_for_dispatch_key"
_SCHEMA_PARSERS = ("torchgen.model.FunctionSchema.parse", "torch._C.parse_schema")
_OTHER_QUESTIONS = (
    "torch._C._dispatch_",
    "torch._C._jit_get_",
    "torch._C._get_schema",
    "torch._library.utils.",
)


def is_question(name: ImportedName) -> bool:
    is_method = name.dotted.startswith("torch.ops.") and name.last.startswith("has_kernel_for_")
    return is_method or name.dotted.startswith((*_SCHEMA_PARSERS, *_OTHER_QUESTIONS))


def answer(interpreter: Interpreter, name: ImportedName, arguments: Arguments) -> Value:
    if name.dotted in _SCHEMA_PARSERS:
        is_torchgen = name.dotted.startswith("torchgen.")
        return lazily(interpreter, arguments.bind("func"), lambda text: _schema(text, is_torchgen))
    if name.dotted == _HAS_KERNEL:
        operator, key = arguments.bind("name dispatch")
    elif name.last == "has_kernel_for_dispatch_key":
        operator, key = ImportedName(name.dotted.rpartition(".")[0]), arguments.bind("k")[0]
    else:
        operator = key = unknown(*arguments.values)
    module, statement = interpreter.user_statement
    opaque = Fact("dispatcher", f"{name.dotted} for {module.identity(statement)}")

    def has_kernel(operator: Value, key: Value) -> Unknown:
        operator = operator_name(operator)
        fact = (
            Fact("kernel", f"{operator} {key}")
            if isinstance(operator, str) and isinstance(key, str)
            else opaque
        )
        return Unknown(from_parameter((operator, key)), fact)

    return interpreter.each_forced([operator, key_options(interpreter, key)], has_kernel)


def _schema(text: Value, is_torchgen: bool) -> Value:
    """Only its name, which is what a wrapper needs it for."""
    try:
        name = parse_name(text.partition("(")[0].strip()) if isinstance(text, str) and "(" in text else None
    except SchemaError:
        name = None
    if name is None or not isinstance(text, str):
        return unknown(text)
    qualified = f"{name.namespace}::{name.name}" if name.namespace else name.name
    if not is_torchgen:
        return Record({"name": qualified, "overload_name": name.overload})
    is_in_place = name.name.endswith("_") and not name.name.endswith("__")
    base = Record({"base": name.name[: -1 if is_in_place else None], "inplace": is_in_place}, qualified)
    return Record({"name": Record({"name": base, "overload_name": name.overload}, str(name))}, text)
