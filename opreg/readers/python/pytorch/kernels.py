"""What can be said of the function behind a kernel."""

import ast
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from opreg.dispatcher.kernels import FALLTHROUGH, Kernel
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import function_name
from opreg.model.declarations import Function, Parameter, PythonCall
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.signatures import defaults_of
from opreg.readers.python.core.values import Closure, Either, Partial, Value

Calling = Literal["plain", "keyset", "backward", "indirect"]
"""What a function is called with: the schema's arguments, the key set first, gradients, or something else."""

_MAX_WRAPPINGS = 16
_TESTS = (ast.Compare, ast.If, ast.IfExp, ast.UnaryOp, ast.BoolOp)


def resolved_function(interpreter: Interpreter, function: Value) -> Value:
    """A function, worked out. Options that are one function, wrapped or not, count as one."""
    function = interpreter.force(interpreter.narrow(function))
    if not isinstance(function, Either):
        return function
    options = [
        unwrapped(interpreter, resolved_function(interpreter, option))
        for _, option in interpreter.alternatives(function)
    ]
    first = options[0] if options else None
    if isinstance(first, Closure) and all(
        isinstance(each, Closure) and each.node is first.node for each in options
    ):
        return replace(first, signature_unknown=True)
    return function


def unwrapped(interpreter: Interpreter, function: Value) -> Value:
    """The function whose signature `inspect` reports."""
    for _ in range(_MAX_WRAPPINGS):
        if not isinstance(function, Closure) or function.wraps is None or function.signature_set:
            break
        function = resolved_function(interpreter, function.wraps)
    return function


def describe(
    interpreter: Interpreter, function: Value, calling: Calling, *, fake: bool = False
) -> tuple[Kernel, Function | None]:
    if isinstance(function, ImportedName) and function.dotted == "torch.library.fallthrough_kernel":
        return FALLTHROUGH, None
    skipped, fixed = int(calling == "keyset"), dict[str, Value]()
    while isinstance(function, Partial):
        skipped += len(function.args)
        fixed = function.kwargs | fixed
        function = resolved_function(interpreter, function.function)
    original = unwrapped(interpreter, function)
    name = original.last if isinstance(original, ImportedName) else None
    if not isinstance(original, Closure):
        return Kernel(name=name, convention="boxed", fake=fake), None
    node, module = original.node, original.scope.module
    kernel = Kernel(name=function_name(node), convention="boxed", fake=fake)
    certain = function is original and not original.signature_unknown
    if calling in ("backward", "indirect"):
        return kernel, Function(location=module.location(node), is_backward=certain and calling == "backward")
    parameters = _parameters(node.args, skipped, set(fixed), module)
    if parameters is None:
        return kernel, Function(location=module.location(node))
    call = PythonCall(
        positional=tuple(each.name for each in parameters if each.kind.startswith("positional")),
        constants=_constants(original, fixed),
        is_wrapped=not certain,
    )
    parameters = tuple(_noting_uses(each, node) for each in parameters) if certain else None
    return kernel, Function(location=module.location(node), parameters=parameters, call=call)


def _constants(function: Closure, fixed: dict[str, Value]) -> tuple[tuple[str, bool | int | str | None], ...]:
    """The flags among the keywords of a `partial`, and among the parameters of the function that made it."""
    maker, values = function.scope.function, dict(fixed)
    if maker:
        free = {each.id for each in ast.walk(function.node) if isinstance(each, ast.Name)}
        free -= {each.arg for each in ast.walk(function.node.args) if isinstance(each, ast.arg)}
        given = (each.arg for each in ast.walk(maker.node.args) if isinstance(each, ast.arg))
        values |= {name: function.scope.variables.get(name, ...) for name in given if name in free}
    return tuple(
        (name, str(value) if isinstance(value, str) else value)
        for name, value in values.items()
        if isinstance(value, str | None) or (isinstance(value, int) and abs(value) < 2**63)
    )


def _noting_uses(parameter: Parameter, function: ast.AST) -> Parameter:
    if not parameter.default:
        return parameter
    named, tested = _names_in(function)
    is_tested = parameter.default == "None" and parameter.name in tested
    is_unused = named.isdisjoint((parameter.name, "locals"))
    return replace(parameter, is_tested_for_none=is_tested, is_unused=is_unused)


@lru_cache(maxsize=8)
def _names_in(function: ast.AST) -> tuple[set[str], set[str]]:
    """All names in the code, and those that it compares with None or tests for their truth."""
    named: set[str] = set()
    tested: list[ast.expr] = []
    pending = [function]
    for node in pending:
        if isinstance(node, ast.Name):
            named.add(node.id)
        elif not isinstance(node, ast.Constant):
            pending += ast.iter_child_nodes(node)
            tested += _tested_by(node) if isinstance(node, _TESTS) else ()
    return named, {each.id for each in tested if isinstance(each, ast.Name)}


def _tested_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left=left, comparators=[ast.Constant(value=None)]):
            return [left]
        case ast.If(test=test) | ast.IfExp(test=test) | ast.UnaryOp(op=ast.Not(), operand=test):
            return [test]
        case ast.BoolOp(values=values):
            return values[:-1]
    return []


def _parameters(
    signature: ast.arguments, skipped: int, fixed: set[str], module: PythonModule
) -> tuple[Parameter, ...] | None:
    """The parameters for the schema's arguments, after `skipped` positional ones and `fixed` keywords."""
    positional = signature.posonlyargs + signature.args
    if (skipped > len(positional) and not signature.vararg) or fixed & {p.arg for p in positional[:skipped]}:
        return None
    defaults, by_keyword, parameters = defaults_of(signature), signature.kwonlyargs, []
    for index, node in enumerate(positional[skipped:], skipped):
        if node.arg in fixed:
            # A keyword in a `partial` ends the parameters that can be passed by position.
            required = {each.arg for each in positional[index:] if each not in defaults}
            if not required <= fixed or signature.vararg:
                return None
            by_keyword = positional[index:] + by_keyword
            break
        only = node in signature.posonlyargs
        parameters.append(
            _parameter(node, "positional-only" if only else "positional", defaults.get(node), module)
        )
    if signature.vararg:
        parameters.append(Parameter(name=signature.vararg.arg, kind="*args"))
    for node in by_keyword:
        default = ast.Name("...") if node.arg in fixed else defaults.get(node)
        parameters.append(_parameter(node, "keyword-only", default, module))
    if signature.kwarg:
        parameters.append(Parameter(name=signature.kwarg.arg, kind="**kwargs"))
    return tuple(parameters)


def _parameter(
    node: ast.arg,
    kind: Literal["positional-only", "positional", "keyword-only"],
    default: ast.expr | None,
    module: PythonModule,
) -> Parameter:
    return Parameter(
        name=node.arg,
        kind=kind,
        default=ast.unparse(default) if default else None,
        location=module.location(node),
    )
