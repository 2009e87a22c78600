"""Adds parameters to a Python function."""

import ast
from collections.abc import Sequence

from opreg.diagnostics import TextEdit
from opreg.fixes import python_lists
from opreg.fixes.texts import NoEditError, Text
from opreg.index.python.module import nodes_on
from opreg.model.repairs import AddParameters, FakeParameter

_Function = ast.FunctionDef | ast.Lambda
_BUILT_IN = {"int": "int", "SymInt": "int", "float": "float", "bool": "bool", "str": "str"}


def add(step: AddParameters, text: Text) -> list[TextEdit]:
    function = _function_at(step, text)
    signature, by_name = function.args, {each.name: each for each in step.parameters}
    positional = [*signature.posonlyargs, *signature.args]
    new = [each for each in step.parameters if each.is_new]
    # A new parameter would hide a variable of that name from the body.
    taken = {each.id for each in ast.walk(function) if isinstance(each, ast.Name)}
    if not positional or not taken.isdisjoint(each.name for each in new):
        raise NoEditError
    annotations = _annotations(text, [*positional, *signature.kwonlyargs], by_name)
    nodes = {each.arg: each for each in positional}
    edits, waiting = [], list[str]()
    for each in step.parameters:
        if each.is_new and not each.is_keyword_only:
            waiting.append(_spelled(each, annotations))
        elif each.name in nodes and waiting:
            edits.append(python_lists.before(text, nodes[each.name], waiting))
            waiting = []
    keywords = [_spelled(each, annotations) for each in new if each.is_keyword_only]
    if keywords and signature.kwonlyargs:
        edits.append(python_lists.before(text, signature.kwonlyargs[0], keywords))
    elif keywords:
        waiting += ["*", *keywords]
    if waiting:
        last = signature.defaults[-1] if signature.defaults else positional[-1]
        edits.append(python_lists.after(text, positional[-1], last, waiting))
    code = text.at(step.location, edits)
    python_lists.parsed(f"({code})" if isinstance(function, ast.Lambda) else code)
    return edits


def is_called_directly(step: AddParameters, text: Text) -> bool:
    """Such a call would have to change too."""
    name = getattr(_function_at(step, text), "name", None)
    calls = (
        each for each in text.module.nodes_with([f"{name}("] if name else []) if isinstance(each, ast.Call)
    )
    return any(name in (getattr(each.func, "id", None), getattr(each.func, "attr", None)) for each in calls)


def _function_at(step: AddParameters, text: Text) -> _Function:
    for node in nodes_on([step.location.line], text.module.statements):
        if isinstance(node, _Function) and text.module.location(node) == step.location:
            return node
    raise NoEditError


def _annotations(text: Text, nodes: Sequence[ast.arg], known: dict[str, FakeParameter]) -> dict[str, str]:
    """By schema type. Only what needs no import: Python's own types, and the function's own spellings."""
    own = {
        known[each.arg].type: text.at(text.module.location(each.annotation))
        for each in nodes
        if each.annotation and each.arg in known
    }
    plain = _BUILT_IN | {type: each for type, each in own.items() if each.replace(".", "").isidentifier()}
    optional = {f"{type}?": f"{each} | None" for type, each in plain.items()}
    lists = {f"{type}[]": f"list[{each}]" for type, each in plain.items()}
    return {**optional, **lists, **plain, **own} if own else {}


def _spelled(parameter: FakeParameter, annotations: dict[str, str]) -> str:
    annotation = annotations.get(parameter.type)
    head = f"{parameter.name}: {annotation}" if annotation else parameter.name
    return f"{head}{' = ' if annotation else '='}{parameter.default}" if parameter.default else head
