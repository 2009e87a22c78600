"""Applies decorators. One that is not understood is taken to keep the function, but not its signature."""

import ast

from msgspec.structs import replace

from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.values import Arguments, Closure, Deferred, Instance, Scope, Unknown, Value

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
    machine: Machine, value: Value, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: Scope
) -> Value:
    for decorator in reversed(node.decorator_list):
        head = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = machine.evaluate(head, scope) if _is_dotted(head) else None
        if isinstance(name, Name) and isinstance(value, Closure) and _apply_standard(name, value):
            continue
        function = machine.evaluate(decorator, scope)
        machine.at(decorator, scope)
        value = _or_disguised(machine, machine.call(function, Arguments([value], scope=scope)), value)
        if isinstance(value, Instance):
            # An object that stands in for a function may register it at its first call.
            machine.uncalled.append((value, machine.guards, machine.site))
    return value


def _is_dotted(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _apply_standard(decorator: Name, function: Closure) -> bool:
    if decorator.dotted.startswith(("builtins.", "functools.")) and decorator.last in _BINDINGS:
        function.binding = _BINDINGS[decorator.last]
    elif decorator.dotted in _CACHES:
        function.results = {}
    else:
        return decorator.dotted in _TRANSPARENT
    return True


def _or_disguised(machine: Machine, result: Value, original: Value) -> Value:
    if isinstance(result, Deferred):
        return Deferred(lambda: _worked_out(machine, result, machine.force(original)), decorates=original)
    if not isinstance(result, Unknown) or result.reported:
        return result
    if isinstance(original, Deferred):
        return Deferred(lambda: _or_disguised(machine, result, machine.force(original)), decorates=original)
    return replace(original, disguised=True) if isinstance(original, Closure) else result


def _worked_out(machine: Machine, result: Deferred, original: Value) -> Value:
    """An object that a decorator puts in a function's place is as opaque as an unknown result."""
    return machine.each_forced(
        [result], lambda v: _or_disguised(machine, Unknown() if isinstance(v, Instance) else v, original)
    )
