"""Calls of code outside the project: Python's own functions, PyTorch, Triton, and what is out of sight."""

import ast

from msgspec.structs import replace

from opreg.readers.python.bodies import containers, triton
from opreg.readers.python.bodies.arithmetic import is_instance
from opreg.readers.python.bodies.effects import quoted
from opreg.readers.python.bodies.names import Names
from opreg.readers.python.bodies.paths import computed_from, mapped
from opreg.readers.python.bodies.pytorch import view_or_copy
from opreg.readers.python.bodies.values import (
    Arguments,
    Memory,
    Partial,
    Routine,
    Scope,
    Unknown,
    Value,
    holds_memory,
)

_CAPTURES = ("wrap_triton", "capture_triton")
_KEEPING_BUILTINS = {"setattr", "getattr", "map", "filter", "next", "iter", "sorted", "vars", "set"}
"""These may keep an argument, or hand it on."""


class ExternalCalls(Names):
    def external_call(self, dotted: str, arguments: Arguments, node: ast.expr, scope: Scope) -> Value:
        where, first = scope.module.location(node), arguments.get(0)
        package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
        if first and dotted in ("torch.compile", "triton.language.constexpr"):
            return first
        if first and package == "torch" and name in _CAPTURES:
            return mapped(
                self.resolved(first), lambda f: replace(f, is_captured=True) if isinstance(f, Routine) else f
            )
        if first and dotted.endswith(triton.DESCRIPTORS):
            return triton.as_pointer(first)
        if dotted == "triton.jit" and first and isinstance(kernel := self.resolved(first), Routine):
            return replace(kernel, is_triton=True)
        if dotted == "functools.partial" and first:
            return Partial(first, replace(arguments, positional=arguments.positional[1:]))
        if dotted == "typing.cast":
            return arguments.get(1) or Unknown()
        if package == "einops" and first:
            is_view = name == "rearrange"
            return mapped(
                first,
                lambda v: view_or_copy(v, name) if is_view and isinstance(v, Memory) else Unknown("data"),
            )
        if package == "builtins":
            return self._builtin(name, arguments, node, scope)
        if package == "triton" or scope.is_triton:
            return triton.builtin(name, arguments, where, self.effects)
        if package == "torch":
            return self.pytorch.function(dotted, arguments, where)
        return Unknown("data") if package == "math" else self.unknown_call(arguments, node, scope)

    def _builtin(self, name: str, arguments: Arguments, node: ast.expr, scope: Scope) -> Value:
        first, second = arguments.get(0), arguments.get(1)
        if result := containers.built_in(name, arguments):
            return result
        if name in ("len", "int"):
            return Unknown("data", "int")
        if name == "bool" and first:
            return Unknown("data") if holds_memory(first) else first
        if name == "isinstance" and first and second:
            return is_instance(first, second)
        if name == "id":
            return Unknown("sharing")
        if name in _KEEPING_BUILTINS or name == "dict":
            return self.unknown_call(arguments, node, scope)
        return computed_from(*arguments.positional)

    def unknown_call(self, arguments: Arguments, node: ast.expr, scope: Scope) -> Value:
        if holds_memory(arguments.all):
            callee = quoted(node.func if isinstance(node, ast.Call) else node)
            self.effects.escape(arguments.all, scope.module.location(node), f"passed to {callee}")
        return Unknown()
