"""Calls to the wrappers that the configuration describes."""

from opreg.project.wrappers import Wrapper
from opreg.readers.python import custom_ops, libraries
from opreg.readers.python.dispatch_keys import key_or_device_key
from opreg.readers.python.machine import Machine
from opreg.readers.python.operations import joined
from opreg.readers.python.schema_inference import infer_schema
from opreg.readers.python.values import Arguments, Closure, CustomOp, Library, Value


def call(machine: Machine, wrapper: Wrapper, arguments: Arguments) -> Value:
    if arguments.rest or len(arguments.args) > max(len(wrapper.parameters), 1):
        help = "list them in the wrapper's `parameters` setting"
        reason = "the wrapper's arguments cannot be matched to its parameters"
        return machine.not_read(reason, arguments.rest, namespace=wrapper.namespace, help=help)
    parameters = wrapper.parameters or (wrapper.name_parameter,)
    if len(arguments.args) == 1 and isinstance(arguments.args[0], Closure):
        parameters = (wrapper.function_parameter,)
    given: dict[str | None, Value] = dict(zip(parameters, arguments.args, strict=False))
    given.update(arguments.kwargs)

    def register(function: Value) -> Value:
        name = given.get(wrapper.name_parameter) or machine.attribute(function, "__name__")
        values = [name, given.get(wrapper.library_parameter), given.get(wrapper.key_parameter) or wrapper.key]
        return machine.each_forced(
            values, lambda *forced: _register(machine, wrapper, given, function, *forced)
        )

    return custom_ops.now_or_decorator(given.get(wrapper.function_parameter), register)


def _register(
    machine: Machine, wrapper: Wrapper, given: dict[str | None, Value], function: Value, *values: Value
) -> Value:
    name, library, key = values
    if not isinstance(name := libraries.operator_name(name), str):
        return machine.not_read(
            "the operator's name is only known at run time", name, namespace=wrapper.namespace
        )
    namespace, _, name = name.rpartition("::")
    if library is None:
        if not (namespace := namespace or wrapper.namespace or ""):
            return machine.not_read(
                f'"{name}" has no namespace', help="give the wrapper a `namespace` setting"
            )
        library = libraries.implied(machine, namespace)
    if not isinstance(library, Library):
        return libraries.unreadable(machine, "library", library)
    qualified = f"{library.declaration.namespace}::{name}"
    mutated, schema = given.get(wrapper.mutates_parameter) or (), given.get(wrapper.schema_parameter)
    fake, result = given.get(wrapper.fake_parameter), None
    match wrapper.does:
        case "custom-op":
            devices = key.lower() if isinstance(key, str) else key
            result = custom_ops.create(machine, Arguments([qualified, function, mutated, devices, schema]))
        case "fake":
            fake = function
        case "define":
            schema = schema or infer_schema(machine, function, mutated, [], qualified)
            machine.each_forced(
                [schema], lambda text: libraries.define(machine, library, _named(machine, name, text))
            )
    if wrapper.does in ("define", "impl"):
        libraries.impl(machine, library, name, function, key_or_device_key(key or ""))
    if fake is not None and isinstance(op := machine.custom_ops.get(qualified), CustomOp):
        custom_ops.call_method(machine, op, "register_fake", Arguments([fake]))
    elif fake is not None:
        libraries.impl(machine, library, name, fake, "Meta", fake=True)
    return result


def _named(machine: Machine, name: str, schema: Value) -> Value:
    return (
        schema if isinstance(schema, str) and not schema.startswith("(") else joined(machine, [name, schema])
    )
