"""Finds a registered function, and runs it on its schema's arguments."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.index.python.module import PythonModule, nodes_on
from opreg.index.python.nodes import FunctionNode, bindings
from opreg.model.bodies import BaseOperators, Body, KernelFunction, Return
from opreg.model.declarations import PythonCall
from opreg.readers.python.bodies.calls import Interpreter
from opreg.readers.python.bodies.decorators import routine
from opreg.readers.python.bodies.defaults import defaults_of
from opreg.readers.python.bodies.effects import Effects
from opreg.readers.python.bodies.expressions import BudgetError
from opreg.readers.python.bodies.paths import options_of
from opreg.readers.python.bodies.statements import Exit
from opreg.readers.python.bodies.values import NONE, Constant, Items, Memory, Scope, Table, Unknown, Value
from opreg.schema import Argument, parse_printed

_WRAPPED = "Its decorator passes the arguments on to the function."


def read_body(kernel: KernelFunction, provider: Provider, operators: BaseOperators) -> Body:
    module = provider.module(kernel.location.path)
    lines = [kernel.location.line]
    statements = [module.statements[index] for index in module.statements_on(lines)]
    nested = [node for node in nodes_on(lines, statements) if isinstance(node, FunctionNode)]
    function = next((each for each in nested if module.location(each) == kernel.location), None)
    if function is None:
        return Body()
    around = [each for each in takewhile(lambda n: n is not function, nested) if function in ast.walk(each)]
    scope = Scope(module, {}, _enclosing_scope(around, Scope(module)))
    arguments = parse_printed(kernel.schema).arguments if kernel.call else ()
    interpreter = Interpreter(provider, operators)
    exceeded, exits = None, list[Exit]()
    try:
        scope.variables = _parameters(
            function, kernel.call, arguments, defaults_of(function, [module], provider)
        )
        exits = interpreter.run(function, scope)
    except BudgetError as error:
        exceeded = str(error)
    except RecursionError:
        exceeded = "the depth of nesting"
    effects = interpreter.effects
    returns = tuple(each for way_out in exits for each in _returns(way_out, module, effects))
    tensors = [index for index, each in enumerate(arguments) if each.type.mentions_tensor]
    # A decorator may put compiled code in the place of an empty function.
    is_replaced = kernel.call is not None and kernel.call.is_wrapped and _is_empty(function)
    return Body(
        kernel.location,
        tuple(effects.effect_on(index, is_complete=not (exceeded or is_replaced)) for index in tensors),
        effects.returned,
        () if kernel.call and kernel.call.is_wrapped else returns,
        exceeded,
        effects.reaches_triton,
    )


def _enclosing_scope(functions: Iterable[FunctionNode], module_scope: Scope) -> Scope:
    """What a nested kernel sees of the functions around it: their imports and helpers, and nothing else."""
    scope = module_scope
    for function in functions:
        scope = Scope(scope.module, {}, scope)
        for node in ast.walk(function):
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
                scope.variables[node.arg if isinstance(node, ast.arg) else node.id] = Unknown()
        for name, statement in bindings([] if isinstance(function, ast.Lambda) else function.body):
            if name in scope.variables:
                scope.variables[name] = Unknown()
            elif isinstance(statement, ast.FunctionDef):
                scope.variables[name] = routine(statement, scope)
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                scope.variables[name] = dict(scope.module.bound_by(statement)).get(name, Unknown())
    return scope


def _is_empty(function: FunctionNode) -> bool:
    return not isinstance(function, ast.Lambda) and all(
        isinstance(each, ast.Pass) or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        for each in function.body
    )


def _parameters(
    function: FunctionNode,
    call: PythonCall | None,
    arguments: Sequence[Argument],
    defaults: Mapping[str, ast.expr],
) -> dict[str, Value]:
    signature = function.args
    declared = (node for node in ast.iter_child_nodes(signature) if isinstance(node, ast.arg))
    variables: dict[str, Value] = {each.arg: Unknown() for each in declared}
    if call is None:
        return variables
    values = [(each, _value_of(each, index, call)) for index, each in enumerate(arguments)]
    names = call.positional
    by_position = [each for each in arguments if not each.keyword_only]
    if call.is_wrapped and len(names) != len(by_position):
        # The decorator adds or takes some, so only the names can tell.
        return variables | {each.name: value for each, value in values if each.name in variables}
    positional = [value for each, value in values if not each.keyword_only]
    keywords = {each.name: value for each, value in values if each.keyword_only}
    if not call.is_wrapped:
        open_names = {*names, *(each.arg for each in signature.kwonlyargs)}
        literals = {name: each.value for name, each in defaults.items() if isinstance(each, ast.Constant)}
        variables |= {name: Constant(value) for name, value in literals.items() if name in open_names}
    variables |= {name: Constant(value) for name, value in call.constants}
    variables |= zip(names, positional, strict=False)
    if signature.vararg:
        variables[signature.vararg.arg] = Items(tuple(positional[len(names) :]))
    if signature.kwarg:
        variables[signature.kwarg.arg] = Table(
            {k: v for k, v in keywords.items() if k not in variables}, False
        )
    return variables | {name: value for name, value in keywords.items() if name in variables}


def _value_of(argument: Argument, index: int, call: PythonCall) -> Value:
    type = argument.type
    if not type.mentions_tensor:
        return Unknown("argument", "int" if type.kind in ("int", "SymInt") else None)
    memory = Memory(index, "tensor" if type.without_optional.kind == "Tensor" else "list", type.is_optional)
    return memory.assuming(_WRAPPED) if call.is_wrapped else memory


def _returns(way_out: Exit, module: PythonModule, effects: Effects) -> Iterator[Return]:
    """Also records the arguments among the returned values."""
    where = module.location(way_out.node)
    effects.path = way_out.path
    effects.give_back(way_out.value, where)
    for answers, value in options_of(way_out.value, way_out.path):
        is_open = any(question.origin == "other" for question, _ in answers | way_out.path)
        is_certain = not (is_open or isinstance(way_out.node, ast.FunctionDef | ast.AsyncFunctionDef))
        yield replace(_form(value, where), is_certain=is_certain)


def _form(value: Value, where: Location) -> Return:
    match value:
        case Items(values, form, True):
            return Return(
                where, form, len(values), len(list(takewhile(lambda each: each == NONE, reversed(values))))
            )
        case Memory(kind="tensor", is_optional=False) | Unknown(kind="tensor"):
            return Return(where, "tensor")
    return Return(where, "none" if value == NONE else "unknown")
