"""Reads under which guards a Python file imports certain modules."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress

from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule, nodes_on, spans_any
from opreg.model.conditions import Atom, Condition, Guard
from opreg.model.declarations import Reading
from opreg.model.imports import ImportEdge
from opreg.readers.python.core.branches import OutOfStepsError
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.registering import RegisteringCode
from opreg.readers.python.core.values import Closure
from opreg.readers.python.statements import execute
from opreg.readers.python.wrappers import run_uncalled

_Import = ast.Import | ast.ImportFrom


def imports_in(module: PythonModule, provider: Provider, wanted: Sequence[str]) -> Reading:
    """`wanted` has the last parts of the modules' names."""
    mentions = module.lines_with([*wanted, "from . ", "from .. "] if wanted else [])
    nodes = [n for n in nodes_on(mentions, module.statements, only_statements=True) if isinstance(n, _Import)]
    guards = _guards_of(sorted(node.lineno for node in nodes), module, provider) if nodes else {}
    edges: list[ImportEdge] = []
    for node in nodes:
        unknown = (Guard("if this import runs", Atom("flow", module.identity(node)), module.location(node)),)
        for path, is_exact in _modules_of(node, module, provider):
            edges += (ImportEdge(path, condition, is_exact) for condition in guards.get(node, [unknown]))
    return Reading(
        imported=tuple(dict.fromkeys(edges)), has_main=any(map(_tests_for_main, module.statements))
    )


def _guards_of(lines: list[int], module: PythonModule, provider: Provider) -> dict[_Import, list[Condition]]:
    interpreter = Interpreter(RegisteringCode(module, provider, {}, ()), execute)
    with suppress(OutOfStepsError, RecursionError):
        for index in module.statements_on(lines):
            interpreter.run_statement(module, index)
        for function, guards, _ in interpreter.uncalled:
            if (
                isinstance(function, Closure)
                and function.scope.module is module
                and spans_any(function.node, lines)
            ):
                atom = Atom("flow", f"{module.identity(function.node)} is called")
                with interpreter.under(
                    *guards, Guard("when it is called", atom, module.location(function.node))
                ):
                    run_uncalled(interpreter, function)
    return interpreter.collected.imports


def _modules_of(node: _Import, module: PythonModule, provider: Provider) -> Iterator[tuple[str, bool]]:
    names: list[ImportedName] = [name for _, name in module.bound_by(node)]
    if isinstance(node, ast.Import):
        names = [module.imported(alias.name) for alias in node.names]
    for name in names:
        if located := provider.locate(name.child("_")):
            parts = name.dotted.split(".")
            stem = "/".join(parts[: len(parts) + 1 - len(located.attributes)])
            namesakes = [*provider.ending_in(f"{stem}.py"), *provider.ending_in(f"{stem}/__init__.py")]
            yield located.path, name.relative or namesakes == [located.path]


def _tests_for_main(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False
