"""Calls. A function that may register is entered at once; any other only when its result is needed."""

import ast
import re
from collections.abc import Iterator

from opreg.readers.python import configured, functional, standard_library
from opreg.readers.python.api_names import API, UNMODELLED
from opreg.readers.python.attributes import ancestors, member
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.namespaces import leave_open
from opreg.readers.python.operations import as_key
from opreg.readers.python.reach import MAX_IMPORT_HOPS
from opreg.readers.python.unresolved import call_private, call_unknown
from opreg.readers.python.values import (
    Arguments,
    Class,
    Closure,
    Deferred,
    Either,
    Instance,
    Library,
    Native,
    Partial,
    Rest,
    Scope,
    Unknown,
    Value,
    from_parameter,
    unknown,
)

MAX_CALL_DEPTH = 16
_OWN_MEMBER = re.compile(r"(?:self|cls|super\(\))\.(\w+)")
_YIELD = re.compile(r"\byield\b")


def call(machine: Machine, function: Value, arguments: Arguments) -> Value:
    machine.step()
    match function:
        case Native(run=run):
            return run(arguments)
        case Name():
            return _call_name(machine, function, arguments)
        case Closure():
            return _call_closure(machine, function, arguments)
        case Either():
            return machine.each(function, lambda option: call(machine, option, arguments))
        case Partial(function=inner, args=args, kwargs=kwargs):
            merged = Arguments([*args, *arguments.args], kwargs | arguments.kwargs, arguments.rest)
            return call(machine, inner, merged)
        case Class() if may_register(machine, function):
            return instantiate(machine, function, arguments)
        case Class():
            return _deferred(lambda: instantiate(machine, function, arguments), arguments)
        case Instance():
            return call(
                machine, member(machine, ancestors(machine, function.of), "__call__", function), arguments
            )
        case Deferred() if may_register(machine, function) or _wants_registration(machine, arguments):
            return call(machine, machine.force(function), arguments)
        case Deferred():
            return _deferred(lambda: call(machine, machine.force(function), arguments), arguments, function)
    return call_unknown(machine, function, arguments)


def may_register(machine: Machine, value: Value) -> bool:
    """Whether calling a value may register."""
    match value:
        case Native(registers=registers):
            return registers
        case Name():
            return machine.reach(machine.outline).through(value)
        case Closure():
            return any(_mentions_registration(machine, f) for f in _with_own_members(machine, value))
        case Class(node=node, scope=scope):
            return machine.reach(scope.outline).covers(*scope.outline.extent(node))
        case Instance(of=inner) | Partial(function=inner) | Deferred(decorates=inner):
            return may_register(machine, inner)
        case Either(options=options):
            return any(may_register(machine, option) for _, option in options)
    return False


def _mentions_registration(machine: Machine, function: Closure) -> bool:
    outline = function.scope.outline
    if function.node not in machine.registering:
        machine.registering[function.node] = machine.reach(outline).covers(*outline.extent(function.node))
    return machine.registering[function.node]


def _with_own_members(machine: Machine, function: Closure) -> Iterator[Closure]:
    """A function and, if it is a method of a class that may register, the methods that it leads to."""
    yield function
    owner = function.scope.of_class
    if not owner or not may_register(machine, owner):
        return
    classes = [c for c in ancestors(machine, owner) if isinstance(c, Class)]
    pending, seen = [function], {function}
    while pending:
        outline = (current := pending.pop()).scope.outline
        for name in dict.fromkeys(_OWN_MEMBER.findall(outline.code, *outline.extent(current.node))):
            machine.step()
            for method in (c.scope.variables.get(name) for c in classes):
                if isinstance(method, Closure) and method not in seen:
                    seen.add(method)
                    pending.append(method)
                    yield method


def _wants_registration(machine: Machine, arguments: Arguments) -> bool:
    """Whether the arguments let a function register that does not itself name a way to."""
    return "mutates_args" in arguments.kwargs or any(
        isinstance(value, Library)
        or (isinstance(value, Native) and value.registers)
        or (isinstance(value, Name) and value.dotted in API)
        for value in arguments.values
    )


def _deferred(compute: Value, arguments: Arguments, function: Value = None) -> Deferred:
    for value in arguments.values:
        if isinstance(value, list | dict) and not value:
            leave_open(value)
    return Deferred(compute, from_parameter([function, *arguments.values], depth=3))


def _call_name(machine: Machine, name: Name, arguments: Arguments) -> Value:
    if name.dotted in API:
        return functional.call(machine, API[name.dotted], arguments)
    if name.dotted in UNMODELLED:
        return call_private(machine, name, arguments)
    for qualified, wrapper in machine.project.wrappers.items():
        if name.is_called(qualified):
            return configured.call(machine, wrapper, arguments)
    if (result := standard_library.call_function(machine, name.dotted, arguments)) is not NotImplemented:
        return result

    def resolve_and_call() -> Value:
        resolved = machine.narrow(machine.resolve(name))
        if resolved is name or (isinstance(resolved, Name) and isinstance(machine.force(resolved), Unknown)):
            return call_unknown(machine, name, arguments)
        return call(machine, resolved, arguments)

    likely = not machine.stack or any(isinstance(value, Closure) for value in arguments.values)
    likely &= machine.hops == MAX_IMPORT_HOPS
    if _wants_registration(machine, arguments) or machine.reach(machine.outline).through(name, likely=likely):
        return resolve_and_call()
    return Deferred(resolve_and_call, from_parameter(arguments.values, depth=3))


def _call_closure(machine: Machine, function: Closure, arguments: Arguments) -> Value:
    if is_nested(function):
        takes_arguments = bool(arguments.values) or function.scope.in_wrapper
        return enter(machine, function, arguments, as_wrapper=takes_arguments)
    if _wants_registration(machine, arguments) and not may_register(machine, function):
        return enter(machine, function, arguments, as_wrapper=True)
    if may_register(machine, function):
        as_wrapper = machine.is_wrapper(function)
        if as_wrapper or function.scope.outline is machine.outline:
            return enter(machine, function, arguments, as_wrapper=as_wrapper)
    first = arguments.args[0] if arguments.args else None
    if machine.at_import and isinstance(first, Instance) and may_register(machine, first):
        # A method may change its object, which later registrations read.
        with machine.aside(keep_guards=True):
            return enter(machine, function, arguments, as_wrapper=True)
    return _deferred(lambda: enter(machine, function, arguments, as_wrapper=True), arguments)


def is_nested(function: Closure) -> bool:
    scope: Scope | None = function.scope
    while scope and not scope.function:
        scope = scope.parent
    return scope is not None or isinstance(function.node, ast.Lambda)


def instantiate(machine: Machine, owner: Class, arguments: Arguments) -> Instance:
    instance = Instance(owner, machine.guards, any(map(from_parameter, arguments.values)))
    initialiser = member(machine, ancestors(machine, owner), "__init__", instance)
    if isinstance(initialiser, Unknown):
        # A dataclass or a named tuple.
        fields = [ast.unparse(s.target) for s in owner.node.body if isinstance(s, ast.AnnAssign)]
        instance.attributes = dict(zip(fields, arguments.args, strict=False)) | arguments.kwargs
        initialiser = member(machine, [owner], "__post_init__", instance)
        arguments = Arguments([])
    result = call(machine, initialiser, arguments)
    if isinstance(result, Deferred):
        machine.force(result)
    return instance


def enter(machine: Machine, function: Closure, arguments: Arguments, *, as_wrapper: bool) -> Value:
    """Runs a function's body."""
    node, outline = function.node, function.scope.outline
    if len(machine.stack) >= MAX_CALL_DEPTH or sum(f.node is node for f in machine.stack) > 1:
        # Recursion over data that only a caller has, as in a tree walk, is no sign of a registration.
        if may_register(machine, function) and not from_parameter(arguments.values, depth=3):
            machine.not_read(f"calls are recursive, or nested over {MAX_CALL_DEPTH} deep")
        return unknown(*arguments.values)
    key = () if function.results is None else tuple(as_key(machine, value) for value in arguments.values)
    if function.results and key in function.results:
        return function.results[key]
    machine.entered.add(node)
    outer = function.scope
    while outer.of_class and outer.parent:
        outer = outer.parent
    scope = Scope(outline, outer, machine.guards, function=function, in_wrapper=as_wrapper)
    scope.variables = _bind(machine, function, arguments)
    site, place = machine.site, machine.place
    machine.stack.append(function)
    try:
        result = machine.execute(
            [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body, scope
        )
    finally:
        machine.stack.pop()
        machine.site, machine.place = site, place
    if result is None and _YIELD.search(outline.code, *outline.extent(node)):
        result = unknown(*arguments.values)
    if function.results is not None:
        function.results[key] = result
    return result


def _bind(machine: Machine, function: Closure, arguments: Arguments) -> dict[str, Value]:
    signature, rest = function.node.args, arguments.rest
    positional = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    names = positional + [parameter.arg for parameter in signature.kwonlyargs]
    defaults = dict(zip(positional[::-1], signature.defaults[::-1], strict=False))
    defaults |= {p.arg: d for p, d in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if d}
    given = arguments.kwargs | dict(zip(positional, arguments.args, strict=False))
    variables = {}
    for name in names:
        if name in given:
            variables[name] = given[name]
        elif name in defaults and not rest:
            with machine.staying():
                variables[name] = machine.evaluate(defaults[name], function.scope)
        else:
            variables[name] = unknown(rest)
    more = [Rest(rest.from_parameter)] if rest else []
    if signature.vararg:
        variables[signature.vararg.arg] = (*arguments.args[len(positional) :], *more)
    if signature.kwarg:
        extra: dict[Value, Value] = {k: v for k, v in arguments.kwargs.items() if k not in names}
        variables[signature.kwarg.arg] = extra | dict.fromkeys(more, unknown(rest))
    return variables
