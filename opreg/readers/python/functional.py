"""The functions of `torch.library`."""

from collections.abc import Callable

from opreg.readers.python import custom_ops, libraries
from opreg.readers.python.dispatch_keys import device_key, key_or_device_key
from opreg.readers.python.machine import Machine
from opreg.readers.python.operations import items, joined
from opreg.readers.python.schema_inference import infer_schema
from opreg.readers.python.values import Arguments, CustomOp, Library, Native, Value


def call(machine: Machine, name: str, arguments: Arguments) -> Value:
    match name:
        case "Library":
            return libraries.create(machine, arguments)
        case "custom_op" | "triton_op":
            return custom_ops.create(machine, arguments, triton=name == "triton_op")
        case "infer_schema":
            function, mutated, prefix, tags = arguments.bind(
                "fn mutates_args op_name tags", op_name=None, tags=()
            )
            schema = infer_schema(machine, function, mutated, libraries.tag_names(machine, tags))
            return machine.each_forced([prefix, schema], lambda p, s: joined(machine, [p or "", s]))
    (first,) = arguments.bind("op" if "op" in arguments.kwargs else "qualname")
    return machine.each_forced([first], lambda target: _on_target(machine, name, target, arguments))


def _on_target(machine: Machine, name: str, target: Value, arguments: Arguments) -> Value:
    target = libraries.as_library(target)
    if isinstance(target, Library) and name in ("impl", "define"):
        return _library_decorator(machine, name, target, arguments)
    operator = libraries.operator_name(target)
    if name.startswith("register_") and isinstance(operator, str):
        op = target if isinstance(target, CustomOp) else machine.custom_ops.get(operator)
        if op:
            return custom_ops.call_method(machine, op, name, Arguments(arguments.args[1:], arguments.kwargs))
    return machine.each_forced(
        [arguments.kwargs.get("lib")], lambda lib: _register(machine, name, operator, lib, arguments)
    )


def _register(machine: Machine, name: str, operator: Value, given: Value, arguments: Arguments) -> Value:
    def with_library(action: Callable[[Library], Value]) -> None:
        library = libraries.as_library(given)
        if not isinstance(operator, str):
            libraries.unreadable(
                machine, "operator's name", operator, library if isinstance(library, Library) else None
            )
        elif "::" not in operator:
            custom_ops.refuse_unqualified(machine, operator)
        elif library is None:
            action(libraries.implied(machine, operator.partition("::")[0]))
        elif isinstance(library, Library):
            action(library)
        else:
            reason, namespace = "the library is only known at run time", operator.partition("::")[0]
            machine.not_read(reason, library, namespace=namespace, operator=str(operator))

    def impl(function: Value, key: Value, **options: Value) -> None:
        with_library(lambda library: libraries.impl(machine, library, operator, function, key, **options))

    def for_types(types: Value, function: Value) -> None:
        for one in [types or "default"] if isinstance(types, str | None) else items(machine, types):
            machine.each_forced([one], lambda text: impl(function, key_or_device_key(text)))

    match name:
        case "define":
            _, schema, tags = arguments.bind("qualname schema tags", tags=())
            return machine.each_forced(
                [schema], lambda s: with_library(lambda lib: _define(machine, lib, operator, s, tags))
            )
        case "impl" | "register_kernel":
            _, types, function = arguments.bind(
                f"op {'types' if name == 'impl' else 'device_types'} func", func=None
            )
            return custom_ops.now_or_decorator(
                function, lambda f: machine.each_forced([types], lambda t: for_types(t, f))
            )
        case "register_fake":
            _, function, override = arguments.bind("op func allow_override", func=None, allow_override=None)
            return custom_ops.now_or_decorator(
                function, lambda f: impl(f, "Meta", fake=True, allow_override=override)
            )
        case "register_vmap":
            _, function = arguments.bind("op func", func=None)
            return custom_ops.now_or_decorator(
                function, lambda f: impl(f, "FuncTorchBatched", calling="indirect")
            )
        case "register_autograd":
            return impl(arguments.bind("op backward")[1], "Autograd", calling="indirect")
    device = arguments.bind("op device_type")[1]
    return machine.each_forced([device], lambda d: impl(None, joined(machine, ["Autocast", device_key(d)])))


def _define(machine: Machine, library: Library, operator: str, schema: Value, tags: Value) -> None:
    libraries.define(machine, library, joined(machine, [operator.partition("::")[2], schema]), tags)


def _library_decorator(machine: Machine, name: str, library: Library, arguments: Arguments) -> Native:
    """`@impl(lib, name, key)` and `@define(lib, schema)`."""

    def decorator(call: Arguments) -> Value:
        function = call.bind("f")[0]
        if name == "impl":
            _, operator, key = arguments.bind("lib name dispatch_key", dispatch_key="")
        else:
            operator = libraries.call_method(
                machine, library, "define", Arguments(arguments.args[1:], arguments.kwargs)
            )
            key = ""
        libraries.impl(machine, library, operator, function, key)
        return function

    return Native(decorator, registers=True)
