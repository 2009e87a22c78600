"""PyTorch's functions that registration code asks: what a schema says, and what the dispatcher has."""

import ast
from typing import TypeGuard

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import dotted_name
from opreg.model.conditions import Atom, Formula
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import lazily
from opreg.readers.python.core.values import Arguments, KnownObject, Unknown, Value, from_parameter, unknown
from opreg.readers.python.pytorch.dispatch_keys import key_options
from opreg.readers.python.pytorch.libraries import operator_name
from opreg.schema import SchemaError, parse_name

_HAS_KERNEL = "torch._C._dispatch_has_kernel_for_dispatch_key"
_FIND_SCHEMA = "torch._C._dispatch_find_schema_or_throw"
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


def is_named_as_a_parser(node: ast.AST) -> TypeGuard[ast.Call]:
    name = dotted_name(node.func) if isinstance(node, ast.Call) else None
    return name is not None and any(parser.endswith(f".{name[-1]}") for parser in _SCHEMA_PARSERS)


def can_raise_for_an_answer(name: ImportedName) -> bool:
    return name.dotted.startswith(("torch.ops.", "builtins.getattr", _FIND_SCHEMA, *_SCHEMA_PARSERS))


def success_of(interpreter: Interpreter, name: ImportedName, arguments: list[Value]) -> Formula | None:
    """When looking an operator up, or parsing a schema, does not raise."""
    match name.dotted, [interpreter.force(each) for each in arguments]:
        case parser, [str(text)] if parser in _SCHEMA_PARSERS:
            return "(" in text
        case "builtins.getattr", [ImportedName() as owner, str(attribute)]:
            return existence_of(owner.child(attribute))
        case finder, [str(operator), str(overload)] if finder == _FIND_SCHEMA:
            return Atom("operator", f"{operator}.{overload}".removesuffix("."))
    return None if arguments else existence_of(name)


def existence_of(name: ImportedName) -> Atom | None:
    """That the operator exists, if this is one of `torch.ops`."""
    match name.dotted.split("."):
        case ["torch", "ops", namespace, *local] if 0 < len(local) < 3:
            return Atom("operator", f"{namespace}::{'.'.join(local).removesuffix('.default')}")
    return None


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
    opaque = Atom("dispatcher", f"{name.dotted} for {module.identity(statement)}")

    def has_kernel(operator: Value, key: Value) -> Unknown:
        operator = operator_name(operator)
        atom = (
            Atom("kernel", f"{operator} {key}")
            if isinstance(operator, str) and isinstance(key, str)
            else opaque
        )
        return Unknown(from_parameter((operator, key)), atom)

    return interpreter.each_forced([operator, key_options(interpreter, key)], has_kernel)


def _schema(text: Value, is_torchgen: bool) -> Value:
    """A parsed schema, of which only the name is known: wrappers parse one for that."""
    try:
        name = parse_name(text.partition("(")[0].strip()) if isinstance(text, str) and "(" in text else None
    except SchemaError:
        name = None
    if name is None or not isinstance(text, str):
        return unknown(text)
    qualified = f"{name.namespace}::{name.name}" if name.namespace else name.name
    if not is_torchgen:
        return KnownObject({"name": qualified, "overload_name": name.overload})
    is_in_place = name.name.endswith("_") and not name.name.endswith("__")
    base = KnownObject({"base": name.name[: -1 if is_in_place else None], "inplace": is_in_place}, qualified)
    return KnownObject({"name": KnownObject({"name": base, "overload_name": name.overload}, str(name))}, text)
