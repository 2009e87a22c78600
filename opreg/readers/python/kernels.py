"""What can be said of the function behind a kernel."""

import ast
from typing import Literal

from msgspec.structs import replace

from opreg.dispatcher.kernels import FALLTHROUGH, Kernel
from opreg.model.declarations import Function, Parameter
from opreg.readers.python.effects import effects
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.values import Closure, Either, Partial, Value

Calling = Literal["plain", "keyset", "indirect"]
"""What a function is called with: the schema's arguments, the key set and then those, or something else."""

_MAX_WRAPPINGS = 16


def settled(machine: Machine, function: Value) -> Value:
    """A function, worked out. Options that are one function, wrapped or not, count as one."""
    function = machine.force(machine.narrow(function))
    if not isinstance(function, Either):
        return function
    options = [unwrapped(machine, settled(machine, option)) for _, option in machine.alternatives(function)]
    if options and all(isinstance(option, Closure) and option.node is options[0].node for option in options):
        return replace(options[0], disguised=True)
    return function


def unwrapped(machine: Machine, function: Value) -> Value:
    """The function whose signature `inspect` reports."""
    for _ in range(_MAX_WRAPPINGS):
        if not isinstance(function, Closure) or function.wraps is None or function.signature_set:
            break
        function = settled(machine, function.wraps)
    return function


def describe(
    machine: Machine, function: Value, calling: Calling, *, fake: bool = False
) -> tuple[Kernel, Function | None]:
    if isinstance(function, Name) and function.dotted == "torch.library.fallthrough_kernel":
        return FALLTHROUGH, None
    skipped, fixed = int(calling == "keyset"), set[str]()
    while isinstance(function, Partial):
        skipped += len(function.args)
        fixed.update(function.kwargs)
        function = settled(machine, function.function)
    original = unwrapped(machine, function)
    name = original.last if isinstance(original, Name) else None
    if not isinstance(original, Closure):
        return Kernel(name=name, convention="boxed", fake=fake), None
    node, outline = original.node, original.scope.outline
    kernel = Kernel(name=getattr(node, "name", "<lambda>"), convention="boxed", fake=fake)
    if calling == "indirect":
        return kernel, Function(location=outline.location(node))
    certain = function is original and not original.disguised
    parameters = _parameters(node.args, skipped, fixed)
    if (node, skipped) not in machine.effects:
        machine.effects[node, skipped] = effects(node, [p.name for p in parameters or ()], outline)
    seen = machine.effects[node, skipped]
    if not certain:
        parameters, seen = None, tuple(replace(effect, certain=False) for effect in seen)
    return kernel, Function(location=outline.location(node), parameters=parameters, effects=seen)


def _parameters(signature: ast.arguments, skipped: int, fixed: set[str]) -> tuple[Parameter, ...] | None:
    """Those left for the schema's arguments, after `skipped` positional ones and the `fixed` keywords."""
    positional = signature.posonlyargs + signature.args
    if (skipped > len(positional) and not signature.vararg) or fixed & {p.arg for p in positional[:skipped]}:
        return None
    defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
    parameters = []
    for index in range(skipped, len(positional)):
        if positional[index].arg in fixed:
            # A keyword in a `partial` ends the parameters that can be passed by position.
            rest = {p.arg for p in positional[index : len(positional) - len(signature.defaults)]}
            if not rest <= fixed or signature.vararg:
                return None
            break
        only = index < len(signature.posonlyargs)
        parameters.append(
            _parameter(positional[index], "positional-only" if only else "positional", defaults[index])
        )
    if signature.vararg:
        parameters.append(Parameter(name=signature.vararg.arg, kind="*args"))
    for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        if parameter.arg in fixed:
            default = ast.Name("...")
        parameters.append(_parameter(parameter, "keyword-only", default))
    if signature.kwarg:
        parameters.append(Parameter(name=signature.kwarg.arg, kind="**kwargs"))
    return tuple(parameters)


def _parameter(
    node: ast.arg, kind: Literal["positional-only", "positional", "keyword-only"], default: ast.expr | None
) -> Parameter:
    return Parameter(name=node.arg, kind=kind, default=ast.unparse(default) if default else None)
