"""The builtins and standard functions that registration code computes names and tables with."""

from collections.abc import Callable
from itertools import product
from math import prod

from msgspec.structs import replace

from opreg.model.conditions import Fact
from opreg.readers.python import operations
from opreg.readers.python.api_names import API
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.operations import entries, items, lazily
from opreg.readers.python.values import (
    CONSTANTS,
    Arguments,
    Closure,
    CustomOp,
    Deferred,
    Either,
    Instance,
    Library,
    Native,
    Partial,
    Rest,
    SignatureOf,
    Super,
    Unknown,
    Value,
    from_parameter,
    unknown,
)

MAX_RANGE = 4096
"""A longer `range` is unknown."""
_STRING_METHODS = {
    *("capitalize", "count", "endswith", "find", "index", "lower", "lstrip", "partition", "removeprefix"),
    *("removesuffix", "replace", "rfind", "rpartition", "rsplit", "rstrip", "split", "splitlines"),
    *("startswith", "strip", "title", "upper"),
}
_TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool, "tuple": tuple, "dict": dict}


def call_method(machine: Machine, receiver: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(receiver, str):
        keywords = list(arguments.kwargs)
        values = arguments.values
        return lazily(machine, values, lambda *v: _string_method(machine, receiver, name, list(v), keywords))
    match receiver, name, arguments.args:
        case dict(), "items", []:
            pairs = entries(machine, receiver)
            return [k if isinstance(k, Rest) else operations.where_present(v, (k, v)) for k, v in pairs]
        case dict(), "keys", []:
            return items(machine, receiver)
        case dict(), "values", []:
            return [key if isinstance(key, Rest) else value for key, value in entries(machine, receiver)]
        case dict(), "get" | "pop" | "setdefault", [key, *default]:
            return _get(
                machine, receiver, name, operations.as_key(machine, key), default[0] if default else None
            )
        case dict(), "update", others:
            for key, value in [*(p for o in others for p in entries(machine, o)), *arguments.kwargs.items()]:
                operations.set_item(machine, receiver, key, value)
        case (list(), "append" | "add", [item]) | (list(), "insert", [_, item]):
            receiver.append(machine.only_here(item))
        case list(), "extend" | "update", [other]:
            receiver += map(machine.only_here, items(machine, other))
        case list() | dict(), "copy", []:
            machine.step(len(receiver))
            return receiver.copy()
        case list(), "remove" | "discard" | "pop" | "clear", _:
            receiver[:] = [Rest()]
    return unknown(receiver, *arguments.values)


def _get(machine: Machine, mapping: dict[Value, Value], method: str, key: Value, default: Value) -> Value:
    if key in mapping:
        stored = mapping.pop(key) if method == "pop" else mapping[key]
        return machine.narrow(
            Either((*stored.options, ((), default))) if isinstance(stored, Either) else stored
        )
    machine.step(len(mapping) // 16)
    if isinstance(key, Unknown | Either) or any(isinstance(other, Unknown) for other in mapping):
        return unknown(key, mapping)
    if method == "setdefault":
        operations.set_item(machine, mapping, key, default)
    return default


def _string_method(machine: Machine, text: str, name: str, values: list[Value], keywords: list[str]) -> Value:
    count = len(values) - len(keywords)
    args, kwargs = values[:count], dict(zip(keywords, values[count:], strict=True))
    if name == "format":
        return operations.interpolated(machine, text, values, lambda t: t.format(*args, **kwargs))
    if name == "join" and len(args) == 1:
        parts = [machine.force(part) for item in items(machine, args[0]) for part in (text, item)]
        return operations.joined(machine, parts[1:])
    if name not in _STRING_METHODS or not all(isinstance(v, (*CONSTANTS, tuple)) for v in values):
        return unknown(*values)
    try:
        if name == "replace" and text.count(args[0]) * len(args[1]) > operations.MAX_LENGTH:
            return Unknown()
        machine.step(len(text) // 16)
        return getattr(text, name)(*args, **kwargs)
    except (IndexError, TypeError, ValueError):
        return Unknown()


def call_function(machine: Machine, dotted: str, arguments: Arguments) -> Value:
    """NotImplemented if it is none of those that opreg knows."""
    args = arguments.args
    match dotted.removeprefix("builtins."), args:
        case "functools.partial", [function, *bound]:
            return (
                unknown(arguments.rest)
                if arguments.rest
                else Partial(function, tuple(bound), arguments.kwargs)
            )
        case "functools.wraps", [original, *_]:
            return Native(lambda call: _wrapping(machine, call.bind("wrapper")[0], original))
        case "functools.update_wrapper", [wrapper, original, *_]:
            return _wrapping(machine, wrapper, original)
        case "getattr", [owner, name, *_]:
            return _getattr(machine, owner, machine.force(name))
        case "setattr", [owner, str(name), value]:
            return operations.set_attribute(machine, owner, name, value)
        case "hasattr", [owner, name]:
            return _hasattr(machine, owner, name)
        case "inspect.signature", [function]:
            return SignatureOf(function)
        case "super", _:
            return _super(arguments)
        case "typing.cast", [_, value]:
            return value
        case "staticmethod", [function]:
            return replace(function, binding="staticmethod") if isinstance(function, Closure) else function
        case "map", [function, iterable] if not isinstance(function, Name) or not function.dotted.startswith(
            "builtins."
        ):
            return _map(machine, function, iterable)
        case "dict" | "collections.OrderedDict", [] | [_]:
            return dict(entries(machine, args[0]) if args else ()) | arguments.kwargs
        case "list" | "set" | "frozenset" | "tuple", []:
            return () if dotted.endswith("tuple") else []
        case name, _ if name in _PURE and not arguments.rest:
            if arguments.kwargs and name not in ("zip", "sorted"):
                return unknown(*arguments.values)
            return lazily(
                machine, args, lambda *values: _PURE[name](machine, *values) if values else Unknown()
            )
    return NotImplemented


def _wrapping(machine: Machine, wrapper: Value, original: Value) -> Value:
    if isinstance(wrapper, Closure):
        wrapper.wraps, wrapper.name = original, machine.attribute(original, "__name__")
    return wrapper


def _getattr(machine: Machine, owner: Value, name: Value) -> Value:
    return machine.each(
        name, lambda n: machine.attribute(owner, n) if isinstance(n, str) and n else unknown(owner, n)
    )


def _hasattr(machine: Machine, owner: Value, name: Value) -> Value:
    if isinstance(owner, Deferred) and owner.from_parameter:
        return unknown(owner)
    if isinstance(owner, Name) and isinstance(name := machine.force(name), str):
        parts = owner.child(name).dotted.split(".")
        if ".".join(parts) in API or parts == ["torch", "library"]:
            return True
        if parts[:2] == ["torch", "ops"] and len(parts) > 3:
            return Unknown(
                formula=Fact("operator", f"{parts[2]}::{'.'.join(parts[3:]).removesuffix('.default')}")
            )
    if isinstance(owner, Instance) and isinstance(name, str) and name in owner.attributes:
        return True
    return unknown(owner, name)


def _super(arguments: Arguments) -> Value:
    method = arguments.scope and arguments.scope.function
    if not (method and arguments.scope and arguments.scope.variables and method.scope.of_class):
        return Unknown()
    return Super(method.scope.of_class, next(iter(arguments.scope.variables.values())))


def _map(machine: Machine, function: Value, iterable: Value) -> list[Value]:
    results = [(item, machine.call(function, Arguments([item]))) for item in items(machine, iterable)]
    return [item if isinstance(item, Rest) else result for item, result in results]


def _range(machine: Machine, *bounds: Value) -> Value:
    if (
        len(bounds) > 3
        or not all(isinstance(b, int) and abs(b) < 1 << 31 for b in bounds)
        or bounds[2:] == (0,)
    ):
        return unknown(*bounds)
    return items(machine, list(range(*bounds))) if len(range(*bounds)) <= MAX_RANGE else Unknown()


def _aligned(combine: Callable[..., Value]) -> Callable[..., Value]:
    """For functions whose result depends on where in their iterables each item stands."""

    def apply(machine: Machine, *iterables: Value) -> Value:
        lists = [items(machine, iterable) for iterable in iterables]
        if any(
            isinstance(i, Rest) or operations.where_present(i, i) is not i for part in lists for i in part
        ):
            return Unknown(any(map(from_parameter, iterables)))
        return combine(machine, *lists)

    return apply


def _product(machine: Machine, *lists: list[Value]) -> Value:
    return items(machine, list(product(*lists))) if prod(map(len, lists)) <= MAX_RANGE else Unknown()


def _enumerate(machine: Machine, iterable: Value, start: Value = 0, *_: Value) -> Value:
    if not isinstance(start, int):
        return unknown(start)
    return _aligned(lambda _, values: list(enumerate(values, start)))(machine, iterable)


def _len(machine: Machine, value: Value, *_: Value) -> Value:
    return len(value) if isinstance(value, str) else _aligned(lambda _, values: len(values))(machine, value)


def _set(machine: Machine, iterable: Value, *_: Value) -> Value:
    return list({(v if isinstance(v, CONSTANTS) else (id(v),)): v for v in items(machine, iterable)}.values())


def _sorted(machine: Machine, iterable: Value, *_: Value) -> Value:
    values = items(machine, iterable)
    return sorted(values) if all(isinstance(value, str) for value in values) else values


def _isinstance(machine: Machine, value: Value, types: Value = None, *_: Value) -> Value:
    if not isinstance(value, (*CONSTANTS, tuple, list, dict, Closure, Library, CustomOp)):
        operator = isinstance(value, Name) and value.dotted.startswith("torch.ops.")
        return False if operator and types == Name("builtins.str") else unknown(value)
    answers: set[bool | None] = set()
    for option in types if isinstance(types, tuple) else (types,):
        name = option.last if isinstance(option, Name) else ""
        if name in _TYPES or name in ("Library", "CustomOpDef"):
            answers.add(isinstance(value, _TYPES.get(name, Library if name == "Library" else CustomOp)))
        elif name in ("list", "set", "OpOverload", "OpOverloadPacket"):
            answers.add(isinstance(value, list) and name in ("list", "set"))
        else:
            answers.add(None)
    return True if True in answers else Unknown() if None in answers else False


def _callable(machine: Machine, value: Value, *_: Value) -> Value:
    if isinstance(value, (*CONSTANTS, tuple, list, dict)):
        return False
    return isinstance(value, Closure | Partial | Native | CustomOp) or unknown(value)


def _converted(kind: type) -> Callable[..., Value]:
    def convert(machine: Machine, value: Value, *others: Value) -> Value:
        try:
            return kind(value) if isinstance(value, CONSTANTS) and not others else unknown(value)
        except (OverflowError, TypeError, ValueError):
            return Unknown()

    return convert


def _dedent(machine: Machine, text: Value, *_: Value) -> Value:
    from textwrap import dedent

    return dedent(text) if isinstance(text, str) else unknown(text)


_PURE: dict[str, Callable[..., Value]] = {
    "callable": _callable,
    "enumerate": _enumerate,
    "float": _converted(float),
    "frozenset": _set,
    "int": _converted(int),
    "isinstance": _isinstance,
    "itertools.chain": lambda machine, *iterables: [item for i in iterables for item in items(machine, i)],
    "itertools.product": _aligned(_product),
    "len": _len,
    "list": lambda machine, iterable, *_: items(machine, iterable),
    "range": _range,
    "reversed": lambda machine, iterable, *_: items(machine, iterable)[::-1],
    "set": _set,
    "sorted": _sorted,
    "str": lambda machine, value, *_: operations.formatted(machine, value, "", ""),
    "textwrap.dedent": _dedent,
    "tuple": lambda machine, iterable, *_: tuple(items(machine, iterable)),
    "zip": _aligned(lambda _, *lists: list(zip(*lists, strict=False))),
}
