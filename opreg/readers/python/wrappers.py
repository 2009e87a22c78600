"""Finds a module's wrappers: the functions whose registrations depend on their arguments."""

import ast
from contextlib import suppress

from msgspec import Struct

from opreg.index.python.nodes import FunctionNode, dotted_name
from opreg.model.exports import Reference
from opreg.readers.python import calls
from opreg.readers.python.core.branches import OutOfStepsError
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.registering import Function, RegisteringCode
from opreg.readers.python.core.signatures import defaults_of
from opreg.readers.python.core.values import Arguments, Closure, Instance, Scope, Unknown, Value
from opreg.readers.python.statements import define_class, execute


class WrapperSummary(Struct, frozen=True):
    """What running a wrapper with unknown arguments showed."""

    entered: frozenset[FunctionNode]
    called_wrappers: frozenset[Reference]


def wrappers_in(interpreter: Interpreter) -> tuple[dict[FunctionNode, WrapperSummary], list[int]]:
    """The module's wrappers, and the lines that name one or name PyTorch's own ways to register.

    Each function and method on such a line is tried in an interpreter of its own.
    """
    found: dict[FunctionNode, WrapperSummary | None] = {}

    def is_wrapper(function: Function, owner: ast.ClassDef | None) -> bool:
        if function not in found:
            is_candidate = _takes_arguments(function, interpreter.registering)
            found[function] = _summary(interpreter, function, owner) if is_candidate else None
        return found[function] is not None

    lines = interpreter.registering.marked(is_wrapper)
    return {function: summary for function, summary in found.items() if summary}, lines


def _summary(
    interpreter: Interpreter, function: Function, owner: ast.ClassDef | None
) -> WrapperSummary | None:
    trial = Interpreter(interpreter.registering, execute)
    with suppress(OutOfStepsError, RecursionError):
        _try(trial, function, owner)
    interpreter.step(trial.steps)
    summary = WrapperSummary(frozenset(trial.entered - {function}), frozenset(trial.called_wrappers))
    return summary if trial.collected.needs_arguments else None


def awaits_call(interpreter: Interpreter, function: Closure) -> bool:
    return function.node not in interpreter.entered and calls.may_register(interpreter, function)


def run_uncalled(
    interpreter: Interpreter, function: Closure, *, as_wrapper: bool = False, with_defaults: bool = False
) -> None:
    arguments = Arguments([], rest=None if with_defaults else Unknown(from_parameter=True))
    if (owner := function.scope.of_class) and function.binding != "staticmethod":
        receiver: Value = owner
        if getattr(function.node, "name", None) == "__init__":
            receiver = Instance(owner, interpreter.guards, from_parameter=True)
        elif function.binding != "classmethod":
            with interpreter.discarding_registrations():
                receiver = calls.instantiate(interpreter, owner, arguments)
        arguments = Arguments([receiver], rest=arguments.rest)
    arguments.kwargs = _registering_defaults(interpreter, function)
    calls.enter(interpreter, function, arguments, as_wrapper=as_wrapper)


def _registering_defaults(interpreter: Interpreter, function: Closure) -> dict[str, Value]:
    """The defaults that can register. A caller that overrides one is taken to pass something like it."""
    values = {
        parameter.arg: interpreter.evaluate_elsewhere(default, function.scope)
        for parameter, default in defaults_of(function.node.args).items()
        if dotted_name(default)
    }
    return {name: value for name, value in values.items() if calls.may_register(interpreter, value)}


def _takes_arguments(function: Function, registering: RegisteringCode) -> bool:
    """A function without parameters can still return a decorator, which takes some and registers."""
    return any(
        isinstance(node, FunctionNode)
        and any(isinstance(each, ast.arg) for each in ast.iter_child_nodes(node.args))
        and (node is function or registering.covers_body(node))
        for node in ast.walk(function)
    )


def _try(trial: Interpreter, node: Function, owner: ast.ClassDef | None) -> None:
    trial.at_import = False
    scope = Scope(trial.module)
    function = Closure(node, scope, node.name)
    if owner:
        with trial.discarding_registrations():
            define_class(trial, owner, scope)
            methods = (each.value for each in trial.uncalled if isinstance(each.value, Closure))
            function = next((each for each in methods if each.node is node), function)
    run_uncalled(trial, function)
    # Running one function can add to the list.
    for inner, _, _ in trial.uncalled:
        if isinstance(inner, Closure) and awaits_call(trial, inner):
            run_uncalled(trial, inner)
