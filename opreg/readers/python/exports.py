"""The globals of a module through which other files can register."""

from collections.abc import Iterator, Mapping

from opreg.index.python.imports import ImportedName
from opreg.model.exports import Export
from opreg.readers.python import calls
from opreg.readers.python.classes import ancestors, member
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import (
    Class,
    Closure,
    Deferred,
    Either,
    Instance,
    Partial,
    Value,
)


def exports_of(interpreter: Interpreter, variables: Mapping[str, Value]) -> Iterator[Export]:
    for name, value in variables.items():
        methods = _exported_as(interpreter, interpreter.narrow(value))
        if methods is not None:
            yield Export(name, " ".join(sorted(methods)))


def _exported_as(interpreter: Interpreter, value: Value) -> set[str] | None:
    """None if it registers nothing for its caller. For a class or an object, its methods that do."""
    match value:
        case ImportedName() if inherited := interpreter.registering.export_behind(value):
            return set(inherited.split())
        case Class() | Instance():
            classes = ancestors(interpreter, value.of if isinstance(value, Instance) else value)
            members = (
                item for each in classes if isinstance(each, Class) for item in each.scope.variables.items()
            )
            methods = {
                name
                for name, method in members
                if isinstance(method, Closure | Deferred) and _exported_as(interpreter, method) is not None
            }
            if isinstance(value, Instance):
                methods = {name for name in methods if _takes_arguments(interpreter, value, name)}
            return methods or None
        case Closure() if not calls.is_nested(value):
            return set() if calls.is_wrapper(interpreter, value) else None
        case dict() if any(
            isinstance(each, Closure) and _exported_as(interpreter, each) is not None
            for each in value.values()
        ):
            return set()
        case Partial(function=inner) | Deferred(decorates=inner):
            return _exported_as(interpreter, inner)
        case Either(options=options):
            found = [each for _, option in options if (each := _exported_as(interpreter, option)) is not None]
            return set[str]().union(*found) if found else None
    return set() if calls.may_register(interpreter, value) else None


def _takes_arguments(interpreter: Interpreter, instance: Instance, name: str) -> bool:
    """Whether a method of an object that has been made takes anything that it could register."""
    method = member(interpreter, ancestors(interpreter, instance.of), name, instance.of)
    if not isinstance(method, Closure):
        return True
    signature = method.node.args
    return name != "__init__" and len(signature.posonlyargs + signature.args + signature.kwonlyargs) > 1
