"""`custom_op` and `triton_op`, with the kernels that PyTorch registers for them unasked."""

import re
from collections.abc import Callable

from opreg.index.python.imports import ImportedName
from opreg.model.conditions import implies
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
from opreg.readers.python.core.values import Arguments, CustomOp, Native, Unknown, Value
from opreg.readers.python.pytorch import kernels, libraries
from opreg.readers.python.pytorch.dispatch_keys import device_key
from opreg.readers.python.pytorch.schema_inference import infer_schema

_TENSOR = re.compile(r"[(,]\s*Tensor\b")
_DEVICE = re.compile(r"[(,]\s*Device\s+device\b")
_VIEW = re.compile(r"Tensor\(\w+(?: -> \*)?\)")


def now_or_decorator(function: Value, register: Callable[[Value], Value]) -> Value:
    """Registers a function, or gives the decorator that will. Either returns what `register` makes of it."""

    def run(function: Value) -> Value:
        return result if isinstance(result := register(function), CustomOp | Unknown) else function

    return Native(lambda call: run(call.bind("fn")[0]), registers=True) if function is None else run(function)


def create(interpreter: Interpreter, arguments: Arguments, *, triton: bool = False) -> Value:
    name, function, mutated, devices, schema, tags = arguments.bind(
        "name fn mutates_args device_types schema tags", fn=None, device_types=None, schema=None, tags=None
    )

    def make(name: Value, schema: Value, tags: Value, function: Value) -> Value:
        if not isinstance(name := libraries.operator_name(name), str):
            return libraries.unreadable(interpreter, "operator's name", name)
        if name.count("::") != 1:
            return refuse_unqualified(interpreter, name)
        if schema is None:
            inferred = infer_schema(
                interpreter, function, mutated, libraries.tag_names(interpreter, tags), name
            )
            return interpreter.each_forced([inferred], lambda text: make(name, text, tags, function))
        op = _define(interpreter, name, schema, tags, function)
        if isinstance(op, CustomOp):
            _register_kernel(interpreter, op, devices, function)
            if triton:
                _set(interpreter, op, "Meta", function, fake=True)
        return op

    def decorator(call: Arguments) -> Value:
        return interpreter.each_forced(
            [name, schema, tags, kernels.resolved_function(interpreter, call.bind("fn")[0])], make
        )

    return Native(decorator, registers=True) if function is None else decorator(Arguments([function]))


def refuse_unqualified(interpreter: Interpreter, name: str) -> Unknown:
    message = f'"{name}" must be written as NAMESPACE::NAME here'
    help = "put your project's namespace in front, as in `acme::scale`"
    interpreter.refuse("invalid-operator-name", message, help)
    return Unknown(reported=True)


def _define(interpreter: Interpreter, name: str, schema: Value, tags: Value, function: Value) -> Value:
    namespace, _, short_name = name.partition("::")
    library = libraries.implied(interpreter, namespace)
    if not isinstance(schema, str):
        return libraries.unreadable(interpreter, "schema", schema, library, short_name)
    names = dict.fromkeys(["pt2_compliant_tag", *libraries.tag_names(interpreter, tags)])
    interpreter.depends_on(tags)
    all_tags: list[Value] = [ImportedName(f"torch.Tag.{tag}") if tag else Unknown() for tag in names]
    libraries.define(
        interpreter, library, joined(interpreter, [short_name, schema]), all_tags, on_repeat="replace"
    )
    op = interpreter.custom_ops[name] = CustomOp(str(name), str(schema), library, function)
    parameters = schema.rpartition("->")[0]
    mutates = "!" in parameters
    # An operator that mutates gets PyTorch's general kernel, and over it one that bumps version counters.
    in_place_kernels = 2 if mutates else 1 if _VIEW.search(parameters) else 0
    for key in ("Meta", "Autograd", *["ADInplaceOrView"] * in_place_kernels):
        libraries.implicit_impl(interpreter, library, short_name, key)
        op.keys[key] = [()]
    return op


def attribute(op: CustomOp, name: str) -> Value:
    namespace, _, short_name = op.name.partition("::")
    overload = short_name if "." in short_name else f"{short_name}.default"
    attributes: dict[str, Value] = {
        "_opoverload": ImportedName(f"torch.ops.{namespace}.{overload}"),
        "_qualname": op.name,
        "_namespace": namespace,
        "_name": short_name,
        "_init_fn": op.function,
        "_lib": op.library,
    }
    return attributes.get(name, Unknown())


def call_method(interpreter: Interpreter, op: CustomOp, name: str, arguments: Arguments) -> Value:
    match name:
        case "register_fake":
            return now_or_decorator(
                arguments.bind("fn", fn=None)[0], lambda f: _set(interpreter, op, "Meta", f, fake=True)
            )
        case "register_kernel":
            devices, function = arguments.bind("device_types fn", fn=None)
            return now_or_decorator(function, lambda f: _register_kernel(interpreter, op, devices, f))
        case "register_autograd":
            return _set(interpreter, op, "Autograd", arguments.bind("backward")[0], calling="indirect")
        case "register_vmap":
            function = arguments.bind("func", func=None)[0]
            return now_or_decorator(
                function, lambda f: _set(interpreter, op, "FuncTorchBatched", f, calling="indirect")
            )
    device = arguments.bind("device_type")[0]
    return interpreter.each_forced(
        [device], lambda d: _set(interpreter, op, joined(interpreter, ["Autocast", device_key(d)]), None)
    )


def _register_kernel(interpreter: Interpreter, op: CustomOp, devices: Value, function: Value) -> None:
    def register(devices: Value) -> None:
        parameters = op.schema.rpartition("->")[0]
        if devices is not None and not _TENSOR.search(parameters) and _DEVICE.search(parameters):
            libraries.implicit_impl(interpreter, op.library, op.name.partition("::")[2], "BackendSelect")
        for device in [devices] if isinstance(devices, str | None) else items(interpreter, devices):
            interpreter.each_forced([device], lambda one: _set(interpreter, op, device_key(one), function))

    interpreter.each_forced([devices], register)


def _set(
    interpreter: Interpreter,
    op: CustomOp,
    key: Value,
    function: Value,
    *,
    fake: bool = False,
    calling: kernels.Calling = "plain",
) -> Value:
    """The operator keeps one kernel for each key, and a second registration only swaps its function."""
    # A kernel for the meta device is the exception: it is stacked on the fake.
    slot = "meta device" if key == "Meta" and not fake else key if isinstance(key, str) else ""
    earlier = op.keys.setdefault(slot, [])
    interpreter.step(len(earlier))
    replaces = any(not condition or implies(interpreter.guards, condition) for condition in earlier)
    if not replaces:
        earlier.append(interpreter.guards)
    name = op.name.partition("::")[2]
    return libraries.impl(
        interpreter, op.library, name, function, key, fake=fake, calling=calling, replaces=replaces
    )
