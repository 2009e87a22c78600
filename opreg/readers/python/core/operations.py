"""Python's operators on values: text, arithmetic, containers and stores."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.model.conditions import else_of
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import (
    CONSTANTS,
    Arguments,
    Class,
    Closure,
    Deferred,
    Either,
    Generic,
    Instance,
    KnownObject,
    LiteralText,
    Native,
    PathText,
    Rest,
    SignatureOf,
    Unknown,
    Value,
    from_parameter,
    spelled_as,
    unknown,
)

MAX_LENGTH = 1 << 20
"""A longer string or list is unknown."""
_LONGEST_PREFIX = 200
_MAX_SPELLINGS = 256
_MAX_NUMBER = 1 << 64
_WIDE_FIELD = re.compile(r"[:%][^{}\s]{0,4}\d{4}|:[^{}]{0,8}\{|%[-+ #0.]*\*")
_ARITHMETIC: dict[type, Callable[[Any, Any], object]] = {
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


def lazily(interpreter: Interpreter, values: Sequence[Value], action: Callable[..., Value]) -> Value:
    """`action` on the values, put off if they would have to be worked out first."""
    if interpreter.is_eager:
        return interpreter.each_forced(values, action)
    if any(isinstance(value, ImportedName | Deferred | Either) for value in values):
        return Deferred(lambda: interpreter.each_forced(values, action), any(map(from_parameter, values)))
    return action(*values)


def joined(interpreter: Interpreter, parts: Sequence[Value]) -> Value:
    known: list[str] = []
    for part in parts:
        if not isinstance(part, str):
            cause = part if isinstance(part, Unknown) else Unknown()
            prefix = ("".join(text[:_LONGEST_PREFIX] for text in known) + cause.prefix)[:_LONGEST_PREFIX]
            return replace(
                cause,
                from_parameter=any(map(from_parameter, parts)),
                formula=None,
                prefix=prefix,
                suffix=_known_end(parts),
                attribute="",
                stand_in="",
            )
        known.append(part)
    length = sum(map(len, known))
    interpreter.step(length // 64)
    if length > MAX_LENGTH:
        return Unknown()
    spellings = [
        replace(spelling, offset=start + spelling.offset)
        for start, text in zip(accumulate(map(len, known), initial=0), known, strict=False)
        if isinstance(text, LiteralText)
        for spelling in text.spellings
    ]
    return spelled_as("".join(known), spellings[:_MAX_SPELLINGS])


def _known_end(parts: Sequence[Value]) -> str:
    end = ""
    for part in reversed(parts):
        if not isinstance(part, str):
            return ((part.suffix if isinstance(part, Unknown) else "") + end)[-_LONGEST_PREFIX:]
        end = part + end
    return end


def formatted(interpreter: Interpreter, value: Value, conversion: str, spec: Value) -> Value:
    if (
        isinstance(value, ImportedName)
        and value.dotted.startswith("torch.ops.")
        and value.dotted.count(".") > 2
    ):
        value = value.dotted.removeprefix("torch.ops.")
    if isinstance(value, KnownObject) and value.text is not None:
        value = value.text
    if isinstance(value, Unknown | str) and not conversion and not spec:
        return value
    if not isinstance(spec, str):
        return unknown(value, spec)
    return interpolated(interpreter, f"{{{conversion}:{spec}}}", [value], lambda text: text.format(value))


def interpolated(
    interpreter: Interpreter, template: str, values: Sequence[Value], fill: Callable[[str], str]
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
    interpreter.step(len(text) // 64)
    return text


def binary(interpreter: Interpreter, op: ast.operator, a: Value, b: Value) -> Value:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return _arithmetic(op, a, b)
    match op, a, b:
        case (ast.Add(), str(), _) | (ast.Add(), Unknown(), str()):
            return joined(interpreter, [a, b])
        case (ast.Add() | ast.BitOr(), list() as first, list() as second):
            interpreter.step(len(first) + len(second))
            return first + second
        case ast.Sub(), list() as first, list() as second if interpreter.is_eager:
            return without(interpreter, first, second)
        case ast.Add(), tuple() as head, tuple() as tail:
            interpreter.step(len(head) + len(tail))
            return (*head, *tail)
        case ast.Mult(), str() | list() | tuple() as unit, int(count) if (
            0 <= count <= MAX_LENGTH // (len(unit) + 1)
        ):
            interpreter.step(len(unit) * count)
            return unit * count
        case ast.Div(), PathText() as path, _ if isinstance(join := path.member("joinpath"), Native):
            return join.run(Arguments([b]))
        case ast.Mod(), str(template), _:
            values = tuple(map(interpreter.force, b)) if isinstance(b, tuple) else (b,)
            return interpolated(interpreter, template, values, lambda text: text % values)
        case ast.BitOr(), dict() as earlier, dict() as later:
            interpreter.step(len(earlier) + len(later))
            return earlier | later
        case ast.BitOr(), ImportedName() | Generic() | Class() | None, _:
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


def subscript(interpreter: Interpreter, container: Value, index: Value) -> Value:
    if isinstance(container, ImportedName) and container.dotted.startswith(_TYPE_MODULES):
        # Some releases take `typing.Sequence`, and not this one.
        origin = "abc.Sequence" if container.dotted == "collections.abc.Sequence" else container.last
        return Generic(origin, index if isinstance(index, tuple) else (index,))
    return lazily(interpreter, [container, index], lambda c, i: _item(interpreter, c, i))


def _item(interpreter: Interpreter, container: Value, index: Value) -> Value:
    if isinstance(container, ImportedName) and container.dotted.startswith(_TYPE_MODULES):
        return subscript(interpreter, container, index)
    if isinstance(container, dict) and (key := as_key(interpreter, index)) in container:
        return interpreter.narrow(container[key])
    if isinstance(container, str | tuple | list) and isinstance(index, int | slice):
        interpreter.step(len(container) // 16)
        if isinstance(container, str) or not any(isinstance(item, Rest) for item in container):
            try:
                return interpreter.narrow(container[index])
            except (IndexError, ValueError):
                pass
    return unknown(container, index)


def as_key(interpreter: Interpreter, value: Value) -> Value:
    """A hashable stand-in for a dict key."""
    if isinstance(value, tuple) and all(isinstance(item, (*CONSTANTS, ImportedName)) for item in value):
        return value
    value = interpreter.force(value)
    return unknown(value) if isinstance(value, tuple | list | dict | slice) else value


def items(interpreter: Interpreter, value: Value) -> list[Value]:
    """What iterating gives. An item that is only there under a condition is an `Either`."""
    value = interpreter.force(value)
    if isinstance(value, Either):
        options = interpreter.alternatives(value)
        return [Either(((when, item),)) for when, option in options for item in items(interpreter, option)]
    if not isinstance(value, tuple | list | dict):
        return [Rest(from_parameter(value))]
    interpreter.step(len(value))
    if isinstance(value, dict):
        return [where_present(item, key) for key, item in value.items()]
    return list(value)


def without(
    interpreter: Interpreter, values: list[Value], removed: list[Value], *, only_here: bool = False
) -> list[Value]:
    """Texts less some others. With `only_here`, those stay wherever the current guards do not hold."""
    interpreter.step(len(values) + len(removed))
    texts = {text for each in removed if isinstance(text := interpreter.force(each), str)}
    if not all(isinstance(interpreter.force(each), str) for each in removed):
        return [Rest()]
    stays = (else_of(interpreter.guards),) if only_here and interpreter.guards else None
    kept: list[Value] = []
    for value in values:
        options = value.options if isinstance(value, Either) else (((), value),)
        if not any(isinstance(each, str) and each in texts for _, each in options):
            kept.append(value)
        elif len(options) > 1:
            kept.append(Rest())
        elif stays:
            kept.append(Either((((*options[0][0], *stays), options[0][1]),)))
    return kept


def where_present(stored: Value, value: Value) -> Value:
    """`value`, under the condition that the dict entry `stored` exists."""
    if isinstance(stored, Either) and len(stored.options) == 1:
        return Either(((stored.options[0][0], value),))
    return value


def entries(interpreter: Interpreter, value: Value) -> list[tuple[Value, Value]]:
    """The keys and values of a dict or of a sequence of pairs."""
    value = interpreter.force(value)
    if isinstance(value, dict):
        interpreter.step(len(value))
        return list(value.items())
    pairs = []
    for item in items(interpreter, value):
        if isinstance(pair := interpreter.narrow(item), tuple | list) and len(pair) == 2:
            pairs.append((as_key(interpreter, pair[0]), where_present(item, pair[1])))
        else:
            pairs.append((Rest(from_parameter(item)), unknown(item)))
    return pairs


def set_item(interpreter: Interpreter, container: Value, key: Value, value: Value) -> None:
    if isinstance(container, dict):
        key = as_key(interpreter, key)
        stored = key in container and interpreter.guards
        container[key] = (
            interpreter.overlay(value, container[key]) if stored else interpreter.only_here(value)
        )
    elif isinstance(container, list):
        container[:] = [Rest(from_parameter(value))]


def set_attribute(interpreter: Interpreter, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, KnownObject) and name in owner.attributes:
        owner.attributes[name] = interpreter.overlay(value, owner.attributes[name])
    elif isinstance(owner, Closure) and name == "__name__":
        owner.name = value
    elif isinstance(owner, Closure) and name == "__signature__" and isinstance(value, SignatureOf):
        owner.wraps = value.function
    elif isinstance(owner, Closure) and name in ("__signature__", "__annotations__", "__defaults__"):
        owner.signature_set = owner.signature_unknown = True
    elif isinstance(owner, Instance | Class):
        attributes = owner.attributes if isinstance(owner, Instance) else owner.scope.variables
        guards = owner.guards if isinstance(owner, Instance) else owner.scope.guards
        conditional = name in attributes and interpreter.guards != guards
        attributes[name] = interpreter.overlay(value, attributes[name]) if conditional else value


def name_of(interpreter: Interpreter, function: Value) -> Value:
    """Its `__name__`."""

    def of(value: Value) -> Value:
        match value:
            case Closure():
                return value.name
            case Class():
                return value.node.name
            case ImportedName():
                return value.last
        return unknown(value)

    return lazily(interpreter, [function], of)
