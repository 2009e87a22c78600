"""What `inspect` and `typing` say of a function and its annotations. Wrappers build schemas from that."""

import ast

from opreg.index.python.imports import ImportedName
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.signatures import defaults_of, postpones_annotations
from opreg.readers.python.core.types import NONE_TYPE, canonical_type
from opreg.readers.python.core.values import (
    Closure,
    Deferred,
    Generic,
    KnownObject,
    Scope,
    SignatureOf,
    Value,
    unknown,
)
from opreg.readers.python.pytorch import kernels

EMPTY = ImportedName("inspect.Parameter.empty")
_ORIGINS = {"Union": "typing.Union", "Sequence": "collections.abc.Sequence"}


def signature_attribute(interpreter: Interpreter, signature: SignatureOf, name: str) -> Value:
    function = _original(interpreter, signature.function)
    if name == "empty":
        return EMPTY
    if not isinstance(function, Closure) or function.signature_set:
        return unknown(function)
    if name == "return_annotation":
        return _annotation(interpreter, function, getattr(function.node, "returns", None))
    return dict(_parameters(interpreter, function)) if name == "parameters" else unknown()


def type_hints(interpreter: Interpreter, function: Value) -> Value:
    function = _original(interpreter, function)
    if not isinstance(function, Closure) or function.signature_set:
        return unknown(function)
    nodes = {
        each.arg: each.annotation
        for each in ast.iter_child_nodes(function.node.args)
        if isinstance(each, ast.arg)
    }
    nodes["return"] = getattr(function.node, "returns", None)
    return {name: _evaluated(interpreter, function, node) for name, node in nodes.items() if node}


def origin_of(interpreter: Interpreter, annotation: Value, *_: Value) -> Value:
    match canonical_type(interpreter, annotation):
        case Generic(origin=origin):
            return ImportedName(_ORIGINS.get(origin.removeprefix("abc."), f"builtins.{origin}"))
        case ImportedName():
            return None
    return None if isinstance(annotation, str) else unknown(annotation)


def arguments_of(interpreter: Interpreter, annotation: Value, *_: Value) -> Value:
    match canonical_type(interpreter, annotation):
        case Generic(args=arguments):
            return arguments
        case ImportedName():
            return ()
    return () if isinstance(annotation, str) else unknown(annotation)


def type_of(interpreter: Interpreter, value: Value, *_: Value) -> Value:
    if isinstance(value, str):
        return ImportedName("builtins.str")
    if isinstance(value, int | float):
        return ImportedName(f"builtins.{type(value).__name__}")
    return NONE_TYPE if value is None else unknown(value)


def _original(interpreter: Interpreter, function: Value) -> Value:
    return kernels.unwrapped(interpreter, kernels.resolved_function(interpreter, function))


def _parameters(interpreter: Interpreter, function: Closure) -> list[tuple[Value, Value]]:
    signature = function.node.args
    defaults = defaults_of(signature)
    kinds = {
        "POSITIONAL_ONLY": signature.posonlyargs,
        "POSITIONAL_OR_KEYWORD": signature.args,
        "VAR_POSITIONAL": [signature.vararg] if signature.vararg else [],
        "KEYWORD_ONLY": signature.kwonlyargs,
        "VAR_KEYWORD": [signature.kwarg] if signature.kwarg else [],
    }
    constants: dict[str, Value] = {kind: ImportedName(f"inspect.Parameter.{kind}") for kind in kinds}

    def parameter(node: ast.arg, kind: str) -> KnownObject:
        default = _evaluated(interpreter, function, defaults[node]) if node in defaults else EMPTY
        annotation = _annotation(interpreter, function, node.annotation)
        fields = {"name": node.arg, "kind": constants[kind], "default": default, "annotation": annotation}
        return KnownObject({**constants, **fields, "empty": EMPTY})

    interpreter.step(sum(map(len, kinds.values())))
    return [(node.arg, parameter(node, kind)) for kind, nodes in kinds.items() for node in nodes]


def _annotation(interpreter: Interpreter, function: Closure, node: ast.expr | None) -> Value:
    if node is None:
        return EMPTY
    is_postponed = postpones_annotations(function.scope.module, interpreter.provider)
    return ast.unparse(node) if is_postponed else _evaluated(interpreter, function, node)


def _evaluated(interpreter: Interpreter, function: Closure, node: ast.expr) -> Value:
    scope = Scope(function.scope.module, function.scope)
    return Deferred(lambda: interpreter.evaluate_elsewhere(node, scope))
