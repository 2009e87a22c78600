"""What a function's decorators make of it, going by their names."""

import ast

from opreg.index.python.nodes import dotted_name
from opreg.readers.python.bodies.values import Routine, Scope

_TUNERS = ("autotune", "heuristics")
_PLAIN = {
    *("staticmethod", "classmethod", "no_grad", "inference_mode", "cache", "lru_cache", "wraps"),
    *("compile", "disable", "custom_fwd", "custom_bwd", "register_fake", "impl", "constexpr_function"),
    *("custom_op", "triton_op", "register_kernel", "allow_in_graph", "override"),
}


def routine(node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Routine:
    names = [_name_of(each) for each in node.decorator_list]
    if any(_is_triton(name, scope) for name in names):
        other = next((n[-1] for n in names if not (_is_triton(n, scope) or n[-1] in _TUNERS)), None)
        return Routine(node, scope, is_triton=True, decorator=other)
    return Routine(node, scope, decorator=next((n[-1] for n in names if n[-1] not in _PLAIN), None))


def heuristics_of(function: Routine) -> list[ast.expr]:
    """The dictionaries of `triton.heuristics`, which compute some parameters from the others."""
    calls = (each for each in getattr(function.node, "decorator_list", ()) if isinstance(each, ast.Call))
    given = (each for each in calls if _name_of(each)[-1] == "heuristics")
    return [node for each in given for node in [*each.args, *(k.value for k in each.keywords)][:1]]


def _name_of(decorator: ast.expr) -> list[str]:
    return dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator) or ["its decorator"]


def _is_triton(name: list[str], scope: Scope) -> bool:
    """Other languages have a `jit` too. Projects often import Triton through a module of their own."""
    spelled = ".".join([*(each.dotted for each in scope.module.imports.get(name[0], ())), *name]).lower()
    return name[-1].endswith("jit") and ("triton" in spelled or "gluon" in spelled)
