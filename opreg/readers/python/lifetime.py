"""Whether a `Library` is certainly collected, which takes its registrations with it."""

import ast

from opreg.readers.python.api_names import API, LIBRARY_METHODS
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.values import Scope


def is_collected(machine: Machine, scope: Scope | None) -> bool:
    """For the library that the current call makes, written in `scope`."""
    outline, creation = machine.place
    if scope is None or not isinstance(creation, ast.Call):
        return False
    end = outline.location(creation)
    if outline.lines[end.end_line - 1].startswith((".define(", ".impl(", ".fallback("), end.end_column - 1):
        return True
    if not scope.function or isinstance(function := scope.function.node, ast.Lambda):
        return False
    nodes = list(ast.walk(function))
    machine.step(len(nodes) // 8)
    name = next(filter(None, (_assigned_name(node, creation) for node in nodes)), None)
    if name is None or name in scope.outer_names:
        return False
    nested = {id(n) for f in nodes[1:] if isinstance(f, ast.FunctionDef | ast.Lambda) for n in _inside(f)}
    calls = [node for node in nodes if isinstance(node, ast.Call) and id(node) not in nested]
    if any(
        ast.unparse(call.func).startswith("torch.ops.") or ast.unparse(call.func) == "locals"
        for call in calls
    ):
        return False  # The function uses its operators while they last.
    harmless = {id(use) for call in calls for use in _registering_uses(machine, call, scope)}
    uses = (n for n in nodes if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load))
    yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
    return not yields and all(id(use) in harmless for use in uses)


def _assigned_name(node: ast.AST, creation: ast.Call) -> str | None:
    match node:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=value)
        ):
            return name if value is creation else None
    return None


def _inside(function: ast.FunctionDef | ast.Lambda) -> list[ast.AST]:
    body: list[ast.AST] = [function.body] if isinstance(function, ast.Lambda) else [*function.body]
    return [node for part in body for node in ast.walk(part)]


def _registering_uses(machine: Machine, call: ast.Call, scope: Scope) -> list[ast.expr]:
    """The parts of a call that PyTorch uses as a library without keeping it."""
    root = call.func
    while isinstance(root, ast.Attribute):
        root = root.value
    if isinstance(root, ast.Name) and root.id in scope.outline.imports:
        with machine.staying():
            function = machine.evaluate(call.func, scope)
        if isinstance(function, Name) and function.dotted in API:
            return [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "lib")]
    return (
        [call.func.value]
        if isinstance(call.func, ast.Attribute) and call.func.attr in LIBRARY_METHODS
        else []
    )
