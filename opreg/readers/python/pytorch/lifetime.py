"""The end of a `Library`, which takes its registrations with it: it is destroyed, or collected."""

import ast
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.index.python.module import nodes_on
from opreg.model.conditions import Atom, Guard, else_of
from opreg.model.declarations import Entry
from opreg.readers.python.api_names import API, LIBRARY_METHODS
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import LibraryObject, Scope, Value


class _LocalLibrary(NamedTuple):
    """A library that a function holds in a local variable."""

    name: str
    calls: list[ast.Call]
    """The function's own, without those of the functions inside it."""
    uses: list[ast.Name]


def is_collected(interpreter: Interpreter, scope: Scope | None) -> bool:
    """Whether nothing keeps the library alive that the current call, which stands in `scope`, makes."""
    module, creation = interpreter.current_call
    if scope is None or not isinstance(creation, ast.Call):
        return False
    around = (
        nodes_on([creation.lineno], module.statements)
        if module is interpreter.module
        else _nodes_of(scope.function.node if scope.function else creation)
    )
    if any(
        isinstance(each, ast.Attribute) and each.value is creation and each.attr in LIBRARY_METHODS
        for each in around
    ):
        return True
    if not scope.function or isinstance(function := scope.function.node, ast.Lambda):
        return False
    interpreter.step(len(_nodes_of(function)) // 8)
    local = _local_library(function, creation)
    if local is None or local.name in scope.outer_names:
        return False
    harmless = {use for call in local.calls for use in _registering_uses(interpreter, call, scope)}
    return harmless.issuperset(local.uses)


@lru_cache(maxsize=16)
def _nodes_of(root: ast.AST) -> list[ast.AST]:
    return list(ast.walk(root))


@lru_cache(maxsize=16)
def _local_library(function: ast.AST, creation: ast.Call) -> _LocalLibrary | None:
    nodes = _nodes_of(function)
    name = next(filter(None, (_assigned_name(node, creation) for node in nodes)), None)
    if name is None or any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    nested = {n for f in nodes[1:] if isinstance(f, ast.FunctionDef | ast.Lambda) for n in _inside(f)}
    calls = [node for node in nodes if isinstance(node, ast.Call) and node not in nested]
    callees = (ast.unparse(call.func) for call in calls)
    if any(callee.startswith("torch.ops.") or callee == "locals" for callee in callees):
        return None  # The function uses its operators while they last.
    uses = [n for n in nodes if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load)]
    return _LocalLibrary(name, calls, uses)


def end_returned_libraries(interpreter: Interpreter, namespace: str, here: Scope | None) -> None:
    """Ends the namespace's libraries whose functions have returned, so that a new one meets none of them.

    Until then they are left in place, as what fails without them is the same fault again.
    """
    short_lived = interpreter.collected.short_lived
    interpreter.step(len(short_lived) // 8)
    for library, scope in short_lived.copy():
        is_called_again = here is not None and here is not scope and here.function is scope.function
        has_returned = is_called_again or scope.function not in interpreter.stack
        if has_returned and library.declaration.namespace == namespace:
            short_lived.remove((library, scope))
            destroy(interpreter, library, by_mistake=True)


def frees_namespace(new: Value, old: Value) -> bool:
    """Whether storing `new` where `old` is lets a namespace be defined afresh."""
    return (
        isinstance(new, LibraryObject)
        and isinstance(old, LibraryObject)
        and new is not old
        # A function that makes a library may keep it.
        and old.declaration.origin.source is None
        and new.declaration.namespace == old.declaration.namespace
        # A second DEF is refused, since it is made while the first is still held.
        and {new.declaration.kind, old.declaration.kind} in ({"FRAGMENT"}, {"FRAGMENT", "DEF"})
    )


def destroy(interpreter: Interpreter, library: LibraryObject, *, by_mistake: bool = False) -> None:
    """Ends a library. Its entries are still checked, as an alternative to what the file registers later."""
    declarations, ended = interpreter.collected.declarations, library.declaration
    if ended not in declarations:
        return
    module, statement = interpreter.user_statement
    if not runs_whenever_made(interpreter, library):
        if interpreter.at_import:
            unknown = Atom("flow", f"the library outlives {module.identity(statement)} {len(declarations)}")
            interpreter.collected.destroyed += (
                Guard("if the library is still there", unknown, interpreter.location),
            )
        return
    library.is_destroyed = True
    # Its setting keeps it out of the build that queries see.
    lasts = Atom("flow", f"the library lasts beyond {module.identity(statement)} {len(declarations)}", False)
    guard = Guard("until the library is destroyed", lasts, interpreter.location)
    temporary = replace(ended, condition=(*ended.condition, guard), kept_alive=not by_mistake)
    interpreter.step(len(declarations) // 8)
    for index, each in enumerate(declarations):
        if each is ended:
            declarations[index] = temporary
        elif isinstance(each, Entry) and each.library is ended:
            declarations[index] = replace(each, library=temporary, condition=(*each.condition, guard))
    interpreter.collected.destroyed += (else_of((guard,)),)


def runs_whenever_made(interpreter: Interpreter, library: LibraryObject) -> bool:
    """Whether the current statement has just the guards of the one that made the library."""
    about_others = interpreter.collected.destroyed
    return interpreter.guards == tuple(
        each for each in library.declaration.condition if each not in about_others
    )


def is_only_reference(name: str, scope: Scope) -> bool:
    """Whether a variable is used only for its library's methods, so that deleting it ends the library."""
    module = scope.module
    if not scope.function and module.symbol(name).is_rebound:
        return False
    nodes = list(ast.walk(scope.function.node) if scope.function else module.nodes_with([name]))
    harmless = {
        node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr in LIBRARY_METHODS
    }
    if any(_shares(node, name) for node in nodes):
        return False
    uses = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    return all(use in harmless for use in uses if use.id == name)


def _shares(node: ast.AST, name: str) -> bool:
    """Whether it gives the variable a value that something else holds too."""
    return (
        isinstance(node, ast.Assign)
        and any(isinstance(each, ast.Name) and each.id == name for each in node.targets)
        and (len(node.targets) > 1 or not isinstance(node.value, ast.Call | ast.Constant))
    )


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


def _registering_uses(interpreter: Interpreter, call: ast.Call, scope: Scope) -> list[ast.expr]:
    """The parts of a call that PyTorch uses as a library without keeping it."""
    root = call.func
    while isinstance(root, ast.Attribute):
        root = root.value
    if isinstance(root, ast.Name) and interpreter.provider.symbol(scope.module, root.id).imports:
        function = interpreter.evaluate_elsewhere(call.func, scope)
        if isinstance(function, ImportedName) and function.dotted in API:
            return [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "lib")]
    return (
        [call.func.value]
        if isinstance(call.func, ast.Attribute) and call.func.attr in LIBRARY_METHODS
        else []
    )
