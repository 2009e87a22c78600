"""The functions of `torch.library`."""

import re
from collections.abc import Callable
from functools import partial

from opreg.index.python.imports import ImportedName
from opreg.model.declarations import ALL_SUPPLIES, Registering
from opreg.model.needs import Need
from opreg.readers.python.api_names import API
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
from opreg.readers.python.core.values import Arguments, CustomOp, LibraryObject, Native, Unknown, Value
from opreg.readers.python.pytorch import custom_ops, libraries, misuse, needs
from opreg.readers.python.pytorch.dispatch_keys import (
    device_needs,
    is_device,
    is_known_device,
    key_or_device_key,
)
from opreg.readers.python.pytorch.schema_inference import infer_schema
from opreg.readers.python.pytorch.unresolved import namespace_behind, unknown_argument
from opreg.schema import OperatorName, local_name, namespace_of

_NAMELESS = re.compile(r"\(.*\) -> .*")


def call(interpreter: Interpreter, dotted: str, arguments: Arguments) -> Value:
    """A call of one of the functions in `API`."""
    name, public = API[dotted], dotted.removeprefix("torch.library.")
    is_private = public == dotted or public.startswith("_")
    wanted = [] if is_private else needs.signature(interpreter, public, arguments)
    if name in ("Library", "_scoped_library", "custom_op", "triton_op", "infer_schema"):
        return needs.needing(interpreter, wanted, lambda: _without_target(interpreter, name, arguments))

    def on_target(target: Value) -> Value:
        target = libraries.as_library(target)
        if isinstance(target, LibraryObject) and name in ("impl", "define"):
            return _library_decorator(interpreter, name, target, arguments)
        # An unknown first argument may be a library, which gives `impl` and `define` other signatures.
        is_open = name in ("impl", "define") and not isinstance(target, str)
        if is_open and _is_given_a_library(interpreter, name, target, arguments):
            return custom_ops.now_or_decorator(
                None, lambda _: _unknown_library(interpreter, name, target, arguments)
            )
        checks = [*([] if is_open else wanted), *misuse.of_overload(interpreter, target)]
        checks += misuse.of_target(interpreter, name, target)
        if not is_private and name in ("impl", "define") and not (arguments.args or arguments.rest):
            checks += [misuse.first_by_position(interpreter, name)]
        return needs.needing(interpreter, checks, lambda: _on_target(interpreter, name, target, arguments))

    return interpreter.each_forced(
        arguments.bind("op" if "op" in arguments.kwargs else "qualname"), on_target
    )


def _is_given_a_library(interpreter: Interpreter, name: str, first: Value, arguments: Arguments) -> bool:
    """For a first argument that is not known. Each function has a form for a library, and one for a name."""
    if isinstance(libraries.operator_name(first), str) or "::" in getattr(first, "suffix", ""):
        return False
    second, third = (interpreter.force(each) for each in arguments.bind("lib name dispatch_key")[1:])
    if name == "define":
        return isinstance(second, str) and not second.lstrip().startswith("(")
    is_type = isinstance(second, str) and (
        second == "default" or second[:1].isupper() or is_known_device(second)
    )
    return isinstance(third, str) or (isinstance(second, str) and not is_type)


def _unknown_library(interpreter: Interpreter, name: str, library: Value, arguments: Arguments) -> None:
    text = interpreter.force(arguments.bind("lib name")[1])
    interpreter.not_read(
        "the library is only known at run time",
        library,
        namespace=namespace_behind(library),
        supplies=("kernels",) if name == "impl" else ALL_SUPPLIES,
        pattern=OperatorName.in_schema(text).local if isinstance(text, str) else None,
    )


def py_impl(interpreter: Interpreter, overload: ImportedName, arguments: Arguments) -> Value:
    """`OpOverload.py_impl`. At Meta it gives a fake; at other keys it serves only PyTorch's own tracing."""
    key = interpreter.force(arguments.bind("k")[0])
    if not (isinstance(key, ImportedName) and key.dotted.endswith(".DispatchKey.Meta")):
        return Unknown()
    library = libraries.implied(interpreter, overload.dotted.split(".")[2], "IMPL")
    return custom_ops.now_or_decorator(
        None, lambda f: custom_ops.register(interpreter, library, overload, f, "Meta", "py_impl")
    )


def _without_target(interpreter: Interpreter, name: str, arguments: Arguments) -> Value:
    if name in ("Library", "_scoped_library"):
        return libraries.create(interpreter, arguments, is_scoped=name != "Library")
    if name != "infer_schema":
        return custom_ops.create(interpreter, arguments, triton=name == "triton_op")
    function, mutated, prefix, tags = arguments.bind("fn mutates_args op_name tags", op_name=None, tags=())
    schema = infer_schema(interpreter, function, mutated, libraries.tag_names(interpreter, tags))
    return interpreter.each_forced([prefix, schema], lambda p, s: joined(interpreter, [p or "", s]))


def _on_target(interpreter: Interpreter, name: str, target: Value, arguments: Arguments) -> Value:
    operator = libraries.operator_name(target)
    if name == "register_torch_dispatch":
        _, owner, function = arguments.bind("op cls func", func=None)
        rule = operator, interpreter.force(owner), arguments.kwargs.get("lib")
        if isinstance(operator, str) and operator.count("::") != 1:
            return custom_ops.refuse_unqualified(interpreter, operator)
        return custom_ops.now_or_decorator(
            function, lambda f: needs.record(interpreter, list(misuse.of_rule(interpreter, *rule)))
        )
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
            unknown_argument(
                interpreter,
                "operator's name",
                operator,
                library if isinstance(library, LibraryObject) else None,
                supplies=("defs", "tags") if name == "define" else ("kernels",),
            )
        elif operator.count("::") != 1:
            custom_ops.refuse_unqualified(interpreter, operator)
        elif library is None:
            action(libraries.implied(interpreter, namespace_of(operator)), operator)
        elif isinstance(library, LibraryObject):
            # Only a kernel is held to its own namespace. All else goes to the library's.
            is_foreign = not operator.startswith(f"{library.declaration.namespace}::")
            drops = is_foreign and name not in ("impl", "register_kernel", "define")
            action(library, local_name(operator) if drops else operator)
        else:
            reason, namespace = "the library is only known at run time", namespace_of(operator)
            interpreter.not_read(reason, library, namespace=namespace, operator=str(operator))

    def add(function: Value, key: Value, made_by: Registering | None, allow_override: Value = None) -> None:
        with_library(
            lambda lib, op: custom_ops.register(interpreter, lib, op, function, key, made_by, allow_override)
        )

    def for_type(function: Value, text: Value) -> Value:
        run = partial(
            add, function, key_or_device_key(interpreter, text), None if name == "impl" else "register_kernel"
        )
        return needs.needing(interpreter, device_needs(interpreter, text) if is_device(text) else [], run)

    def for_types(function: Value, types: Value) -> None:
        listed = [types or "default"] if isinstance(types, str | None) else items(interpreter, types)
        by_key = {
            key if isinstance(key := key_or_device_key(interpreter, one), str) else index: one
            for index, one in enumerate(listed)
        }
        for one in by_key.values():
            interpreter.each_forced([one], partial(for_type, function))

    match name:
        case "define":
            _, schema, tags = arguments.bind("qualname schema tags", tags=())
            return interpreter.each_forced(
                [schema], lambda s: with_library(lambda lib, name: _define(interpreter, lib, name, s, tags))
            )
        case "impl":
            _, types, function = arguments.bind("op types func", func=None)
            needs.record(interpreter, list(misuse.of_types(interpreter, name, interpreter.force(types))))
            # Unlike the other decorators, this one does not give the function back.
            now = Native(
                lambda call: interpreter.each_forced([types], partial(for_types, call.bind("func")[0])),
                registers=True,
            )
            return now if function is None else now.run(Arguments([function]))
        case "register_kernel":
            _, types, function = arguments.bind("op device_types func", func=None)
            needs.record(interpreter, list(misuse.of_types(interpreter, name, interpreter.force(types))))
            return custom_ops.now_or_decorator(
                function, lambda f: interpreter.each_forced([types], partial(for_types, f))
            )
        case "register_fake":
            _, function, override = arguments.bind("op func allow_override", func=None, allow_override=None)
            return custom_ops.now_or_decorator(function, lambda f: add(f, "Meta", "register_fake", override))
        case "register_vmap":
            _, function = arguments.bind("op func", func=None)
            return custom_ops.now_or_decorator(
                function, lambda f: add(f, "FuncTorchBatched", "register_vmap")
            )
        case "register_autograd":
            add(arguments.bind("op backward")[1], "Autograd", "register_autograd")
            return None
    device = arguments.bind("op device_type")[1]
    return custom_ops.for_autocast(interpreter, device, lambda key: add(None, key, "register_autocast"))


def _define(
    interpreter: Interpreter, library: LibraryObject, operator: str, schema: Value, tags: Value
) -> Value:
    wanted: list[Need] = []
    if isinstance(schema, str) and not _NAMELESS.fullmatch(schema):
        if "\n" in schema:
            fault = "define-on-two-lines", "on one line", "join the lines"
        elif schema.startswith("("):
            fault = "define-without-spaces", "with one space on each side of the `->`", "write `) -> `"
        else:
            fault = "define-with-name-in-schema", "without a name", "start it at the `(`"
        row, how, help = fault
        message = f"`torch.library.define` wants the schema {how}"
        wanted += [
            needs.fact(interpreter, "programs", row, "invalid-schema", message, help, raises="ValueError")
        ]
        schema = schema[max(schema.find("("), 0) :]
    text = joined(interpreter, [local_name(operator), schema])
    return needs.needing(interpreter, wanted, lambda: libraries.define(interpreter, library, text, tags))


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
