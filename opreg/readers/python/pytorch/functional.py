"""The functions of `torch.library`."""

from collections.abc import Callable
from functools import partial

from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
from opreg.readers.python.core.values import Arguments, CustomOp, LibraryObject, Native, Value
from opreg.readers.python.pytorch import custom_ops, libraries
from opreg.readers.python.pytorch.dispatch_keys import device_key, key_or_device_key
from opreg.readers.python.pytorch.kernels import Calling
from opreg.readers.python.pytorch.schema_inference import infer_schema


def call(interpreter: Interpreter, name: str, arguments: Arguments) -> Value:
    match name:
        case "Library" | "_scoped_library":
            return libraries.create(interpreter, arguments, is_scoped=name != "Library")
        case "custom_op" | "triton_op":
            return custom_ops.create(interpreter, arguments, triton=name == "triton_op")
        case "infer_schema":
            function, mutated, prefix, tags = arguments.bind(
                "fn mutates_args op_name tags", op_name=None, tags=()
            )
            schema = infer_schema(interpreter, function, mutated, libraries.tag_names(interpreter, tags))
            return interpreter.each_forced([prefix, schema], lambda p, s: joined(interpreter, [p or "", s]))
    (first,) = arguments.bind("op" if "op" in arguments.kwargs else "qualname")
    return interpreter.each_forced([first], lambda target: _on_target(interpreter, name, target, arguments))


def _on_target(interpreter: Interpreter, name: str, target: Value, arguments: Arguments) -> Value:
    target = libraries.as_library(target)
    if isinstance(target, LibraryObject) and name in ("impl", "define"):
        return _library_decorator(interpreter, name, target, arguments)
    operator = libraries.operator_name(target)
    if name.startswith("register_") and isinstance(operator, str):
        op = target if isinstance(target, CustomOp) else interpreter.custom_ops.get(operator)
        if op:
            return custom_ops.call_method(
                interpreter, op, name, Arguments(arguments.args[1:], arguments.kwargs)
            )
    return interpreter.each_forced(
        [arguments.kwargs.get("lib")], lambda lib: _register(interpreter, name, operator, lib, arguments)
    )


def _register(
    interpreter: Interpreter, name: str, operator: Value, given: Value, arguments: Arguments
) -> Value:
    def with_library(action: Callable[[LibraryObject, str], Value]) -> None:
        library = libraries.as_library(given)
        if not isinstance(operator, str):
            libraries.unreadable(
                interpreter,
                "operator's name",
                operator,
                library if isinstance(library, LibraryObject) else None,
            )
        elif "::" not in operator:
            custom_ops.refuse_unqualified(interpreter, operator)
        elif library is None:
            action(libraries.implied(interpreter, operator.partition("::")[0]), operator)
        elif isinstance(library, LibraryObject):
            action(library, operator)
        else:
            reason, namespace = "the library is only known at run time", operator.partition("::")[0]
            interpreter.not_read(reason, library, namespace=namespace, operator=str(operator))

    def impl(
        function: Value,
        key: Value,
        calling: Calling = "plain",
        fake: bool = False,
        allow_override: Value = None,
    ) -> None:
        add = partial(libraries.impl, calling=calling, fake=fake, allow_override=allow_override)
        with_library(lambda library, name: add(interpreter, library, name, function, key))

    def for_types(types: Value, function: Value) -> None:
        for one in [types or "default"] if isinstance(types, str | None) else items(interpreter, types):
            interpreter.each_forced([one], lambda text: impl(function, key_or_device_key(text)))

    match name:
        case "define":
            _, schema, tags = arguments.bind("qualname schema tags", tags=())
            return interpreter.each_forced(
                [schema], lambda s: with_library(lambda lib, name: _define(interpreter, lib, name, s, tags))
            )
        case "impl" | "register_kernel":
            _, types, function = arguments.bind(
                f"op {'types' if name == 'impl' else 'device_types'} func", func=None
            )
            return custom_ops.now_or_decorator(
                function, lambda f: interpreter.each_forced([types], lambda t: for_types(t, f))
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
            impl(arguments.bind("op backward")[1], "Autograd", calling="indirect")
            return None
    device = arguments.bind("op device_type")[1]
    return interpreter.each_forced(
        [device], lambda d: impl(None, joined(interpreter, ["Autocast", device_key(d)]))
    )


def _define(
    interpreter: Interpreter, library: LibraryObject, operator: str, schema: Value, tags: Value
) -> None:
    libraries.define(interpreter, library, joined(interpreter, [operator.partition("::")[2], schema]), tags)


def _library_decorator(
    interpreter: Interpreter, name: str, library: LibraryObject, arguments: Arguments
) -> Native:
    """`@impl(lib, name, key)` and `@define(lib, schema)`."""

    def decorator(call: Arguments) -> Value:
        function = call.bind("f")[0]
        if name == "impl":
            _, operator, key = arguments.bind("lib name dispatch_key", dispatch_key="")
        else:
            operator = libraries.call_method(
                interpreter, library, "define", Arguments(arguments.args[1:], arguments.kwargs)
            )
            key = ""
        libraries.impl(interpreter, library, operator, function, key)
        return function

    return Native(decorator, registers=True)
