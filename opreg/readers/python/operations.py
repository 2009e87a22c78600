"""Python's operators on values: text, arithmetic, containers and stores."""

import ast
import operator
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.values import (
    CONSTANTS,
    Class,
    Closure,
    Deferred,
    Either,
    Generic,
    Instance,
    Rest,
    SignatureOf,
    Unknown,
    Value,
    from_parameter,
    unknown,
)

MAX_LENGTH = 1 << 20
"""A longer string or list is unknown."""
_LONGEST_PREFIX = 200
_MAX_NUMBER = 1 << 64
_WIDE_FIELD = re.compile(r"[:%][^{}\s]{0,4}\d{4}|:[^{}]{0,8}\{|%[-+ #0.]*\*")
_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}
_TYPE_MODULES = ("typing.", "typing_extensions.", "collections.abc.", "builtins.")


def lazily(machine: Machine, values: Sequence[Value], action: Callable[..., Value]) -> Value:
    """`action` on the values, put off if they would have to be worked out first."""
    if any(isinstance(value, Name | Deferred | Either) for value in values):
        return Deferred(lambda: machine.each_forced(values, action), any(map(from_parameter, values)))
    return action(*values)


def joined(machine: Machine, parts: Sequence[Value]) -> Value:
    known: list[str] = []
    for part in parts:
        if not isinstance(part, str):
            cause = part if isinstance(part, Unknown) else Unknown()
            prefix = ("".join(text[:_LONGEST_PREFIX] for text in known) + cause.prefix)[:_LONGEST_PREFIX]
            return replace(cause, from_parameter=any(map(from_parameter, parts)), formula=None, prefix=prefix)
        known.append(part)
    length = sum(map(len, known))
    machine.step(length // 64)
    return "".join(known) if length <= MAX_LENGTH else Unknown()


def formatted(machine: Machine, value: Value, conversion: str, spec: Value) -> Value:
    if isinstance(value, Name) and value.dotted.startswith("torch.ops.") and value.dotted.count(".") > 2:
        value = value.dotted.removeprefix("torch.ops.")
    if isinstance(value, Unknown) and not conversion and not spec:
        return value
    if not isinstance(spec, str):
        return unknown(value, spec)
    return interpolated(machine, f"{{{conversion}:{spec}}}", [value], lambda text: text.format(value))


def interpolated(
    machine: Machine, template: str, values: Sequence[Value], fill: Callable[[str], Value]
) -> Value:
    """`fill(template)`, if the values are constants and the result is of a bounded size."""
    if not all(isinstance(value, CONSTANTS) for value in values):
        return Unknown(any(map(from_parameter, values)), prefix=re.split("[{%]", template)[0])
    longest = max((len(value) for value in values if isinstance(value, str | bytes)), default=1)
    if _WIDE_FIELD.search(template) or (template.count("{") + template.count("%")) * longest > MAX_LENGTH:
        return Unknown()
    try:
        text = fill(template)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return Unknown()
    machine.step(len(text) // 64)
    return text


def binary(machine: Machine, op: ast.operator, a: Value, b: Value) -> Value:
    match op, a, b:
        case _, int() | float(), int() | float():
            return _arithmetic(op, a, b)
        case (ast.Add(), str(), _) | (ast.Add(), Unknown(), str()):
            return joined(machine, [a, b])
        case (ast.Add(), list(), list()) | (ast.Add(), tuple(), tuple()) | (ast.BitOr(), list(), list()):
            machine.step(len(a) + len(b))
            return a + b
        case ast.Mult(), str() | list() | tuple(), int() if 0 <= b <= MAX_LENGTH // (len(a) + 1):
            machine.step(len(a) * b)
            return a * b
        case ast.Mod(), str(), _:
            values = tuple(map(machine.force, b)) if isinstance(b, tuple) else (b,)
            return interpolated(machine, a, values, lambda text: text % values)
        case ast.BitOr(), dict(), dict():
            machine.step(len(a) + len(b))
            return a | b
        case ast.BitOr(), Name() | Generic() | Class() | None, _:
            return Generic("Union", (a, b))
    return unknown(a, b)


def _arithmetic(op: ast.operator, a: float, b: float) -> Value:
    if type(op) not in _ARITHMETIC or (isinstance(op, ast.Pow | ast.LShift) and abs(b) > 64):
        return Unknown()
    try:
        result = _ARITHMETIC[type(op)](a, b)
    except (ArithmeticError, TypeError, ValueError):
        return Unknown()
    return result if isinstance(result, int | float) and abs(result) <= _MAX_NUMBER else Unknown()


def subscript(machine: Machine, container: Value, index: Value) -> Value:
    if isinstance(container, Name) and container.dotted.startswith(_TYPE_MODULES):
        return Generic(container.last, index if isinstance(index, tuple) else (index,))
    return lazily(machine, [container, index], lambda c, i: _item(machine, c, i))


def _item(machine: Machine, container: Value, index: Value) -> Value:
    if isinstance(container, Name) and container.dotted.startswith(_TYPE_MODULES):
        return subscript(machine, container, index)
    if isinstance(container, dict) and (key := as_key(machine, index)) in container:
        return machine.narrow(container[key])
    if isinstance(container, str | tuple | list) and isinstance(index, int | slice):
        machine.step(len(container) // 16)
        if isinstance(container, str) or not any(isinstance(item, Rest) for item in container):
            try:
                return machine.narrow(container[index])
            except (IndexError, ValueError):
                pass
    return unknown(container, index)


def as_key(machine: Machine, value: Value) -> Value:
    """A hashable stand-in for a dict key."""
    if isinstance(value, tuple) and all(isinstance(item, (*CONSTANTS, Name)) for item in value):
        return value
    value = machine.force(value)
    return unknown(value) if isinstance(value, tuple | list | dict | slice) else value


def items(machine: Machine, value: Value) -> list[Value]:
    """What iterating gives. An item that is only there under a condition is an `Either`."""
    value = machine.force(value)
    if isinstance(value, Either):
        options = machine.alternatives(value)
        return [Either(((when, item),)) for when, option in options for item in items(machine, option)]
    if not isinstance(value, tuple | list | dict):
        return [Rest(from_parameter(value))]
    machine.step(len(value))
    if isinstance(value, dict):
        return [where_present(item, key) for key, item in value.items()]
    return list(value)


def where_present(stored: Value, value: Value) -> Value:
    """`value`, under the condition that the dict entry `stored` exists."""
    if isinstance(stored, Either) and len(stored.options) == 1:
        return Either(((stored.options[0][0], value),))
    return value


def entries(machine: Machine, value: Value) -> list[tuple[Value, Value]]:
    """The keys and values of a dict or of a sequence of pairs."""
    value = machine.force(value)
    if isinstance(value, dict):
        machine.step(len(value))
        return list(value.items())
    pairs = []
    for item in items(machine, value):
        if isinstance(pair := machine.narrow(item), tuple | list) and len(pair) == 2:
            pairs.append((as_key(machine, pair[0]), where_present(item, pair[1])))
        else:
            pairs.append((Rest(from_parameter(item)), unknown(item)))
    return pairs


def set_item(machine: Machine, container: Value, key: Value, value: Value) -> None:
    if isinstance(container, dict):
        key = as_key(machine, key)
        stored = key in container and machine.guards
        container[key] = machine.overlay(value, container[key]) if stored else machine.only_here(value)
    elif isinstance(container, list):
        container[:] = [Rest(from_parameter(value))]


def set_attribute(machine: Machine, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Closure) and name == "__name__":
        owner.name = value
    elif isinstance(owner, Closure) and name == "__signature__" and isinstance(value, SignatureOf):
        owner.wraps = value.function
    elif isinstance(owner, Closure) and name in ("__signature__", "__annotations__", "__defaults__"):
        owner.signature_set = owner.disguised = True
    elif isinstance(owner, Instance | Class):
        attributes = owner.attributes if isinstance(owner, Instance) else owner.scope.variables
        guards = owner.guards if isinstance(owner, Instance) else owner.scope.guards
        conditional = name in attributes and machine.guards != guards
        attributes[name] = machine.overlay(value, attributes[name]) if conditional else value
