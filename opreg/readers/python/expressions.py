"""Evaluates expressions."""

import ast

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import function_name
from opreg.model.conditions import Formula, all_of, any_of, else_of, negation
from opreg.readers.python.attributes import attribute, builtin_getattr
from opreg.readers.python.calls import call
from opreg.readers.python.core import operations, truth
from opreg.readers.python.core.branches import either
from opreg.readers.python.core.interpreter import Interpreter, Uncalled
from opreg.readers.python.core.values import (
    Arguments,
    Closure,
    Either,
    Rest,
    Scope,
    Spelling,
    Unknown,
    Value,
    from_parameter,
    spelled_as,
    unknown,
)

IN_A_LOOP = "in a loop"
"""The text of the guard for a round of a loop whose items are not known."""
_GETATTR = ImportedName("builtins.getattr")
_FILTER = ImportedName("builtins.filter")
_MOST_CHOICES = 16
_CONVERSIONS = {-1: "", ord("s"): "!s", ord("r"): "!r", ord("a"): "!a"}


def evaluate(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Value:
    interpreter.step()
    # Names are the commonest, and `match` is slower than this.
    if type(node) is ast.Name:
        return interpreter.lookup(node.id, scope)
    match node:
        case ast.Constant(value=str(text)):
            return spelled_as(text, [Spelling(0, scope.module, node, scope.in_wrapper)])
        case ast.Constant(value=constant):
            return constant
        case ast.Attribute(value=owner, attr=name):
            value = evaluate(interpreter, owner, scope)
            interpreter.at(node, scope)
            return attribute(interpreter, value, name)
        case ast.Call():
            return _call(interpreter, node, scope)
        case ast.Tuple(elts=elements):
            return tuple(_elements(interpreter, elements, scope))
        case ast.List(elts=elements) | ast.Set(elts=elements):
            return _elements(interpreter, elements, scope)
        case ast.Dict():
            return _dict(interpreter, node, scope)
        case ast.JoinedStr(values=parts):
            values = [evaluate(interpreter, part, scope) for part in parts]
            return operations.lazily(
                interpreter, values, lambda *texts: operations.joined(interpreter, texts)
            )
        case ast.FormattedValue(value=inner, conversion=conversion, format_spec=spec):
            values = [evaluate(interpreter, inner, scope), evaluate(interpreter, spec, scope) if spec else ""]
            return operations.lazily(
                interpreter,
                values,
                lambda v, s: operations.formatted(interpreter, v, _CONVERSIONS[conversion], s),
            )
        case ast.BinOp(left=left, op=operator, right=right):
            values = [evaluate(interpreter, left, scope), evaluate(interpreter, right, scope)]
            return operations.lazily(
                interpreter, values, lambda a, b: operations.binary(interpreter, operator, a, b)
            )
        case ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[_]):
            return truth.as_value(test(interpreter, node, scope))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            values = [evaluate(interpreter, operand, scope)]
            return operations.lazily(
                interpreter, values, lambda v: -v if isinstance(v, int | float) else unknown(v)
            )
        case ast.BoolOp(op=op, values=operands):
            return _short_circuit(interpreter, isinstance(op, ast.Or), operands, scope)
        case ast.IfExp():
            return _conditional(interpreter, node, scope)
        case ast.Subscript(value=container, slice=index):
            values = [evaluate(interpreter, container, scope), evaluate(interpreter, index, scope)]
            if isinstance(values[0], ImportedName) and interpreter.registering.through(values[0]):
                # Another module's table of wrappers.
                values = [interpreter.force(each) for each in values]
            if interpreter.is_eager and (chosen := _choice(interpreter, node, *values, scope=scope)):
                return chosen
            return operations.subscript(interpreter, *values)
        case ast.Yield(value=ast.expr() as inner) | ast.YieldFrom(value=inner):
            value = evaluate(interpreter, inner, scope)
            more = [value] if isinstance(node, ast.Yield) else operations.items(interpreter, value)
            scope.yielded += map(interpreter.only_here, more)
            if any(guard.text == IN_A_LOOP for guard in interpreter.guards[len(scope.guards) :]):
                scope.yielded.append(Rest(from_parameter(value)))
            return Unknown()
        case ast.Slice(lower=lower, upper=upper, step=step):
            bounds = [
                evaluate(interpreter, bound, scope) if bound else None for bound in (lower, upper, step)
            ]
            return slice(*bounds) if all(isinstance(b, int | None) for b in bounds) else unknown(*bounds)
        case ast.Lambda():
            return define_function(interpreter, node, scope)
        case ast.NamedExpr(target=target, value=inner):
            interpreter.assign(target.id, value := evaluate(interpreter, inner, scope), scope)
            return value
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(interpreter, node, scope)
    children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return unknown(*[evaluate(interpreter, child, scope) for child in children])


def test(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Formula:
    """When an expression is true."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return negation(test(interpreter, inner, scope))
        case ast.BoolOp(op=op, values=operands):
            decisive, parts = isinstance(op, ast.Or), []
            for inner in operands:
                parts.append(test(interpreter, inner, scope))
                if parts[-1] is decisive:
                    break
            return (any_of if decisive else all_of)(parts)
        case ast.Compare(left=left, ops=[_], comparators=[right]):
            first, second = _operand(interpreter, left, scope), _operand(interpreter, right, scope)
            return truth.comparison(interpreter, node, first, second, scope)
    return truth.truth(interpreter, _operand(interpreter, node, scope), node, scope)


def _choice(
    interpreter: Interpreter, node: ast.Subscript, table: Value, key: Value, *, scope: Scope
) -> Value:
    """`table[key]` for a key that whoever builds chooses: each entry, for the builds that ask for it."""
    is_open = isinstance(interpreter.force(key), Unknown | ImportedName)
    if not (is_open and isinstance(table, dict) and 0 < len(table) <= _MOST_CHOICES):
        return None
    options = []
    for text, value in table.items():
        if not isinstance(text, str):
            return None
        equality = ast.copy_location(ast.Compare(node.slice, [ast.Eq()], [ast.Constant(str(text))]), node)
        formula = truth.comparison(interpreter, equality, key, text, scope)
        options.append(((truth.guard("if", equality, formula, scope),), value))
    return Either(tuple(options))


def _filter(interpreter: Interpreter, node: ast.Call, scope: Scope) -> Value:
    """`filter(f, values)`, as the comprehension that it is."""
    item = ast.copy_location(ast.Name("<item>"), node)
    keeps = ast.copy_location(ast.Call(node.args[0], [item], []), node)
    is_bare = isinstance(node.args[0], ast.Constant)
    loop = ast.comprehension(item, node.args[1], [item if is_bare else keeps], 0)
    return _comprehension(interpreter, ast.ListComp(item, [loop]), scope)


def _operand(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Value:
    return truth.operand(interpreter, evaluate(interpreter, node, scope), node, scope)


def define_function(
    interpreter: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope
) -> Closure:
    function = Closure(node, scope, function_name(node))
    if scope.module is interpreter.module:
        # Other defaults are evaluated when a call needs them.
        for default in (*node.args.defaults, *node.args.kw_defaults):
            if default and interpreter.registering.covers(default) and _has_call(default):
                function.defaults[default] = evaluate(interpreter, default, scope)
    if scope.module is interpreter.module or scope.in_wrapper:
        interpreter.uncalled.append(
            Uncalled(function, interpreter.guards, interpreter.user_statement if scope.in_wrapper else None)
        )
    return function


def _has_call(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def bind_target(interpreter: Interpreter, target: ast.expr, value: Value, scope: Scope) -> None:
    match target:
        case ast.Name(id=name):
            interpreter.assign(name, value, scope)
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            for index, inner in enumerate(targets):
                starred = any(isinstance(t, ast.Starred) for t in targets[: index + 1])
                item = unknown(value) if starred else operations.subscript(interpreter, value, index)
                bind_target(
                    interpreter, inner.value if isinstance(inner, ast.Starred) else inner, item, scope
                )
        case ast.Attribute(value=owner, attr=name):
            operations.set_attribute(interpreter, evaluate(interpreter, owner, scope), name, value)
        case ast.Subscript(value=container, slice=index):
            operations.set_item(
                interpreter,
                evaluate(interpreter, container, scope),
                evaluate(interpreter, index, scope),
                value,
            )


def _call(interpreter: Interpreter, node: ast.Call, scope: Scope) -> Value:
    function = evaluate(interpreter, node.func, scope)
    if function == _FILTER and len(node.args) == 2:
        return _filter(interpreter, node, scope)
    arguments = Arguments(_elements(interpreter, node.args, scope), scope=scope)
    for index, value in enumerate(arguments.args):
        if isinstance(value, Rest):
            arguments.args, arguments.rest = arguments.args[:index], unknown(value)
            break
    for keyword in node.keywords:
        value = evaluate(interpreter, keyword.value, scope)
        for key, item in [(keyword.arg, value)] if keyword.arg else operations.entries(interpreter, value):
            if isinstance(key, str):
                arguments.kwargs[key] = item
            else:
                arguments.rest = unknown(key, arguments.rest)
    interpreter.at(node, scope)
    if function == _GETATTR:
        return builtin_getattr(interpreter, arguments)
    return call(interpreter, function, arguments)


def _elements(interpreter: Interpreter, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += operations.items(interpreter, evaluate(interpreter, node.value, scope))
        else:
            values.append(evaluate(interpreter, node, scope))
    return values


def _dict(interpreter: Interpreter, node: ast.Dict, scope: Scope) -> dict[Value, Value]:
    result: dict[Value, Value] = {}
    for key, value_node in zip(node.keys, node.values, strict=True):
        if key is None:
            result.update(operations.entries(interpreter, evaluate(interpreter, value_node, scope)))
        else:
            result[operations.as_key(interpreter, evaluate(interpreter, key, scope))] = evaluate(
                interpreter, value_node, scope
            )
    return result


def _short_circuit(interpreter: Interpreter, is_or: bool, operands: list[ast.expr], scope: Scope) -> Value:
    first, *others = operands
    if not others:
        return evaluate(interpreter, first, scope)
    value = evaluate(interpreter, first, scope)
    formula = truth.truth(interpreter, truth.operand(interpreter, value, first, scope), first, scope)
    if isinstance(formula, bool):
        return value if formula == is_or else _short_circuit(interpreter, is_or, others, scope)
    holds = truth.guard("if", first, formula, scope)
    stops, goes_on = (holds, else_of((holds,))) if is_or else (else_of((holds,)), holds)
    with interpreter.under(goes_on):
        rest = _short_circuit(interpreter, is_or, others, scope)
    if not is_or and not isinstance(value, Either):
        value = False
    elif isinstance(value, Unknown):
        value = Unknown(value.from_parameter, True)
    return either([((goes_on,), rest), ((stops,), value)])


def _conditional(interpreter: Interpreter, node: ast.IfExp, scope: Scope) -> Value:
    formula = test(interpreter, node.test, scope)
    if isinstance(formula, bool):
        return evaluate(interpreter, node.body if formula else node.orelse, scope)
    holds, options = truth.guard("if", node.test, formula, scope), []
    for guard, arm in ((holds, node.body), (else_of((holds,)), node.orelse)):
        with interpreter.under(guard):
            options.append(((guard,), evaluate(interpreter, arm, scope)))
    return interpreter.narrow(either(options[::-1]))


def _comprehension(
    interpreter: Interpreter, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, outer: Scope
) -> Value:
    scope = Scope(outer.module, outer, interpreter.guards, outer.position, in_wrapper=outer.in_wrapper)
    element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
    results: list[Value] = []

    def generate(generators: list[ast.comprehension]) -> None:
        if not generators:
            value = evaluate(interpreter, element, scope)
            results.append(value if interpreter.guards == scope.guards else interpreter.only_here(value))
            return
        generator, *others = generators

        def visit(item: Value) -> None:
            count = len(results)
            bind_target(
                interpreter, generator.target, unknown(item) if isinstance(item, Rest) else item, scope
            )
            tests = [(t, test(interpreter, t, scope)) for t in generator.ifs]
            if all(formula is not False for _, formula in tests):
                with interpreter.under(*(truth.guard("if", t, f, scope) for t, f in tests if f is not True)):
                    generate(others)
            if isinstance(item, Rest):
                results[count:] = [Rest(from_parameter(item))]

        for item in operations.items(interpreter, evaluate(interpreter, generator.iter, scope)):
            interpreter.each(item, visit)

    generate(node.generators)
    return dict(operations.entries(interpreter, results)) if isinstance(node, ast.DictComp) else results
