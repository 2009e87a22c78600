"""Applies decorators. One that is not understood is taken to keep the function, but not its signature."""

import ast

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import dotted_name
from opreg.readers.python.calls import call
from opreg.readers.python.core.interpreter import Interpreter, Uncalled
from opreg.readers.python.core.values import Arguments, Closure, Deferred, Instance, Scope, Unknown, Value
from opreg.readers.python.expressions import evaluate

_BINDINGS = {
    "staticmethod": "staticmethod",
    "classmethod": "classmethod",
    "property": "property",
    "cached_property": "property",
}
_CACHES = {"functools.cache", "functools.lru_cache"}
_TRANSPARENT = {
    "torch._disable_dynamo",
    "torch._dynamo.disable",
    "torch.compile",
    "torch.compiler.disable",
    "torch.enable_grad",
    "torch.inference_mode",
    "torch.no_grad",
    "typing.no_type_check",
}


def decorate(
    interpreter: Interpreter,
    value: Value,
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    scope: Scope,
) -> Value:
    for decorator in reversed(node.decorator_list):
        head = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = evaluate(interpreter, head, scope) if dotted_name(head) else None
        if isinstance(name, ImportedName) and isinstance(value, Closure) and _apply_standard(name, value):
            continue
        function = evaluate(interpreter, decorator, scope)
        interpreter.at(decorator, scope)
        value = _or_original(interpreter, call(interpreter, function, Arguments([value], scope=scope)), value)
        if isinstance(value, Instance):
            # An object that stands in for a function may register it at its first call.
            interpreter.uncalled.append(Uncalled(value, interpreter.guards, interpreter.user_statement))
    return value


def _apply_standard(decorator: ImportedName, function: Closure) -> bool:
    if decorator.dotted.startswith(("builtins.", "functools.")) and decorator.last in _BINDINGS:
        function.binding = _BINDINGS[decorator.last]
    elif decorator.dotted in _CACHES:
        function.results = {}
    else:
        return decorator.dotted in _TRANSPARENT
    return True


def _or_original(interpreter: Interpreter, result: Value, original: Value) -> Value:
    if isinstance(result, Deferred):
        return Deferred(
            lambda: _worked_out(interpreter, result, interpreter.force(original)), decorates=original
        )
    if not isinstance(result, Unknown) or result.reported:
        return result
    if isinstance(original, Deferred):
        return Deferred(
            lambda: _or_original(interpreter, result, interpreter.force(original)), decorates=original
        )
    return replace(original, signature_unknown=True) if isinstance(original, Closure) else result


def _worked_out(interpreter: Interpreter, result: Deferred, original: Value) -> Value:
    """An object that a decorator puts in a function's place is as opaque as an unknown result."""
    return interpreter.each_forced(
        [result], lambda v: _or_original(interpreter, Unknown() if isinstance(v, Instance) else v, original)
    )
