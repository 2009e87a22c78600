"""Latches: tests by which a function registers only once, as it then sets the flag that it tested."""

import ast
import zlib
from functools import lru_cache

from opreg.index.python.nodes import GROWING_METHODS, FunctionNode, dotted_name, dotted_names_in, last_line
from opreg.model.conditions import Atom, Comparison, Formula, all_of, any_of, negation
from opreg.readers.python.core.atoms import atom_for
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Scope


def with_latch(interpreter: Interpreter, node: ast.If, formula: Formula, scope: Scope) -> Formula:
    """Only the first of the calls that ask the same gets past such a test, so they exclude each other."""
    opens_if = (
        _opening_outcome(node, scope.function.node) if scope.function and scope.evaluates_tests else None
    )
    if opens_if is None:
        return formula
    subject = f"the first to ask {atom_for(interpreter, node.test, scope).name}"
    module, statement = interpreter.user_statement
    interpreter.latches[subject] += 1
    call = zlib.crc32(module.identity(statement).encode(errors="replace")) + interpreter.latches[subject]
    is_first = Atom("flow", f"{subject} is {call}", comparison=Comparison(subject, "==", call))
    return all_of([formula, is_first]) if opens_if else any_of([formula, negation(is_first)])


@lru_cache(256)
def _opening_outcome(node: ast.If, function: FunctionNode) -> bool | None:
    """The test's outcome that leads to a change of what it reads. None if nothing below changes that."""
    read = [".".join(parts) + "." for parts in dotted_names_in(node.test)]
    read += (f"{name}." for each in ast.walk(node.test) if (name := _named_attribute(each)))
    for name, line in _changes(function):
        if line >= node.lineno and any(each.startswith(f"{name}.") for each in read):
            return line <= last_line(node.body[-1])
    return None


@lru_cache(64)
def _changes(function: FunctionNode) -> list[tuple[str, int]]:
    """What the function changes that outlasts its call, each with its line."""
    nodes = [each for each in ast.walk(function) if isinstance(each, ast.expr | ast.Global | ast.Nonlocal)]
    outer = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
    own = {
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    } - outer
    changes = []
    for node in nodes:
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                name = ".".join(dotted_name(node) or ())
            case ast.Subscript(value=table, ctx=ast.Store()):
                name = ".".join(dotted_name(table) or ())
            case ast.Call(func=ast.Attribute(value=table, attr=method)) if method in GROWING_METHODS:
                name = ".".join(dotted_name(table) or ())
            case ast.Call(func=ast.Name("setattr")):
                name = _named_attribute(node)
            case _:
                continue
        if name and name not in own:
            changes.append((name, node.lineno))
    return changes


def _named_attribute(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [owner, ast.Constant(str(name)), *_]):
            return ".".join([*(dotted_name(owner) or ()), name])
    return ""
