"""The methods of strings, lists, sets and dicts."""

from collections.abc import Callable

from opreg.readers.python.core import operations
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import entries, items, lazily
from opreg.readers.python.core.values import (
    CONSTANTS,
    Arguments,
    Either,
    Rest,
    Unknown,
    Value,
    unknown,
)

_STRING_METHODS = {
    *("capitalize", "count", "endswith", "find", "index", "lower", "lstrip", "partition", "removeprefix"),
    *("removesuffix", "replace", "rfind", "rpartition", "rsplit", "rstrip", "split", "splitlines"),
    *("startswith", "strip", "title", "upper"),
}


def call_method(interpreter: Interpreter, receiver: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(receiver, str):
        keywords = list(arguments.kwargs)
        values = arguments.values
        return lazily(
            interpreter, values, lambda *v: _string_method(interpreter, receiver, name, list(v), keywords)
        )
    match receiver, name, arguments.args:
        case dict(), "items", []:
            pairs = entries(interpreter, receiver)
            return [k if isinstance(k, Rest) else operations.where_present(v, (k, v)) for k, v in pairs]
        case dict(), "keys", []:
            return items(interpreter, receiver)
        case dict(), "values", []:
            return [key if isinstance(key, Rest) else value for key, value in entries(interpreter, receiver)]
        case dict(), "get" | "pop" | "setdefault", [key, *default]:
            return _get(
                interpreter,
                receiver,
                name,
                operations.as_key(interpreter, key),
                default[0] if default else None,
            )
        case dict(), "update", others:
            for key, value in [
                *(p for o in others for p in entries(interpreter, o)),
                *arguments.kwargs.items(),
            ]:
                operations.set_item(interpreter, receiver, key, value)
        case (list() as sequence, "append" | "add", [item]) | (list() as sequence, "insert", [_, item]):
            sequence.append(interpreter.only_here(item))
        case list(), "extend" | "update", [other]:
            receiver += map(interpreter.only_here, items(interpreter, other))
        case list() | dict(), "copy", []:
            interpreter.step(len(receiver))
            return receiver.copy()
        case list() as sequence, "remove" | "discard", [item] if interpreter.is_eager:
            sequence[:] = operations.without(interpreter, sequence, [item], only_here=True)
        case list() as sequence, "difference", [other] if interpreter.is_eager:
            return operations.without(interpreter, sequence, items(interpreter, other))
        case list(), "remove" | "discard" | "pop" | "clear", _:
            receiver[:] = [Rest()]
    return unknown(receiver, *arguments.values)


def _get(
    interpreter: Interpreter, mapping: dict[Value, Value], method: str, key: Value, default: Value
) -> Value:
    if key in mapping:
        stored = mapping.pop(key) if method == "pop" else mapping[key]
        return interpreter.narrow(
            Either((*stored.options, ((), default))) if isinstance(stored, Either) else stored
        )
    interpreter.step(len(mapping) // 16)
    if isinstance(key, Unknown | Either) or any(isinstance(other, Unknown) for other in mapping):
        return unknown(key, mapping)
    if method == "setdefault":
        operations.set_item(interpreter, mapping, key, default)
    return default


def _string_method(
    interpreter: Interpreter, text: str, name: str, values: list[Value], keywords: list[str]
) -> Value:
    count = len(values) - len(keywords)
    args, kwargs = values[:count], dict(zip(keywords, values[count:], strict=True))
    if name == "format":
        return operations.interpolated(interpreter, text, values, lambda t: t.format(*args, **kwargs))
    if name == "join" and len(args) == 1:
        parts = [interpreter.force(part) for item in items(interpreter, args[0]) for part in (text, item)]
        return operations.joined(interpreter, parts[1:])
    if name not in _STRING_METHODS or not all(isinstance(v, (*CONSTANTS, tuple)) for v in values):
        return unknown(*values)
    match name, args:
        case "replace", [str(old), str(new), *_] if text.count(old) * len(new) > operations.MAX_LENGTH:
            return Unknown()
    try:
        interpreter.step(len(text) // 16)
        method: Callable[..., Value] = getattr(text, name)
        return method(*args, **kwargs)
    except (IndexError, TypeError, ValueError):
        return Unknown()
