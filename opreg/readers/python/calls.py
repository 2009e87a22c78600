"""Calls. A function that may register is entered at once; any other only when its result is needed."""

import ast
from collections.abc import Callable

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import function_name, is_generator
from opreg.model.exports import Reference
from opreg.readers.python import standard_library
from opreg.readers.python.api_names import API, UNMODELLED, is_only_checked
from opreg.readers.python.classes import ancestors, member
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import as_key, items
from opreg.readers.python.core.signatures import defaults_of
from opreg.readers.python.core.values import (
    Arguments,
    Class,
    Closure,
    Deferred,
    Either,
    Instance,
    LibraryObject,
    Native,
    Partial,
    Rest,
    Scope,
    Unknown,
    Value,
    from_parameter,
    leave_open,
    unknown,
)
from opreg.readers.python.pytorch import configured, functional, misuse, questions
from opreg.readers.python.pytorch.unresolved import call_private, call_unknown
from opreg.readers.python.standard_library import NOT_MODELLED

MAX_CALL_DEPTH = 16


def call(interpreter: Interpreter, function: Value, arguments: Arguments) -> Value:
    interpreter.step()
    match function:
        case Native(run=run):
            return run(arguments)
        case ImportedName():
            return _call_name(interpreter, function, arguments)
        case Closure():
            return _call_closure(interpreter, function, arguments)
        case Either():
            return interpreter.each(function, lambda option: call(interpreter, option, arguments))
        case Partial(function=inner, args=args, kwargs=kwargs):
            merged = Arguments([*args, *arguments.args], kwargs | arguments.kwargs, arguments.rest)
            return call(interpreter, inner, merged)
        case Class() if may_register(interpreter, function):
            return instantiate(interpreter, function, arguments)
        case Class():
            return _deferred(lambda: instantiate(interpreter, function, arguments), arguments)
        case Instance():
            return call(
                interpreter,
                member(interpreter, ancestors(interpreter, function.of), "__call__", function),
                arguments,
            )
        case Deferred() if may_register(interpreter, function) or _enable_registering(interpreter, arguments):
            return call(interpreter, interpreter.force(function), arguments)
        case Deferred():
            return _deferred(
                lambda: call(interpreter, interpreter.force(function), arguments), arguments, function
            )
    return call_unknown(interpreter, function, arguments)


def may_register(interpreter: Interpreter, value: Value) -> bool:
    """Whether calling a value may register."""
    if interpreter.is_eager:
        return True
    match value:
        case Native(registers=registers):
            return registers
        case ImportedName():
            return interpreter.registering.through(value)
        case Closure(node=node, scope=scope) if scope.module is interpreter.module:
            return interpreter.registering.covers_body(node)
        case Closure(node=node, scope=scope) if is_nested(value):
            return interpreter.registering.covers_elsewhere(scope.module, node)
        case Closure():
            return is_wrapper(interpreter, value)
        case Class(node=node, scope=scope) if scope.module is interpreter.module:
            return interpreter.registering.covers_body(node)
        case Class(node=node, scope=scope):
            return interpreter.provider.exported(scope.module.path, node.name) is not None
        case Instance(of=inner) | Partial(function=inner) | Deferred(decorates=inner):
            return may_register(interpreter, inner)
        case Either(options=options):
            return any(may_register(interpreter, option) for _, option in options)
    return False


def is_wrapper(interpreter: Interpreter, function: Closure) -> bool:
    """Whether what a top-level function or a method registers depends on its arguments."""
    if function.scope.module is interpreter.module:
        return interpreter.wrappers is None or function.node in interpreter.wrappers
    reference = reference_to(function)
    name, _, method = reference.name.partition(".")
    methods = interpreter.provider.exported(reference.path, name)
    return methods is not None and (not method or method in methods.split())


def reference_to(function: Closure) -> Reference:
    owner, name = function.scope.of_class, function_name(function.node)
    return Reference(function.scope.module.path, f"{owner.node.name}.{name}" if owner else name)


def _enable_registering(interpreter: Interpreter, arguments: Arguments) -> bool:
    """Whether the arguments let a function register that does not itself name a way to."""
    return "mutates_args" in arguments.kwargs or any(
        isinstance(value, LibraryObject)
        or (isinstance(value, Native) and value.registers)
        or (isinstance(value, ImportedName) and value.dotted in API)
        for value in arguments.values
    )


def _passes_a_wrapper(interpreter: Interpreter, arguments: Arguments) -> bool:
    """Whether a wrapper is passed as a callback, with more arguments. A decorator would get it alone."""
    if len(arguments.args) < 2:
        return False
    return any(
        (
            isinstance(each, ImportedName)
            and interpreter.registering.export_behind(each) == ""
            and isinstance(interpreter.force(each), Closure)
        )
        or (
            isinstance(each, Closure)
            and not is_nested(each)
            and may_register(interpreter, each)
            and is_wrapper(interpreter, each)
        )
        for each in arguments.args
    )


def _deferred(compute: Callable[[], Value], arguments: Arguments, function: Value = None) -> Deferred:
    for value in arguments.values:
        if isinstance(value, list | dict) and not value:
            leave_open(value)
    return Deferred(compute, from_parameter([function, *arguments.values], depth=3))


def _call_name(interpreter: Interpreter, name: ImportedName, arguments: Arguments) -> Value:
    if name.dotted in interpreter.natives:
        return interpreter.natives[name.dotted].run(arguments)
    if name.dotted in API:
        return functional.call(interpreter, name.dotted, arguments)
    if is_only_checked(name):
        return misuse.only_checked(interpreter, name.last).run(arguments)
    if name.dotted in UNMODELLED:
        return call_private(interpreter, name, arguments)
    if questions.is_question(name):
        return questions.answer(interpreter, name, arguments)
    for qualified, wrapper in interpreter.registering.configured.items():
        if name.is_called(qualified):
            return configured.call(interpreter, wrapper, arguments)
    if name.dotted == "builtins.map" and len(arguments.args) == 2:
        return _map(interpreter, *arguments.args)
    if (result := standard_library.call_function(interpreter, name.dotted, arguments)) is not NOT_MODELLED:
        return result

    def resolve_and_call() -> Value:
        resolved = interpreter.narrow(interpreter.resolve(name))
        if resolved is name or (
            isinstance(resolved, ImportedName) and isinstance(interpreter.force(resolved), Unknown)
        ):
            return call_unknown(interpreter, name, arguments)
        return call(interpreter, resolved, arguments)

    if _enable_registering(interpreter, arguments) or may_register(interpreter, name):
        return resolve_and_call()
    if interpreter.registering.is_foreign_wrapper(name, arguments.bind("name")[0]):
        return call_unknown(interpreter, name, arguments)
    if _passes_a_wrapper(interpreter, arguments) and not name.dotted.startswith(("builtins.", "torch.")):
        interpreter.not_read(f"a function that registers is handed to {name.dotted}", *arguments.values)
    return Deferred(resolve_and_call, from_parameter(arguments.values, depth=3))


def _map(interpreter: Interpreter, function: Value, iterable: Value) -> list[Value]:
    results = [
        (item, call(interpreter, function, Arguments([item]))) for item in items(interpreter, iterable)
    ]
    return [item if isinstance(item, Rest) else result for item, result in results]


def _call_closure(interpreter: Interpreter, function: Closure, arguments: Arguments) -> Value:
    if is_nested(function):
        takes_arguments = bool(arguments.values) or function.scope.in_wrapper
        return enter(interpreter, function, arguments, as_wrapper=takes_arguments)
    is_enabled = _enable_registering(interpreter, arguments) or _passes_a_wrapper(interpreter, arguments)
    if is_enabled and not may_register(interpreter, function):
        return enter(interpreter, function, arguments, as_wrapper=True)
    if may_register(interpreter, function):
        return enter(interpreter, function, arguments, as_wrapper=is_wrapper(interpreter, function))
    first = arguments.args[0] if arguments.args else None
    if interpreter.at_import and isinstance(first, Instance) and may_register(interpreter, first):
        # A method may change its object, which later registrations read.
        with interpreter.discarding_registrations(keep_guards=True):
            return enter(interpreter, function, arguments, as_wrapper=True)
    return _deferred(lambda: enter(interpreter, function, arguments, as_wrapper=True), arguments)


def is_nested(function: Closure) -> bool:
    scope: Scope | None = function.scope
    while scope and not scope.function:
        scope = scope.parent
    return scope is not None or isinstance(function.node, ast.Lambda)


def instantiate(interpreter: Interpreter, owner: Class, arguments: Arguments) -> Instance:
    instance = Instance(owner, interpreter.guards, any(map(from_parameter, arguments.values)))
    initialiser = member(interpreter, ancestors(interpreter, owner), "__init__", instance)
    if isinstance(initialiser, Unknown):
        # A dataclass or a named tuple.
        fields = [ast.unparse(s.target) for s in owner.node.body if isinstance(s, ast.AnnAssign)]
        instance.attributes = dict(zip(fields, arguments.args, strict=False)) | arguments.kwargs
        initialiser = member(interpreter, [owner], "__post_init__", instance)
        arguments = Arguments([])
    result = call(interpreter, initialiser, arguments)
    if isinstance(result, Deferred):
        interpreter.force(result)
    return instance


def enter(interpreter: Interpreter, function: Closure, arguments: Arguments, *, as_wrapper: bool) -> Value:
    """Runs a function's body."""
    node, module = function.node, function.scope.module
    if len(interpreter.stack) >= MAX_CALL_DEPTH or sum(f.node is node for f in interpreter.stack) > 1:
        # Recursion over data that only a caller has, as in a tree walk, is no sign of a registration.
        if may_register(interpreter, function) and not from_parameter(arguments.values, depth=3):
            interpreter.not_read(f"calls are recursive, or nested over {MAX_CALL_DEPTH} deep")
        return unknown(*arguments.values)
    key = () if function.results is None else tuple(as_key(interpreter, value) for value in arguments.values)
    if function.results and key in function.results:
        return function.results[key]
    interpreter.entered.add(node)
    if module is not interpreter.module and not is_nested(function) and is_wrapper(interpreter, function):
        interpreter.called_wrappers.add(reference_to(function))
    outer = function.scope
    while outer.of_class and outer.parent:
        outer = outer.parent
    scope = Scope(module, outer, interpreter.guards, function=function, in_wrapper=as_wrapper)
    # Only what can matter is worked out: the rest of a project has far more tests than names.
    is_given_code = any(isinstance(value, Closure) for value in arguments.values)
    is_for_registering = may_register(interpreter, function) or _enable_registering(interpreter, arguments)
    is_helper = bool(arguments.scope and arguments.scope.evaluates_tests and arguments.scope.module is module)
    scope.evaluates_tests = is_nested(function) or is_given_code or is_for_registering or is_helper
    scope.variables = _bind(interpreter, function, arguments)
    statement, current_call = interpreter.user_statement, interpreter.current_call
    interpreter.stack.append(function)
    try:
        result = interpreter.execute(
            [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body, scope
        )
    finally:
        interpreter.stack.pop()
        interpreter.user_statement, interpreter.current_call = statement, current_call
    if is_generator(node):
        result = scope.yielded
    if function.results is not None:
        function.results[key] = result
    return result


def _bind(interpreter: Interpreter, function: Closure, arguments: Arguments) -> dict[str, Value]:
    signature, rest = function.node.args, arguments.rest
    positional = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    names = positional + [parameter.arg for parameter in signature.kwonlyargs]
    defaults = {parameter.arg: default for parameter, default in defaults_of(signature).items()}
    given = arguments.kwargs | dict(zip(positional, arguments.args, strict=False))
    variables: dict[str, Value] = {}
    for name in names:
        if name in given:
            variables[name] = given[name]
        elif defaults.get(name) in function.defaults and not rest:
            variables[name] = function.defaults[defaults[name]]
        elif name in defaults and not rest:
            variables[name] = interpreter.evaluate_elsewhere(defaults[name], function.scope)
        else:
            variables[name] = unknown(rest)
    more = [Rest(rest.from_parameter)] if rest else []
    if signature.vararg:
        variables[signature.vararg.arg] = (*arguments.args[len(positional) :], *more)
    if signature.kwarg:
        extra: dict[Value, Value] = {k: v for k, v in arguments.kwargs.items() if k not in names}
        variables[signature.kwarg.arg] = extra | dict.fromkeys(more, unknown(rest))
    return variables
