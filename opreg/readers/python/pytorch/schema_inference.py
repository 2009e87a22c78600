"""Infers a schema from a function's annotations, as `torch.library.infer_schema` does."""

import ast
import re

from opreg.diagnostics import OpregError, Related, listed
from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import function_name
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items, joined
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
from opreg.readers.python.pytorch import kernels
from opreg.readers.python.pytorch.annotations import UNSUPPORTED, Annotations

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


class _RefusedError(OpregError):
    """PyTorch would raise."""


class _UnresolvedError(OpregError):
    """opreg cannot tell what PyTorch would do."""


def infer_schema(
    interpreter: Interpreter,
    function: Value,
    mutated: Value,
    tags: list[str | None],
    operator: str | None = None,
) -> Value:
    """The schema without a name. What PyTorch would refuse is reported, and the result is then unknown."""

    def infer(function: Value, mutated: Value) -> Value:
        original = kernels.unwrapped(interpreter, function)
        try:
            return _Inference(interpreter, original, mutated, tags).schema()
        except _RefusedError as error:
            if isinstance(original, Closure) and not any(
                isinstance(each, Closure) and each.signature_unknown for each in (function, original)
            ):
                related = Related(original.scope.module.location(original.node), "the function")
                message = f"PyTorch cannot infer a schema for {function_name(original.node)}: {error.message}"
                help = error.help or "change the function, or write the schema out"
                interpreter.refuse(
                    "uninferable-schema", message, help, operator and str(operator), (related,)
                )
            return Unknown(prefix="(", reason=f"the schema cannot be inferred: {error.message}")
        except _UnresolvedError as error:
            needs_caller = from_parameter(original) or from_parameter(mutated)
            return Unknown(needs_caller, prefix="(", reason=f"the schema cannot be inferred: {error.message}")

    return interpreter.each_forced([kernels.resolved_function(interpreter, function), mutated], infer)


class _Inference:
    def __init__(
        self, interpreter: Interpreter, function: Value, mutated: Value, tags: list[str | None]
    ) -> None:
        self._skipped = 0
        if isinstance(function, Partial) and len(function.args) == 1 and not function.kwargs:
            function, self._skipped = interpreter.force(function.function), 1
        if not isinstance(function, Closure) or function.signature_set:
            raise _UnresolvedError("the function's signature is only known at run time")
        self._interpreter = interpreter
        self._function = function
        self._tags = tags
        # String annotations are evaluated late, in the module as it is then.
        self._annotations = Annotations(interpreter, Scope(function.scope.module, function.scope))
        self._all_mutated = mutated == "unknown"
        if isinstance(mutated, str) and not self._all_mutated:
            raise _RefusedError("mutates_args is a string", help=f'write mutates_args=("{mutated}",)')
        names = [] if self._all_mutated else [interpreter.force(name) for name in items(interpreter, mutated)]
        self._mutated = [name for name in names if isinstance(name, str)]
        if len(self._mutated) < len(names):
            raise _UnresolvedError("mutates_args is only known at run time")
        self._written: list[str] = []

    def schema(self) -> Value:
        signature = self._function.node.args
        if signature.posonlyargs[self._skipped :] or signature.vararg or signature.kwarg:
            raise _RefusedError("it has positional-only parameters, *args or **kwargs")
        positional = signature.posonlyargs + signature.args
        defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
        pairs = list(zip(positional + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True))
        pairs = pairs[self._skipped :]
        parameters = [self._parameter(index, *pair) for index, pair in enumerate(pairs)]
        if missing := sorted(set(self._mutated) - {parameter.arg for parameter, _ in pairs}):
            raise _RefusedError(f"mutates_args names {listed(missing)}, which it has no parameter for")
        if signature.kwonlyargs:
            parameters.insert(len(pairs) - len(signature.kwonlyargs), "*")
        separated = [part for parameter in parameters for part in (", ", parameter)][1:]
        return joined(self._interpreter, ["(", *separated, f") -> {self._returns()}"])

    def _parameter(self, index: int, parameter: ast.arg, default: ast.expr | None) -> str:
        name = parameter.arg
        if parameter.annotation is None:
            raise _RefusedError(f"parameter {name} has no annotation")
        text = self._checked(
            self._annotations.parameter(parameter.annotation), parameter.annotation, f"parameter {name}"
        )
        is_tensor = text.startswith("Tensor")
        if name in self._mutated and not is_tensor:
            raise _RefusedError(f"mutates_args names {name}, which is no tensor")
        if name in self._mutated or (self._all_mutated and is_tensor):
            self._written.append(f"Tensor(a{index}!)")
            text = self._written[-1] + text.removeprefix("Tensor")
        written = f"{text} {name}" if default is None else f"{text} {name}={self._default(name, default)}"
        return spelled_as(written, [Spelling(len(text) + 1, self._function.scope.module, parameter)])

    def _checked(self, text: str | None, annotation: ast.expr, what: str) -> str:
        if text is None:
            raise _UnresolvedError(f"the annotation `{ast.unparse(annotation)}` of {what} is not understood")
        if text == UNSUPPORTED:
            raise _RefusedError(
                f"it does not take the type `{ast.unparse(annotation)}` for {what}", help=_TYPES_HELP
            )
        return text

    def _default(self, name: str, node: ast.expr) -> str:
        interpreter, scope = self._interpreter, self._function.scope
        match node:
            case ast.Call(func=function, args=[ast.Constant(value=str(device))], keywords=[]):
                if getattr(interpreter.evaluate_elsewhere(function, scope), "dotted", None) == "torch.device":
                    return f'"{device}"'
        match value := interpreter.force(interpreter.evaluate_elsewhere(node, scope)):
            case None | int() | float():
                return str(value)
            case str():
                return f'"{value}"'
            case ImportedName(dotted=dotted) as value if dotted in _DTYPE_ALIASES or _DTYPE.fullmatch(dotted):
                return _DTYPE_ALIASES.get(dotted, value.last)
            case tuple() | list() | dict() | bytes():
                raise _RefusedError(
                    f"the default of {name} is not None, a number, a string, a dtype or a device"
                )
        raise _UnresolvedError(f"the default of {name} is only known at run time")

    def _returns(self) -> str:
        annotation = getattr(self._function.node, "returns", None)
        if annotation is None:
            raise _RefusedError(
                "it has no return annotation", help="annotate it, with `-> None` if it returns nothing"
            )
        text = self._checked(self._annotations.returns(annotation), annotation, "the result")
        if self._written and ("inplace" in self._tags or "out" in self._tags):
            return self._written[0] if len(self._written) == 1 else f"({', '.join(self._written)})"
        return text
