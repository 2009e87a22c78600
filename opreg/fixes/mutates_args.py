"""Adds names to `mutates_args`, in a call of PyTorch or of a wrapper that has such a parameter."""

import ast
from collections.abc import Callable

from opreg.diagnostics import TextEdit
from opreg.fixes import python_lists
from opreg.fixes.texts import NoEditError, Text
from opreg.index.python.module import nodes_on
from opreg.index.python.nodes import dotted_name
from opreg.model.repairs import ExtendMutatesArgs

_NAME = "mutates_args"
_EMPTY = {ast.Tuple: "({})", ast.Dict: "{{{}}}"}


def extend(step: ExtendMutatesArgs, texts: Callable[[str], Text]) -> list[TextEdit]:
    text = texts(step.location.path)
    nodes = nodes_on([step.location.line], text.module.statements)
    call = next(
        (e for e in nodes if isinstance(e, ast.Call) and text.module.location(e) == step.location), None
    )
    if call is None or (step.is_inferred and any(each.arg == "schema" for each in call.keywords)):
        raise NoEditError
    parameters = _wrappers_parameters(step, call, texts)
    value = _value_in(call, parameters)
    if _names_in(value) != set(step.marked) or (value is None and _NAME not in parameters):
        raise NoEditError
    source = text.at(step.location)
    quote = "'" if "'" in source and '"' not in source else '"'
    edit = _edit(text, call, value, [f"{quote}{each}{quote}" for each in step.added])
    match python_lists.parsed(f"({text.at(step.location, [edit])})"):
        case ast.Expr(ast.Call() as new) if _names_in(_value_in(new, parameters)) == {
            *step.marked,
            *step.added,
        }:
            return [edit]
    raise NoEditError


def _edit(text: Text, call: ast.Call, value: ast.expr | None, items: list[str]) -> TextEdit:
    joined = ", ".join(items)
    match value:
        case None:
            given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
            if not given:
                raise NoEditError
            return python_lists.after(text, given[-1], given[-1], [f"{_NAME}=[{joined}]"])
        case ast.List([*_, last]) | ast.Tuple([*_, last]) | ast.Set([*_, last]):
            return python_lists.after(text, last, last, items)
    where = text.module.location(value)
    if "#" in text.at(where):
        raise NoEditError
    joined += "," * (isinstance(value, ast.Tuple) and len(items) == 1)
    return TextEdit(where, _EMPTY.get(type(value), "[{}]").format(joined))


def _wrappers_parameters(step: ExtendMutatesArgs, call: ast.Call, texts: Callable[[str], Text]) -> list[str]:
    """Of the function that is called, if the def stands in it. `*` stands before the keyword-only ones."""
    called = (dotted_name(call.func) or [""])[-1]
    module = texts(step.wrapper.path).module if step.wrapper else None
    for node in nodes_on([step.wrapper.line], module.statements) if step.wrapper and module else ():
        if isinstance(node, ast.FunctionDef) and node.name == called:
            positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
            names = [*positional, "*", *(each.arg for each in node.args.kwonlyargs)]
            return names[1:] if names[0] in ("self", "cls") else names
    return []


def _value_in(call: ast.Call, parameters: list[str]) -> ast.expr | None:
    """Also in a call of `infer_schema` among the arguments."""
    given = [each.value for each in ast.walk(call) if isinstance(each, ast.keyword) and each.arg == _NAME]
    if len(given) == 1:
        return given[0]
    if given or any(isinstance(e, ast.Starred) for e in call.args) or not all(e.arg for e in call.keywords):
        raise NoEditError
    positional = parameters[: parameters.index("*")] if parameters else []
    return dict(zip(positional, call.args, strict=False)).get(_NAME)


def _names_in(value: ast.expr | None) -> set[object]:
    """A variable may serve other operators too, so only a literal is edited."""
    match value:
        case None | ast.Constant(None) | ast.Dict([]) | ast.Call(ast.Name("list" | "set" | "tuple"), [], []):
            return set()
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return {each.value if isinstance(each, ast.Constant) else None for each in items}
    raise NoEditError
