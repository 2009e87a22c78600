"""Infers a schema from a function's annotations, as `torch.library.infer_schema` does."""

import ast
import re
from collections.abc import Callable
from typing import NoReturn

from msgspec.structs import replace

from opreg.diagnostics import OpregError, listed
from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import function_name
from opreg.model.needs import FactNeed, FactTable, ProbeResult
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
from opreg.readers.python.core.signatures import defaults_of
from opreg.readers.python.core.values import (
    Closure,
    Partial,
    Scope,
    Spelling,
    Unknown,
    Value,
    from_parameter,
    spelled_as,
)
from opreg.readers.python.pytorch import kernels, needs
from opreg.readers.python.pytorch.annotations import UNSUPPORTED, Annotation

_DTYPE = re.compile(r"torch\.(bool|(?:b?float|u?int|complex|qu?int|bits)\d\w*)")
_DTYPE_ALIASES = {
    "torch.short": "int16",
    "torch.int": "int32",
    "torch.long": "int64",
    "torch.half": "float16",
    "torch.float": "float32",
    "torch.double": "float64",
    "torch.chalf": "complex32",
    "torch.cfloat": "complex64",
    "torch.cdouble": "complex128",
}
_TYPES_HELP = (
    "it takes Tensor, int, float, bool, str, Number, dtype and device, Optional of these, and some lists; "
    "for anything else, write the schema out"
)
_OLDER_SPELLING = (
    "older releases take only `List` and `Sequence` from `typing`; and not every list has a schema type"
)
_STRING_HELP = "annotate it without quotes, and without `from __future__ import annotations`"


class _RefusedError(OpregError):
    """Every release would raise."""


class _UnresolvedError(OpregError):
    """opreg cannot tell what PyTorch would do."""


def infer_schema(
    interpreter: Interpreter,
    function: Value,
    mutated: Value,
    tags: list[str | None],
    operator: str | None = None,
    then: Callable[[Value], Value] | None = None,
    only_if: ProbeResult | None = None,
) -> Value:
    """The schema without a name, or what `then` registers with it. It is unknown if no release gives one."""

    def infer(function: Value, mutated: Value) -> Value:
        original = kernels.unwrapped(interpreter, function)
        wanted: dict[tuple[str, str], FactNeed] = {}
        try:
            schema = _Inference(interpreter, original, mutated, tags, wanted).schema()
        except (_RefusedError, _UnresolvedError) as error:
            needs_caller = from_parameter(original) or from_parameter(mutated)
            schema = Unknown(
                needs_caller and isinstance(error, _UnresolvedError),
                prefix="(",
                reason=f"the schema cannot be inferred: {error.message}",
            )
        if any(isinstance(each, Closure) and each.signature_unknown for each in (function, original)):
            wanted.clear()
        found = [replace(each, only_if=only_if) for each in wanted.values()]
        if then and (isinstance(schema, str) or only_if):
            return needs.needing(interpreter, found, lambda: then(schema))
        needs.record(interpreter, found, operator)
        return then(schema) if then else schema

    return interpreter.each_forced([kernels.resolved_function(interpreter, function), mutated], infer)


class _Inference:
    def __init__(
        self,
        interpreter: Interpreter,
        function: Value,
        mutated: Value,
        tags: list[str | None],
        wanted: dict[tuple[str, str], FactNeed],
    ) -> None:
        """`wanted` gets what the release must have, by table and row."""
        self._skipped = 0
        self._fixed: dict[str, Value] = {}
        if isinstance(function, Partial) and len(function.args) == 1 and not function.kwargs:
            function, self._skipped = interpreter.force(function.function), 1
        elif isinstance(function, Partial) and (function.kwargs or not function.args):
            # With arguments by position alone, it may be a bound method.
            message = "this PyTorch cannot infer a schema for a `functools.partial`"
            help = "wrap it in an annotated function, or write the schema out"
            row = "partial-function"
            wanted["programs", row] = needs.fact(
                interpreter, "programs", row, "uninferable-schema", message, help, raises="AttributeError"
            )
            if not function.args:
                self._fixed = dict(function.kwargs)
                function = interpreter.force(function.function)
        if not isinstance(function, Closure) or function.signature_set:
            raise _UnresolvedError("the function's signature is only known at run time")
        self._interpreter = interpreter
        self._function = function
        self._tags = tags
        self._wanted = wanted
        # String annotations are evaluated late, in the module as it is then.
        self._scope = Scope(function.scope.module, function.scope)
        self._all_mutated = mutated == "unknown"
        self._mutated = self._mutated_names(mutated)
        self._written: list[str] = []

    def _mutated_names(self, mutated: Value) -> list[str]:
        if mutated is None:
            self._refuse("mutates_args is None", "write mutates_args=()")
        if self._all_mutated:
            self._need("programs", "mutates-unknown", 'mutates_args is "unknown"', "name the parameters")
            return []
        if isinstance(mutated, str):
            # A release that takes a string takes each of its letters for a name.
            fault = "mutates_args is a string", f'write mutates_args=("{mutated}",)'
            if len(mutated) > 1:
                self._refuse(*fault)
            self._need("programs", "mutates-string", *fault)
            return list(mutated)
        names = [self._interpreter.force(name) for name in items(self._interpreter, mutated)]
        if not all(isinstance(name, str) for name in names):
            raise _UnresolvedError("mutates_args is only known at run time")
        return list(map(str, names))

    def _need(
        self,
        table: FactTable,
        row: str,
        fault: str,
        help: str,
        node: ast.expr | ast.arg | None = None,
        argument: str | None = None,
    ) -> None:
        if (table, row) in self._wanted:
            return
        function, module = self._function.node, self._function.scope.module
        message = f"PyTorch cannot infer a schema for {function_name(function)}: {fault}"
        need = needs.fact(
            self._interpreter, table, row, "uninferable-schema", message, help, raises="ValueError"
        )
        location = (
            module.location(node) if node and module is self._interpreter.user_statement.module else None
        )
        self._wanted[table, row] = replace(
            need, location=location, argument=argument, function=module.location(function)
        )

    def _refuse(
        self,
        fault: str,
        help: str = "change the function, or write the schema out",
        node: ast.expr | ast.arg | None = None,
        argument: str | None = None,
    ) -> NoReturn:
        self._need("nothing", "", fault, help, node, argument)
        raise _RefusedError(fault)

    def schema(self) -> Value:
        signature = self._function.node.args
        if signature.posonlyargs[self._skipped :] or signature.vararg or signature.kwarg:
            self._refuse("it has positional-only parameters, *args or **kwargs")
        named, defaults = (
            signature.posonlyargs + signature.args + signature.kwonlyargs,
            defaults_of(signature),
        )
        pairs = [(parameter, defaults.get(parameter)) for parameter in named[self._skipped :]]
        parameters = [self._parameter(index, *pair) for index, pair in enumerate(pairs)]
        if missing := sorted(set(self._mutated) - {parameter.arg for parameter, _ in pairs}):
            self._refuse(f"mutates_args names {listed(missing)}, which it has no parameter for")
        if not self._fixed.keys() <= {parameter.arg for parameter, _ in pairs}:
            raise _UnresolvedError("the keywords of its `partial` are not known to be its parameters")
        # A keyword in a `partial` ends the parameters that can be passed by position.
        for index, (parameter, _) in enumerate(pairs):
            if parameter in signature.kwonlyargs or parameter.arg in self._fixed:
                parameters.insert(index, "*")
                break
        separated = [part for parameter in parameters for part in (", ", parameter)][1:]
        return joined(self._interpreter, ["(", *separated, f") -> {self._returns()}"])

    def _parameter(self, index: int, parameter: ast.arg, default: ast.expr | None) -> str:
        name = parameter.arg
        if parameter.annotation is None:
            self._refuse(f"parameter {name} has no annotation", "annotate it", parameter, name)
        text = self._type(parameter.annotation, name)
        is_tensor = text.startswith("Tensor")
        if name in self._mutated and not is_tensor:
            self._refuse(f"mutates_args names {name}, which is no tensor", node=parameter, argument=name)
        if name in self._mutated or (self._all_mutated and is_tensor):
            self._written.append(f"Tensor(a{index}!)")
            text = self._written[-1] + text.removeprefix("Tensor")
        written = f"{text} {name}"
        if default or name in self._fixed:
            written += f"={self._default(name, default)}"
        module = self._function.scope.module
        return spelled_as(written, [Spelling(len(text) + 1, module, parameter, marks_all=self._all_mutated)])

    def _type(self, node: ast.expr, name: str | None) -> str:
        """Of the parameter with this name, or of the result."""
        annotation = Annotation(self._interpreter, node, self._scope)
        found = annotation.as_parameter() if name else annotation.as_result()
        what = f"parameter {name}" if name else "the result"
        if found is None:
            raise _UnresolvedError(f"the annotation `{ast.unparse(node)}` of {what} is not understood")
        if found == UNSUPPORTED or any(row not in self._wanted for row in annotation.rows):
            fault = f"it does not take the type `{ast.unparse(node)}` for {what}"
            if found == UNSUPPORTED:
                self._refuse(fault, _TYPES_HELP, node, name)
            for table, row in annotation.rows:
                help = _OLDER_SPELLING if "list[" in row or "abc." in row else _TYPES_HELP
                self._need(table, row, fault, help, node, name)
        for table, row in annotation.string_rows:
            self._need(
                table,
                row,
                f"it cannot resolve the annotation of {what}, which is a string",
                _STRING_HELP,
                node,
                name,
            )
        return found.text

    def _default(self, name: str, node: ast.expr | None) -> str:
        kind, text = self._printed_default(name, node)
        if kind:
            fault = f"it does not take a {kind} as the default of {name}"
            self._need("defaults", kind, fault, "make the default None, or write the schema out", node, name)
        return text

    def _printed_default(self, name: str, node: ast.expr | None) -> tuple[str | None, str]:
        """With its kind, unless every release takes that."""
        interpreter, scope = self._interpreter, self._function.scope
        node = None if name in self._fixed else node
        match node:
            case ast.Call(func=function, args=[ast.Constant(value=str(device))], keywords=[]):
                if getattr(interpreter.evaluate_elsewhere(function, scope), "dotted", None) == "torch.device":
                    return "device", f'"{device}"'
        given = interpreter.evaluate_elsewhere(node, scope) if node else self._fixed[name]
        match value := interpreter.force(given):
            case None | int() | float():
                return None, str(value)
            case str():
                return "str", f'"{value}"'
            case ImportedName(dotted=dotted) as value if dotted in _DTYPE_ALIASES or _DTYPE.fullmatch(dotted):
                return "dtype", _DTYPE_ALIASES.get(dotted, value.last)
            case tuple() | list() | dict() | bytes():
                fault = f"the default of {name} is not None, a number, a string, a dtype or a device"
                self._refuse(fault, node=node, argument=name)
        raise _UnresolvedError(f"the default of {name} is only known at run time")

    def _returns(self) -> str:
        annotation = getattr(self._function.node, "returns", None)
        if annotation is None:
            self._refuse("it has no return annotation", "annotate it, with `-> None` if it returns nothing")
        text = self._type(annotation, None)
        if {"inplace", "out"} <= set(self._tags):
            self._refuse("the tags `inplace` and `out` exclude each other", "keep one")
        tag = next((each for each in ("inplace", "out") if each in self._tags), None)
        if not (tag and self._written):
            return text
        if tag == "inplace" and self._all_mutated:
            self._refuse(
                'with the tag `inplace`, mutates_args cannot be "unknown"', "name the first parameter"
            )
        if text != _tuple_of(["Tensor"] * len(self._written)):
            self._refuse(
                f"with the tag `{tag}`, it must return a Tensor for each that it mutates", node=annotation
            )
        return _tuple_of(self._written)


def _tuple_of(types: list[str]) -> str:
    return types[0] if len(types) == 1 else f"({', '.join(types)})"
