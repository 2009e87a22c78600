"""Finds the members of classes and their instances."""

from collections.abc import Iterable, Iterator
from functools import partial

from opreg.index.python.imports import ImportedName
from opreg.readers.python.api_names import API, LIBRARY_METHODS
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import (
    Arguments,
    Class,
    Closure,
    Deferred,
    Instance,
    LibraryObject,
    Native,
    Partial,
    Property,
    Unknown,
    Value,
    from_parameter,
)
from opreg.readers.python.pytorch import libraries
from opreg.readers.python.pytorch.unresolved import call_unknown_method

_MAX_ANCESTORS = 32


def ancestors(interpreter: Interpreter, start: Class) -> Iterator[Value]:
    """A class and its bases, depth first. Bases are resolved only as far as they are asked for."""
    pending: list[Value] = [start]
    for _ in range(_MAX_ANCESTORS):
        if not pending:
            return
        yield (current := interpreter.force(pending.pop()))
        if isinstance(current, Class):
            pending += reversed(current.bases)


def member(interpreter: Interpreter, classes: Iterable[Value], name: str, receiver: Value) -> Value:
    """From the first of the classes that has it, bound to the receiver."""
    for owner in classes:
        if isinstance(owner, Class) and name in owner.scope.variables:
            found = interpreter.narrow(owner.scope.variables[name])
            return interpreter.each(found, lambda option: _bound(option, receiver))
        is_library = isinstance(owner, ImportedName) and API.get(owner.dotted) == "Library"
        if is_library and isinstance(receiver, Instance):
            return _of_library(interpreter, receiver, name)
    return Unknown(from_parameter(receiver), attribute=name)


def _of_library(interpreter: Interpreter, instance: Instance, name: str) -> Value:
    """What an instance inherits from PyTorch's `Library`."""

    def initialise(arguments: Arguments) -> None:
        instance.library = libraries.create(interpreter, arguments)

    if name == "__init__":
        return Native(initialise, registers=True)
    library = instance.library or Unknown(instance.from_parameter)
    if isinstance(library, LibraryObject):
        return libraries.attribute(interpreter, library, name)
    is_method = name in LIBRARY_METHODS
    return Native(partial(call_unknown_method, interpreter, library, name)) if is_method else library


def _bound(value: Value, receiver: Value) -> Value:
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
    return Property(value, receiver) if function.binding == "property" else Partial(value, (receiver,))
