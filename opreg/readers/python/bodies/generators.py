"""Tells whether the code of a generator or a coroutine runs, by what is done with it where it is made."""

import ast
from typing import Literal

from opreg.index.python.module import PythonModule, nodes_on
from opreg.index.python.nodes import FunctionNode, is_generator, last_line

Fate = Literal["exhausted", "dropped", "unknown"]

# Where `all` and `any` stop is a branch on a run-time value, and those are taken to be reachable.
_EXHAUSTING = {"all", "any", "dict", "frozenset", "list", "max", "min", "set", "sorted", "sum", "tuple"}


def runs_later(function: FunctionNode, module: PythonModule) -> bool:
    """Whether a call of it only makes a generator or a coroutine."""
    if isinstance(function, ast.AsyncFunctionDef):
        return True
    start, end = (module.line_index.offset(line) for line in (function.lineno, last_line(function) + 1))
    return "yield" in module.text[start:end] and is_generator(function)


def fate_of(made: ast.expr, module: PythonModule) -> Fate:
    nearby = nodes_on([made.lineno], [module.statements[at] for at in module.statements_on([made.lineno])])
    parents = {child: node for node in nearby for child in ast.iter_child_nodes(node)}
    match parent := parents.get(made):
        case ast.Expr():
            return "dropped"
        case ast.Assign(targets=[ast.Name(name)]):
            return "unknown" if _is_read(name, parent, parents) else "dropped"
        case ast.Starred() | ast.YieldFrom() | ast.Await() | ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return "exhausted"
        case ast.Call(ast.Name(name), [first, *_]) if name in _EXHAUSTING and first is made:
            return "exhausted"
        case ast.Call(ast.Attribute(attr="extend" | "join")):
            return "exhausted"
        case ast.For(body=body):
            inside = (node for statement in body for node in ast.walk(statement))
            return "unknown" if any(isinstance(e, ast.Break | ast.Return) for e in inside) else "exhausted"
        case ast.comprehension() if parent.iter is made:
            around = parents[parent]
            return fate_of(around, module) if isinstance(around, ast.GeneratorExp) else "exhausted"
    return "unknown"


def _is_read(name: str, node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether the top-level statement around `node` reads the variable, or may make it a global one."""
    while node in parents:
        node = parents[node]
    return any(
        isinstance(each, ast.Global)
        or (isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Load))
        for each in ast.walk(node)
    )
