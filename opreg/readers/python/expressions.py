"""Evaluates expressions."""

import ast

from opreg.model.conditions import else_of
from opreg.readers.python import operations, truth
from opreg.readers.python.machine import Machine, either
from opreg.readers.python.values import (
    Arguments,
    Closure,
    Either,
    Rest,
    Scope,
    Unknown,
    Value,
    Written,
    from_parameter,
    unknown,
)

_CONVERSIONS = {-1: "", ord("s"): "!s", ord("r"): "!r", ord("a"): "!a"}


def evaluate(machine: Machine, node: ast.expr, scope: Scope) -> Value:
    machine.step()
    match node:
        case ast.Name(id=name):
            return machine.lookup(name, scope)
        case ast.Constant(value=str(text)):
            written = Written(text)
            written.outline, written.node = scope.outline, node
            return written
        case ast.Constant(value=value):
            return value
        case ast.Attribute(value=owner, attr=name):
            value = evaluate(machine, owner, scope)
            machine.at(node, scope)
            return machine.attribute(value, name)
        case ast.Call():
            return _call(machine, node, scope)
        case ast.Tuple(elts=elements):
            return tuple(_elements(machine, elements, scope))
        case ast.List(elts=elements) | ast.Set(elts=elements):
            return _elements(machine, elements, scope)
        case ast.Dict():
            return _dict(machine, node, scope)
        case ast.JoinedStr(values=parts):
            values = [evaluate(machine, part, scope) for part in parts]
            return operations.lazily(machine, values, lambda *texts: operations.joined(machine, texts))
        case ast.FormattedValue(value=inner, conversion=conversion, format_spec=spec):
            values = [evaluate(machine, inner, scope), evaluate(machine, spec, scope) if spec else ""]
            return operations.lazily(
                machine, values, lambda v, s: operations.formatted(machine, v, _CONVERSIONS[conversion], s)
            )
        case ast.BinOp(left=left, op=operator, right=right):
            values = [evaluate(machine, left, scope), evaluate(machine, right, scope)]
            return operations.lazily(machine, values, lambda a, b: operations.binary(machine, operator, a, b))
        case ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[_]):
            return truth.as_value(truth.test(machine, node, scope))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            values = [evaluate(machine, operand, scope)]
            return operations.lazily(
                machine, values, lambda v: -v if isinstance(v, int | float) else unknown(v)
            )
        case ast.BoolOp(op=op, values=operands):
            return _short_circuit(machine, isinstance(op, ast.Or), operands, scope)
        case ast.IfExp():
            return _conditional(machine, node, scope)
        case ast.Subscript(value=container, slice=index):
            values = [evaluate(machine, container, scope), evaluate(machine, index, scope)]
            return operations.subscript(machine, *values)
        case ast.Slice(lower=lower, upper=upper, step=step):
            bounds = [bound and evaluate(machine, bound, scope) for bound in (lower, upper, step)]
            return slice(*bounds) if all(isinstance(b, int | None) for b in bounds) else unknown(*bounds)
        case ast.Lambda():
            return define_function(machine, node, scope)
        case ast.NamedExpr(target=target, value=inner):
            machine.assign(target.id, value := evaluate(machine, inner, scope), scope)
            return value
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(machine, node, scope)
    children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return unknown(*[evaluate(machine, child, scope) for child in children])


def define_function(
    machine: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope
) -> Closure:
    function = Closure(node, scope, getattr(node, "name", "<lambda>"))
    if scope.outline is machine.outline or scope.in_wrapper:
        machine.uncalled.append((function, machine.guards, machine.site if scope.in_wrapper else None))
    return function


def bind_target(machine: Machine, target: ast.expr, value: Value, scope: Scope) -> None:
    match target:
        case ast.Name(id=name):
            machine.assign(name, value, scope)
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            for index, inner in enumerate(targets):
                starred = any(isinstance(t, ast.Starred) for t in targets[: index + 1])
                item = unknown(value) if starred else operations.subscript(machine, value, index)
                bind_target(machine, inner.value if isinstance(inner, ast.Starred) else inner, item, scope)
        case ast.Attribute(value=owner, attr=name):
            operations.set_attribute(machine, evaluate(machine, owner, scope), name, value)
        case ast.Subscript(value=container, slice=index):
            operations.set_item(
                machine, evaluate(machine, container, scope), evaluate(machine, index, scope), value
            )


def _call(machine: Machine, node: ast.Call, scope: Scope) -> Value:
    function = evaluate(machine, node.func, scope)
    arguments = Arguments(_elements(machine, node.args, scope), scope=scope)
    for index, value in enumerate(arguments.args):
        if isinstance(value, Rest):
            arguments.args, arguments.rest = arguments.args[:index], unknown(value)
            break
    for keyword in node.keywords:
        value = evaluate(machine, keyword.value, scope)
        for key, item in [(keyword.arg, value)] if keyword.arg else operations.entries(machine, value):
            if isinstance(key, str):
                arguments.kwargs[key] = item
            else:
                arguments.rest = unknown(key, arguments.rest)
    machine.at(node, scope)
    return machine.call(function, arguments)


def _elements(machine: Machine, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += operations.items(machine, evaluate(machine, node.value, scope))
        else:
            values.append(evaluate(machine, node, scope))
    return values


def _dict(machine: Machine, node: ast.Dict, scope: Scope) -> dict[Value, Value]:
    result: dict[Value, Value] = {}
    for key, value_node in zip(node.keys, node.values, strict=True):
        if key is None:
            result.update(operations.entries(machine, evaluate(machine, value_node, scope)))
        else:
            result[operations.as_key(machine, evaluate(machine, key, scope))] = evaluate(
                machine, value_node, scope
            )
    return result


def _short_circuit(machine: Machine, is_or: bool, operands: list[ast.expr], scope: Scope) -> Value:
    first, *others = operands
    if not others:
        return evaluate(machine, first, scope)
    value = machine.evaluate(first, scope)
    formula = truth.truth(machine, truth.operand(machine, value, first, scope), first, scope)
    if isinstance(formula, bool):
        return value if formula == is_or else _short_circuit(machine, is_or, others, scope)
    holds = truth.guard("if", first, formula, scope)
    stops, goes_on = (holds, else_of((holds,))) if is_or else (else_of((holds,)), holds)
    with machine.under(goes_on):
        rest = _short_circuit(machine, is_or, others, scope)
    if not is_or and not isinstance(value, Either):
        value = False
    elif isinstance(value, Unknown):
        value = Unknown(value.from_parameter, True)
    return either([((goes_on,), rest), ((stops,), value)])


def _conditional(machine: Machine, node: ast.IfExp, scope: Scope) -> Value:
    formula = truth.test(machine, node.test, scope)
    if isinstance(formula, bool):
        return evaluate(machine, node.body if formula else node.orelse, scope)
    holds, options = truth.guard("if", node.test, formula, scope), []
    for guard, arm in ((holds, node.body), (else_of((holds,)), node.orelse)):
        with machine.under(guard):
            options.append(((guard,), evaluate(machine, arm, scope)))
    return machine.narrow(either(options[::-1]))


def _comprehension(
    machine: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, outer: Scope
) -> Value:
    scope = Scope(outer.outline, outer, machine.guards, outer.position, in_wrapper=outer.in_wrapper)
    element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
    results: list[Value] = []

    def generate(generators: list[ast.comprehension]) -> None:
        if not generators:
            value = evaluate(machine, element, scope)
            results.append(value if machine.guards == scope.guards else machine.only_here(value))
            return
        generator, *others = generators

        def visit(item: Value) -> None:
            count = len(results)
            bind_target(machine, generator.target, unknown(item) if isinstance(item, Rest) else item, scope)
            tests = [(t, truth.test(machine, t, scope)) for t in generator.ifs]
            if all(formula is not False for _, formula in tests):
                with machine.under(*(truth.guard("if", t, f, scope) for t, f in tests if f is not True)):
                    generate(others)
            if isinstance(item, Rest):
                results[count:] = [Rest(from_parameter(item))]

        for item in operations.items(machine, evaluate(machine, generator.iter, scope)):
            machine.each(item, visit)

    generate(node.generators)
    return dict(operations.entries(machine, results)) if isinstance(node, ast.DictComp) else results
