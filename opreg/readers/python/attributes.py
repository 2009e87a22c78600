"""Looks up attributes."""

from functools import partial

from opreg.index.python.imports import ImportedName
from opreg.model.conditions import Guard
from opreg.readers.python import builtin_methods
from opreg.readers.python.api_names import API, CHECKED_METHODS, METHODS, OPERATOR_METHODS
from opreg.readers.python.calls import call
from opreg.readers.python.classes import ancestors, member
from opreg.readers.python.core.branches import either
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import name_of
from opreg.readers.python.core.values import (
    Arguments,
    Class,
    Closure,
    CustomOp,
    Deferred,
    Either,
    Instance,
    KnownObject,
    LibraryObject,
    Native,
    PathText,
    Property,
    SignatureOf,
    Super,
    Unknown,
    Value,
    from_parameter,
    unknown,
)
from opreg.readers.python.pytorch import custom_ops, functional, libraries, misuse
from opreg.readers.python.pytorch.questions import existence_of
from opreg.readers.python.pytorch.unresolved import call_unknown_method
from opreg.readers.python.reflection import signature_attribute


def attribute(interpreter: Interpreter, value: Value, name: str) -> Value:
    if name in METHODS and not (isinstance(value, ImportedName) and value.child(name).dotted in API):
        return _registration_method(interpreter, value, name)
    return _attribute(interpreter, value, name)


def _attribute(interpreter: Interpreter, value: Value, name: str) -> Value:
    match value:
        case ImportedName():
            return _of_name(interpreter, value, name)
        case Either():
            return interpreter.each(value, lambda option: attribute(interpreter, option, name))
        case Deferred():
            return Deferred(
                lambda: attribute(interpreter, interpreter.force(value), name), value.from_parameter
            )
        case str() | int() | float() if name == "value":
            # The member of an enumeration, which stands for its value.
            return value
        case PathText():
            return value.member(name)
        case str() | list() | tuple() | dict():
            return Native(partial(builtin_methods.call_method, interpreter, value, name))
        case Closure() if name in ("__name__", "__qualname__"):
            return value.name
        case Instance() if name in value.attributes:
            return interpreter.narrow(value.attributes[name])
        case Instance():
            return _read(interpreter, member(interpreter, ancestors(interpreter, value.of), name, value))
        case Class():
            return (
                value.node.name
                if name == "__name__"
                else member(interpreter, ancestors(interpreter, value), name, value)
            )
        case Super(after=after, receiver=receiver):
            return _read(
                interpreter, member(interpreter, list(ancestors(interpreter, after))[1:], name, receiver)
            )
        case LibraryObject() if name in (*OPERATOR_METHODS, *CHECKED_METHODS):
            return misuse.only_checked(interpreter, f"Library.{name}")
        case CustomOp() if name in METHODS or name in CHECKED_METHODS:
            return misuse.only_checked(interpreter, f"CustomOpDef.{name}")
        case LibraryObject():
            return libraries.attribute(interpreter, value, name)
        case SignatureOf():
            return signature_attribute(interpreter, value, name)
        case KnownObject() if name in value.attributes:
            return value.attributes[name]
        case CustomOp():
            return custom_ops.attribute(value, name)
    return Unknown(from_parameter(value), attribute=name)


def _read(interpreter: Interpreter, found: Value) -> Value:
    def read(option: Value) -> Value:
        return (
            call(interpreter, option.function, Arguments([option.receiver]))
            if isinstance(option, Property)
            else option
        )

    return interpreter.each(found, read)


def _of_name(interpreter: Interpreter, value: ImportedName, name: str) -> Value:
    parts = value.dotted.split(".")
    if parts[:2] == ["torch", "ops"] and len(parts) > 3:
        if name == "name" and len(parts) == 5:
            return Native(lambda _: libraries.operator_name(value))
        if name == "py_impl" and len(parts) == 5:
            return Native(partial(functional.py_impl, interpreter, value), registers=True)
        if name == "__name__":
            return ".".join(parts[3:])
    elif name == "__name__":
        return name_of(interpreter, value)
    return value.child(name)


def _registration_method(interpreter: Interpreter, receiver: Value, name: str) -> Value:
    receiver = interpreter.force(receiver)
    if isinstance(receiver, Either):
        # The other options are a library not yet made, or a version shim's stand-in.
        options = interpreter.alternatives(receiver)
        real = [(when, v) for when, v in options if _is_pytorchs(interpreter.force(v))]
        if len(real) == 1 and isinstance(interpreter.force(real[0][1]), LibraryObject):
            return attribute(interpreter, real[0][1], name)
        chosen = [(when, attribute(interpreter, option, name)) for when, option in real or options]
        return either(chosen[::-1])
    if isinstance(receiver, CustomOp) and name in OPERATOR_METHODS:
        return Native(partial(custom_ops.call_checked, interpreter, receiver, name), registers=True)
    if isinstance(receiver, ImportedName):
        child = receiver.child(name)
        if (
            child.dotted in API
            or interpreter.force(child) is not child
            or interpreter.registering.through(child)
        ):
            return child
    if isinstance(receiver, ImportedName | Unknown | Closure | None):
        return Native(partial(call_unknown_method, interpreter, receiver, name))
    return _attribute(interpreter, receiver, name)


def _is_pytorchs(value: Value) -> bool:
    return isinstance(value, LibraryObject | CustomOp) or (isinstance(value, Unknown) and value.reported)


def builtin_getattr(interpreter: Interpreter, arguments: Arguments) -> Value:
    owner, name, default = arguments.bind("object name default")

    def get(text: Value) -> Value:
        if not (isinstance(text, str) and text):
            return unknown(owner, text)
        found = attribute(interpreter, owner, text)
        if default is None and isinstance(found, ImportedName) and (exists := existence_of(found)):
            guard = Guard(f"if {found.dotted} exists", exists, interpreter.current_call.location)
            return either([((guard,), found), ((), None)])
        return found

    return interpreter.each_forced([name], get)
