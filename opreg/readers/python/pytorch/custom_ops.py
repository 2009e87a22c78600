"""`custom_op` and `triton_op`, and the methods of what they return."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from msgspec.structs import replace

from opreg.diagnostics import listed
from opreg.dispatcher import python_rules
from opreg.index.python.imports import ImportedName
from opreg.model.declarations import CustomOpKind, Registering
from opreg.model.needs import TRITON_SCHEMA, FactNeed, Need, ProbeResult
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
from opreg.readers.python.core.values import Arguments, CustomOp, LibraryObject, Native, Unknown, Value
from opreg.readers.python.pytorch import kernels, libraries, misuse, needs
from opreg.readers.python.pytorch.dispatch_keys import device_key, device_needs
from opreg.readers.python.pytorch.schema_inference import infer_schema
from opreg.readers.python.pytorch.unresolved import unknown_argument
from opreg.schema import GRAMMAR_PROBES, Schema, SchemaError, local_name, namespace_of, parse_schema

_IMPLICIT_KEYS = {
    "functional": ("Meta", "Autograd"),
    "view": ("Meta", "Autograd", "ADInplaceOrView"),
    "mutating": ("Meta", "Autograd", "ADInplaceOrView", "ADInplaceOrView"),
}
"""Where some release registers a kernel unasked. The loader keeps those that the base's release does."""
_CALLING: dict[str | None, kernels.Calling] = {"register_autograd": "backward", "register_vmap": "indirect"}
_TAKES_SCHEMA, _IGNORES_SCHEMA = ProbeResult(TRITON_SCHEMA, False), ProbeResult(TRITON_SCHEMA, True)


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
            return unknown_argument(interpreter, "operator's name", name)
        if name.count("::") != 1:
            return refuse_unqualified(interpreter, name)
        tag_names = libraries.tag_names(interpreter, tags)

        def register(text: Value, instead: Value) -> Value:
            op = _define(interpreter, name, text, tags, function, is_inferred=schema is None, instead=instead)
            if isinstance(op, CustomOp):
                _register_kernel(interpreter, op, devices, function)
                if triton:
                    _set(interpreter, op, "Meta", function, "register_fake")
            return op

        def needs_of(text: Value, only_if: ProbeResult | None = None) -> list[FactNeed]:
            # `triton_op` hands the schema that it infers to `custom_op`, as if it were written.
            declared = interpreter.force(mutated) if triton or schema is not None else Unknown()
            found = _needs(interpreter, text, declared, tags, tag_names)
            return [replace(each, only_if=only_if) for each in found]

        def checked(text: Value) -> Value:
            return needs.needing(interpreter, needs_of(text), lambda: register(text, None))

        def with_either(inferred: Value) -> Value:
            wanted = [*needs_of(schema, _TAKES_SCHEMA), *needs_of(inferred, _IGNORES_SCHEMA)]
            # Where a name in the written schema is not ignored, it is refused.
            texts = (
                (inferred, None) if _has_name(schema) and isinstance(inferred, str) else (schema, inferred)
            )
            return needs.needing(interpreter, wanted, lambda: register(*texts))

        if schema is None:
            return infer_schema(interpreter, function, mutated, tag_names, name, checked)
        if triton:
            return infer_schema(interpreter, function, mutated, tag_names, name, with_either, _IGNORES_SCHEMA)
        return checked(schema)

    def decorator(call: Arguments) -> Value:
        return interpreter.each_forced(
            [name, schema, tags, kernels.resolved_function(interpreter, call.bind("fn")[0])], make
        )

    return Native(decorator, registers=True) if function is None else decorator(Arguments([function]))


def refuse_unqualified(interpreter: Interpreter, name: str) -> Unknown:
    message = f'"{name}" must be written as NAMESPACE::NAME here'
    help = "put your project's namespace in front, as in `acme::scale`"
    return needs.refuse(interpreter, "invalid-operator-name", message, help)


@lru_cache(maxsize=16)
def _parsed(nameless: str) -> Schema | None:
    """A schema, in the grammar of any release. The loader reports one that does not parse."""
    try:
        return parse_schema(f"f{nameless}", grammar=frozenset(GRAMMAR_PROBES))
    except SchemaError:
        return None


def _has_name(schema: Value) -> bool:
    return isinstance(schema, str) and bool(schema.partition("(")[0].strip())


def _needs(
    interpreter: Interpreter, text: Value, mutated: Value, tags: Value, tag_names: list[str | None]
) -> Iterator[FactNeed]:
    need = partial(needs.fact, interpreter, "programs")
    if isinstance(tags, ImportedName) and None not in tag_names:
        message, help = "this PyTorch wants a sequence of tags here", "put the tag in a tuple"
        yield need("custom-op-with-one-tag", "invalid-tag", message, help, raises="TypeError")
    if _has_name(text):
        message, help = "`custom_op` wants the schema without a name", "start it at the `(`"
        yield needs.fact(interpreter, "nothing", "", "invalid-schema", message, help, raises="AttributeError")
    if not (schema := _parsed(str(text)) if isinstance(text, str) else None):
        return
    if (keyword := python_rules.keyword_only_tensor(schema)) and None not in tag_names:
        row = "custom-op-out" if "out" in tag_names else "custom-op-keyword-tensor"
        message = f"a `custom_op` cannot take the tensor {keyword} by keyword only"
        yield need(row, "invalid-schema", message, "move it in front of the `*`")
    if mutated is None:
        message, help = "mutates_args is None", "write mutates_args=()"
        yield needs.fact(interpreter, "nothing", "", "invalid-api-call", message, help, raises="TypeError")
    given = list(mutated) if isinstance(mutated, str) else items(interpreter, mutated)
    declared = {name if isinstance(name, str) else None for name in map(interpreter.force, given)}
    written = {each.name for each in schema.arguments if each.alias and each.alias.is_write}
    if None not in declared and declared != written:
        message = (
            f"mutates_args differs from the schema, which mutates {listed(sorted(written) or ['nothing'])}"
        )
        help = "name in mutates_args just the arguments that have a `!` in the schema"
        yield need("schema-against-mutates-args", "invalid-schema", message, help, raises="ValueError")


def _define(
    interpreter: Interpreter,
    name: str,
    schema: Value,
    tags: Value,
    function: Value,
    *,
    is_inferred: bool,
    instead: Value,
) -> Value:
    namespace, short_name = namespace_of(name), local_name(name)
    library = libraries.implied(interpreter, namespace)
    if not isinstance(schema, str):
        return unknown_argument(interpreter, "schema", schema, library, short_name)
    interpreter.depends_on(tags)
    text, kind = joined(interpreter, [short_name, schema]), _kind_of(_parsed(str(schema)))
    other = (f"{short_name}{instead}", _kind_of(_parsed(str(instead)))) if isinstance(instead, str) else None
    tags = () if tags is None else tags
    libraries.define(interpreter, library, text, tags, custom_op=kind, is_inferred=is_inferred, instead=other)
    keys = max(_IMPLICIT_KEYS[kind], _IMPLICIT_KEYS[other[1] if other else kind], key=len)
    for index, key in enumerate(keys):
        libraries.implicit_impl(interpreter, library, short_name, key, is_second=key in keys[:index])
    inferred = str(instead) if isinstance(instead, str) else None
    op = interpreter.custom_ops[name] = CustomOp(str(name), str(schema), library, function, inferred)
    return op


def _kind_of(schema: Schema | None) -> CustomOpKind:
    if schema and schema.is_mutable:
        return "mutating"
    return "view" if schema and any(each.is_aliased for each in schema.arguments) else "functional"


def attribute(op: CustomOp, name: str) -> Value:
    namespace, short_name = namespace_of(op.name), local_name(op.name)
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


def call_checked(interpreter: Interpreter, op: CustomOp, name: str, arguments: Arguments) -> Value:
    wanted = needs.signature(interpreter, f"CustomOpDef.{name}", arguments)
    if name == "register_fake" and not arguments.values:
        return needs.needing(interpreter, wanted, Unknown)
    return needs.needing(interpreter, wanted, lambda: call_method(interpreter, op, name, arguments))


def call_method(interpreter: Interpreter, op: CustomOp, name: str, arguments: Arguments) -> Value:
    match name:
        case "register_fake":
            function = arguments.bind("fn", fn=None)[0]
            return now_or_decorator(function, lambda f: _set(interpreter, op, "Meta", f, "register_fake"))
        case "register_kernel":
            devices, function = arguments.bind("device_types fn", fn=None)
            return now_or_decorator(function, lambda f: _register_kernel(interpreter, op, devices, f))
        case "register_autograd":
            return _set(interpreter, op, "Autograd", arguments.bind("backward")[0], "register_autograd")
        case "register_vmap":
            function = arguments.bind("func", func=None)[0]
            return now_or_decorator(
                function, lambda f: _set(interpreter, op, "FuncTorchBatched", f, "register_vmap")
            )
        case "register_torch_dispatch":
            return now_or_decorator(arguments.bind("torch_dispatch_class fn", fn=None)[1], lambda f: None)
    device = arguments.bind("device_type")[0]
    return for_autocast(
        interpreter, device, lambda key: _set(interpreter, op, key, None, "register_autocast")
    )


def for_autocast(interpreter: Interpreter, device: Value, register: Callable[[Value], Value]) -> Value:
    """Calls `register` with the device's autocast key."""

    def run(one: Value) -> Value:
        key = joined(interpreter, ["Autocast", device_key(interpreter, one)])
        return needs.needing(
            interpreter, device_needs(interpreter, one, for_autocast=True), lambda: register(key)
        )

    return interpreter.each_forced([device], run)


def _register_kernel(interpreter: Interpreter, op: CustomOp, devices: Value, function: Value) -> None:
    def for_device(device: Value) -> Value:
        add = partial(_set, interpreter, op, device_key(interpreter, device), function, "register_kernel")
        return needs.needing(interpreter, device_needs(interpreter, device), add)

    def for_each(devices: Value) -> None:
        for device in [devices] if isinstance(devices, str | None) else items(interpreter, devices):
            interpreter.each_forced([device], for_device)

    def register(devices: Value) -> None:
        if wanted := list[Need](misuse.of_types(interpreter, "register_kernel", devices)):
            needs.record(interpreter, wanted, op.name)
            return
        if isinstance(devices, str | tuple | list):
            wanted += _for_a_factory(interpreter, op)
        needs.needing(interpreter, wanted, lambda: for_each(devices))

    interpreter.each_forced([devices], register)


def _for_a_factory(interpreter: Interpreter, op: CustomOp) -> Iterator[Need]:
    """Without tensors, a kernel for a device is chosen by the argument `device`."""
    texts: dict[ProbeResult | None, str] = {None: op.schema}
    if op.instead:
        texts = {_TAKES_SCHEMA: op.schema, _IGNORES_SCHEMA: op.instead}
    has_device = False
    for only_if, text in texts.items():
        schema = _parsed(text)
        if not schema or any(map(python_rules.takes_tensors, schema.arguments)):
            continue
        if any(each.name == "device" and str(each.type) == "Device" for each in schema.arguments):
            has_device = True
            continue
        message = f"{op.name} takes no tensor, so a kernel for a device needs a parameter `device`"
        help = "add `device: torch.device`, or leave the device types out"
        row = "factory-for-cpu-without-device"
        need = needs.fact(interpreter, "programs", row, "invalid-schema", message, help, raises="ValueError")
        yield replace(need, only_if=only_if)
    if has_device:
        libraries.implicit_impl(interpreter, op.library, local_name(op.name), "BackendSelect")


def _set(interpreter: Interpreter, op: CustomOp, key: Value, function: Value, made_by: Registering) -> Value:
    return register(interpreter, op.library, local_name(op.name), function, key, made_by)


def register(
    interpreter: Interpreter,
    library: LibraryObject,
    operator: Value,
    function: Value,
    key: Value,
    made_by: Registering | None,
    allow_override: Value = None,
) -> Value:
    """A kernel, as one of the `register_` functions or methods makes it."""
    return libraries.impl(
        interpreter,
        library,
        operator,
        function,
        key,
        calling=_CALLING.get(made_by, "plain"),
        fake=made_by in ("register_fake", "py_impl"),
        allow_override=allow_override,
        made_by=made_by,
    )
