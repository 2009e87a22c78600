"""The builtins and standard functions that registration code computes names and tables with."""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.model.conditions import Formula, all_of, any_of
from opreg.readers.python import reflection
from opreg.readers.python.api_names import API
from opreg.readers.python.classes import ancestors
from opreg.readers.python.core import operations
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import entries, items, lazily
from opreg.readers.python.core.truth import as_value
from opreg.readers.python.core.values import (
    CONSTANTS,
    Arguments,
    Class,
    Closure,
    CustomOp,
    Deferred,
    Generic,
    Instance,
    LibraryObject,
    Native,
    Partial,
    Rest,
    SignatureOf,
    Super,
    Unknown,
    Value,
    from_parameter,
    unknown,
)
from opreg.readers.python.pytorch.questions import existence_of

NOT_MODELLED = Unknown()
MAX_RANGE = 4096
"""A longer `range` is unknown."""
_TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool, "tuple": tuple, "dict": dict}


def call_function(interpreter: Interpreter, dotted: str, arguments: Arguments) -> Value:
    """NOT_MODELLED if it is none of those that opreg knows."""
    args = arguments.args
    match dotted.removeprefix("builtins."), args:
        case "functools.partial", [function, *bound]:
            return (
                unknown(arguments.rest)
                if arguments.rest
                else Partial(function, tuple(bound), arguments.kwargs)
            )
        case "functools.wraps", [original, *_]:
            return Native(lambda call: _wrapping(interpreter, call.bind("wrapper")[0], original))
        case "functools.update_wrapper", [wrapper, original, *_]:
            return _wrapping(interpreter, wrapper, original)
        case "setattr", [owner, str(name), value]:
            operations.set_attribute(interpreter, owner, name, value)
            return None
        case "hasattr", [owner, name]:
            return _hasattr(interpreter, owner, name)
        case "importlib.import_module", [str(module)] if arguments.scope and not module.startswith("."):
            return arguments.scope.module.imported(str(module))
        case "inspect.signature", [function]:
            return SignatureOf(function)
        case "super", _:
            return _super(arguments)
        case "typing.NewType" | "typing_extensions.NewType", [name, base]:
            return Generic("NewType", (name, base))
        case "typing.cast", [_, value]:
            return value
        case "staticmethod", [function]:
            return replace(function, binding="staticmethod") if isinstance(function, Closure) else function
        case "dict" | "collections.OrderedDict", [] | [_]:
            return dict(entries(interpreter, args[0]) if args else ()) | arguments.kwargs
        case "list" | "set" | "frozenset" | "tuple", []:
            return () if dotted.endswith("tuple") else []
        case name, _ if name in _PURE and not arguments.rest:
            if arguments.kwargs and name not in ("zip", "sorted"):
                return unknown(*arguments.values)
            return lazily(
                interpreter, args, lambda *values: _PURE[name](interpreter, *values) if values else Unknown()
            )
    return NOT_MODELLED


def _wrapping(interpreter: Interpreter, wrapper: Value, original: Value) -> Value:
    if isinstance(wrapper, Closure):
        wrapper.wraps, wrapper.name = original, operations.name_of(interpreter, original)
    return wrapper


def _hasattr(interpreter: Interpreter, owner: Value, name: Value) -> Value:
    if isinstance(owner, Deferred) and owner.from_parameter:
        return unknown(owner)
    if isinstance(owner, ImportedName) and isinstance(name := interpreter.force(name), str):
        parts = owner.child(name).dotted.split(".")
        if ".".join(parts) in API or parts == ["torch", "library"]:
            interpreter.tested_api.add(name)
            return True
        if parts[:2] == ["torch", "library"]:
            interpreter.tested_api.add(".".join(parts[2:]))
        if exists := existence_of(owner.child(name)):
            return Unknown(formula=exists)
    if isinstance(owner, Instance) and isinstance(name, str) and name in owner.attributes:
        return True
    return unknown(owner, name)


def _super(arguments: Arguments) -> Value:
    method = arguments.scope and arguments.scope.function
    if not (method and arguments.scope and arguments.scope.variables and method.scope.of_class):
        return Unknown()
    return Super(method.scope.of_class, next(iter(arguments.scope.variables.values())))


def _range(interpreter: Interpreter, *bounds: Value) -> Value:
    numbers = [bound for bound in bounds if isinstance(bound, int) and abs(bound) < 1 << 31]
    if len(numbers) < len(bounds) or len(numbers) > 3 or numbers[2:] == [0]:
        return unknown(*bounds)
    return items(interpreter, list(range(*numbers))) if len(range(*numbers)) <= MAX_RANGE else Unknown()


def _aligned(combine: Callable[..., Value]) -> Callable[..., Value]:
    """For functions whose result depends on where in their iterables each item stands."""

    def apply(interpreter: Interpreter, *iterables: Value) -> Value:
        lists = [items(interpreter, iterable) for iterable in iterables]
        if any(
            isinstance(i, Rest) or operations.where_present(i, i) is not i for part in lists for i in part
        ):
            return Unknown(any(map(from_parameter, iterables)))
        return combine(interpreter, *lists)

    return apply


def _product(interpreter: Interpreter, *lists: list[Value]) -> Value:
    return items(interpreter, list(product(*lists))) if prod(map(len, lists)) <= MAX_RANGE else Unknown()


def _enumerate(interpreter: Interpreter, iterable: Value, start: Value = 0, *_: Value) -> Value:
    if not isinstance(start, int):
        return unknown(start)
    return _aligned(lambda _, values: list(enumerate(values, start)))(interpreter, iterable)


def _len(interpreter: Interpreter, value: Value, *_: Value) -> Value:
    return (
        len(value) if isinstance(value, str) else _aligned(lambda _, values: len(values))(interpreter, value)
    )


def _set(interpreter: Interpreter, iterable: Value, *_: Value) -> Value:
    return list(
        {(v if isinstance(v, CONSTANTS) else (id(v),)): v for v in items(interpreter, iterable)}.values()
    )


def _sorted(interpreter: Interpreter, iterable: Value, *_: Value) -> Value:
    values = items(interpreter, iterable)
    return sorted(values, key=str) if all(isinstance(value, str) for value in values) else values


def _isinstance(interpreter: Interpreter, value: Value, types: Value = None, *_: Value) -> Value:
    if isinstance(types, Class) and (answer := _is_of_class(interpreter, value, types)) is not None:
        return answer
    if not isinstance(value, (*CONSTANTS, tuple, list, dict, Closure, LibraryObject, CustomOp)):
        operator = isinstance(value, ImportedName) and value.dotted.startswith("torch.ops.")
        return False if operator and types == ImportedName("builtins.str") else unknown(value)
    answers: set[bool | None] = set()
    for option in types if isinstance(types, tuple) else (types,):
        name = option.last if isinstance(option, ImportedName) else ""
        if name in _TYPES or name in ("Library", "CustomOpDef"):
            answers.add(isinstance(value, _TYPES.get(name, LibraryObject if name == "Library" else CustomOp)))
        elif name in ("list", "set", "OpOverload", "OpOverloadPacket"):
            answers.add(isinstance(value, list) and name in ("list", "set"))
        else:
            answers.add(None)
    return True if True in answers else Unknown() if None in answers else False


def _is_of_class(interpreter: Interpreter, value: Value, wanted: Class) -> bool | None:
    """For a class of the project. One with a base or a metaclass may be abstract, and accept anything."""
    if isinstance(value, Instance):
        lineage = ancestors(interpreter, value.of)
        return any(isinstance(each, Class) and each.node is wanted.node for each in lineage) or None
    is_plain = not (wanted.node.bases or wanted.node.keywords)
    return False if is_plain and isinstance(value, Closure) and not value.signature_unknown else None


def _joined_truth(join: Callable[[Iterable[Formula]], Formula]) -> Callable[..., Value]:
    """`any` or `all`, of tests that are decided or have a formula."""

    def apply(interpreter: Interpreter, iterable: Value, *_: Value) -> Value:
        values = items(interpreter, iterable)
        formulas = [each.formula if isinstance(each, Unknown) else each for each in values]
        known = [each for each in formulas if isinstance(each, Formula)]
        return as_value(join(known)) if len(known) == len(values) else unknown(iterable)

    return apply


def _callable(interpreter: Interpreter, value: Value, *_: Value) -> Value:
    if isinstance(value, (*CONSTANTS, tuple, list, dict)):
        return False
    return isinstance(value, Closure | Partial | Native | CustomOp) or unknown(value)


def _converted(kind: type) -> Callable[..., Value]:
    def convert(interpreter: Interpreter, value: Value, *others: Value) -> Value:
        try:
            return kind(value) if isinstance(value, CONSTANTS) and not others else unknown(value)
        except (OverflowError, TypeError, ValueError):
            return Unknown()

    return convert


def _dedent(interpreter: Interpreter, text: Value, *_: Value) -> Value:
    from textwrap import dedent

    return dedent(text) if isinstance(text, str) else unknown(text)


_PURE: dict[str, Callable[..., Value]] = {
    "all": _joined_truth(all_of),
    "any": _joined_truth(any_of),
    "callable": _callable,
    "enumerate": _enumerate,
    "float": _converted(float),
    "frozenset": _set,
    "int": _converted(int),
    "isinstance": _isinstance,
    "itertools.chain": lambda interpreter, *iterables: [
        item for i in iterables for item in items(interpreter, i)
    ],
    "itertools.product": _aligned(_product),
    "len": _len,
    "list": lambda interpreter, iterable, *_: items(interpreter, iterable),
    "range": _range,
    "reversed": lambda interpreter, iterable, *_: items(interpreter, iterable)[::-1],
    "set": _set,
    "sorted": _sorted,
    "str": lambda interpreter, value, *_: operations.formatted(interpreter, value, "", ""),
    "textwrap.dedent": _dedent,
    "tuple": lambda interpreter, iterable, *_: tuple(items(interpreter, iterable)),
    "type": reflection.type_of,
    "typing.get_args": reflection.arguments_of,
    "typing.get_origin": reflection.origin_of,
    "typing.get_type_hints": lambda interpreter, function, *_: reflection.type_hints(interpreter, function),
    "zip": _aligned(lambda _, *lists: list(zip(*lists, strict=False))),
}
