"""Looks up attributes."""

from collections.abc import Iterator
from functools import partial

from opreg.readers.python import custom_ops, libraries, standard_library
from opreg.readers.python.api_names import API, LIBRARY_METHODS, METHODS, OPERATOR_METHODS
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine, either
from opreg.readers.python.unresolved import call_unknown_method
from opreg.readers.python.values import (
    Arguments,
    Class,
    Closure,
    CustomOp,
    Deferred,
    Either,
    Instance,
    Library,
    Native,
    Partial,
    Super,
    Unknown,
    Value,
    unknown,
)

_MAX_ANCESTORS = 32


def attribute(machine: Machine, value: Value, name: str) -> Value:
    if name in METHODS and not (isinstance(value, Name) and value.child(name).dotted in API):
        return _registration_method(machine, value, name)
    return _attribute(machine, value, name)


def _attribute(machine: Machine, value: Value, name: str) -> Value:
    match value:
        case Name():
            return _of_name(machine, value, name)
        case Either():
            return machine.each(value, lambda option: attribute(machine, option, name))
        case Deferred():
            return Deferred(lambda: attribute(machine, machine.force(value), name), value.from_parameter)
        case str() | list() | tuple() | dict():
            return Native(partial(standard_library.call_method, machine, value, name))
        case Closure() if name in ("__name__", "__qualname__"):
            return value.name
        case Instance() if name in value.attributes:
            return machine.narrow(value.attributes[name])
        case Instance():
            return member(machine, ancestors(machine, value.of), name, value)
        case Class():
            return (
                value.node.name
                if name == "__name__"
                else member(machine, ancestors(machine, value), name, value)
            )
        case Super(after=after, receiver=receiver):
            return member(machine, list(ancestors(machine, after))[1:], name, receiver)
        case Library(declaration=declaration):
            fields = {
                "ns": declaration.namespace,
                "kind": declaration.kind,
                "dispatch_key": declaration.key or "",
            }
            return fields.get(name, Unknown())
        case CustomOp():
            return custom_ops.attribute(value, name)
    return unknown(value)


def _of_name(machine: Machine, value: Name, name: str) -> Value:
    parts = value.dotted.split(".")
    if parts[:2] == ["torch", "ops"] and len(parts) > 3:
        if name == "name" and len(parts) == 5:
            return Native(lambda _: libraries.operator_name(value))
        if name == "__name__":
            return ".".join(parts[3:])
    elif name == "__name__":
        return Deferred(
            lambda: value.last if (f := machine.force(value)) is value else attribute(machine, f, name)
        )
    return value.child(name)


def _registration_method(machine: Machine, receiver: Value, name: str) -> Value:
    receiver = machine.force(receiver)
    if isinstance(receiver, Either):
        # The other options are a library not yet made, or a version shim's stand-in.
        options = machine.alternatives(receiver)
        real = [(when, v) for when, v in options if _is_pytorchs(machine.force(v))]
        if len(real) == 1 and isinstance(machine.force(real[0][1]), Library):
            return attribute(machine, real[0][1], name)
        chosen = [(when, attribute(machine, option, name)) for when, option in real or options]
        return either(chosen[::-1])
    if isinstance(receiver, Library) and name in LIBRARY_METHODS:
        return Native(partial(libraries.call_method, machine, receiver, name), registers=True)
    if isinstance(receiver, CustomOp) and name in OPERATOR_METHODS:
        return Native(partial(custom_ops.call_method, machine, receiver, name), registers=True)
    if isinstance(receiver, Name):
        child = receiver.child(name)
        if (
            child.dotted in API
            or machine.force(child) is not child
            or machine.reach(machine.outline).through(child)
        ):
            return child
    if isinstance(receiver, Name | Unknown | Closure):
        return Native(partial(call_unknown_method, machine, receiver, name))
    return _attribute(machine, receiver, name)


def ancestors(machine: Machine, start: Class) -> Iterator[Value]:
    """A class and its bases, depth first. Bases are resolved only as far as they are asked for."""
    pending: list[Value] = [start]
    for _ in range(_MAX_ANCESTORS):
        if not pending:
            return
        yield (current := machine.force(pending.pop()))
        if isinstance(current, Class):
            pending += reversed(current.bases)


def member(machine: Machine, classes: Iterator[Value] | list[Value], name: str, receiver: Value) -> Value:
    for owner in classes:
        if isinstance(owner, Class) and name in owner.scope.variables:
            found = machine.narrow(owner.scope.variables[name])
            return machine.each(found, lambda option: _bound(machine, option, receiver))
        if isinstance(owner, Name) and API.get(owner.dotted) == "Library" and isinstance(receiver, Instance):
            if name == "__init__":
                return Native(partial(_initialise_library, machine, receiver), registers=True)
            return attribute(machine, receiver.library or unknown(receiver), name)
    return unknown(receiver)


def _initialise_library(machine: Machine, instance: Instance, arguments: Arguments) -> None:
    instance.library = libraries.create(machine, arguments)


def _bound(machine: Machine, value: Value, receiver: Value) -> Value:
    function = value
    while isinstance(function, Deferred) and function.decorates:
        function = function.decorates
    if not isinstance(function, Closure):
        # Class attributes are often settings that other code changes.
        return Unknown() if isinstance(value, bool) else value
    if function.binding == "classmethod":
        return Partial(value, (receiver.of if isinstance(receiver, Instance) else receiver,))
    if function.binding == "staticmethod" or not isinstance(receiver, Instance):
        return value
    if function.binding == "property":
        return machine.call(value, Arguments([receiver]))
    return Partial(value, (receiver,))


def _is_pytorchs(value: Value) -> bool:
    return isinstance(value, Library | CustomOp) or (isinstance(value, Unknown) and value.reported)
