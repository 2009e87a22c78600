"""Calls to the wrappers that the configuration describes."""

from opreg.project.wrappers import Wrapper
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import joined, name_of
from opreg.readers.python.core.values import Arguments, Closure, CustomOp, LibraryObject, Value
from opreg.readers.python.pytorch import custom_ops, libraries
from opreg.readers.python.pytorch.dispatch_keys import key_or_device_key
from opreg.readers.python.pytorch.schema_inference import infer_schema
from opreg.readers.python.pytorch.unresolved import unknown_argument


def call(interpreter: Interpreter, wrapper: Wrapper, arguments: Arguments) -> Value:
    if arguments.rest or len(arguments.args) > max(len(wrapper.parameters), 1):
        help = "list them in the wrapper's `parameters` setting"
        reason = "the wrapper's arguments cannot be matched to its parameters"
        return interpreter.not_read(reason, arguments.rest, namespace=wrapper.namespace, help=help)
    parameters = wrapper.parameters or (wrapper.name_parameter,)
    if len(arguments.args) == 1 and isinstance(arguments.args[0], Closure):
        parameters = (wrapper.function_parameter,)
    given: dict[str | None, Value] = dict(zip(parameters, arguments.args, strict=False))
    given.update(arguments.kwargs)

    def register(function: Value) -> Value:
        name = given.get(wrapper.name_parameter) or name_of(interpreter, function)
        values = [name, given.get(wrapper.library_parameter), given.get(wrapper.key_parameter) or wrapper.key]
        return interpreter.each_forced(
            values, lambda *forced: _register(interpreter, wrapper, given, function, *forced)
        )

    return custom_ops.now_or_decorator(given.get(wrapper.function_parameter), register)


def _register(
    interpreter: Interpreter,
    wrapper: Wrapper,
    given: dict[str | None, Value],
    function: Value,
    *values: Value,
) -> Value:
    name, library, key = values
    if not isinstance(name := libraries.operator_name(name), str):
        return interpreter.not_read(
            "the operator's name is only known at run time", name, namespace=wrapper.namespace
        )
    namespace, _, name = name.rpartition("::")
    if library is None:
        if not (namespace := namespace or wrapper.namespace or ""):
            return interpreter.not_read(
                f'"{name}" has no namespace', help="give the wrapper a `namespace` setting"
            )
        library = libraries.implied(interpreter, namespace)
    if not isinstance(library, LibraryObject):
        return unknown_argument(interpreter, "library", library)
    qualified = f"{library.declaration.namespace}::{name}"
    mutated, schema = given.get(wrapper.mutates_parameter) or (), given.get(wrapper.schema_parameter)
    fake, result = given.get(wrapper.fake_parameter), None
    match wrapper.does:
        case "custom-op":
            devices = key.lower() if isinstance(key, str) else key
            result = custom_ops.create(
                interpreter, Arguments([qualified, function, mutated, devices, schema])
            )
        case "fake":
            fake = function
        case "define":
            schema = schema or infer_schema(interpreter, function, mutated, [], qualified)
            interpreter.each_forced(
                [schema], lambda text: libraries.define(interpreter, library, _named(interpreter, name, text))
            )
    if wrapper.does in ("define", "impl"):
        libraries.impl(interpreter, library, name, function, key_or_device_key(interpreter, key or ""))
    if fake is not None and isinstance(op := interpreter.custom_ops.get(qualified), CustomOp):
        custom_ops.call_method(interpreter, op, "register_fake", Arguments([fake]))
    elif fake is not None:
        custom_ops.register(interpreter, library, name, fake, "Meta", "register_fake")
    return result


def _named(interpreter: Interpreter, name: str, schema: Value) -> Value:
    return (
        schema
        if isinstance(schema, str) and not schema.startswith("(")
        else joined(interpreter, [name, schema])
    )
