"""Narrows a function's overloads by what is known of the arguments. Most types are not."""

from collections.abc import Sequence

from opreg.readers.cpp.bodies.definitions import Function
from opreg.readers.cpp.bodies.syntax.brackets import word_set
from opreg.readers.cpp.bodies.syntax.nodes import Type
from opreg.readers.cpp.bodies.values import Closure, Memory, Option, Record, Value

_TENSORS = frozenset({"Tensor", "TensorBase", "optional", "Variable"})
_NO_TENSORS = word_set("Scalar ScalarType TensorList IntArrayRef SymIntArrayRef Device bool int64_t double")


def fitting(
    functions: Sequence[Function], arguments: Sequence[Value], explicit: int, *, is_strict: bool = False
) -> list[Function]:
    """Those that fit best, or with `is_strict` all that fit fully.

    `explicit` counts the template arguments that the call gives.
    """
    by_count = [
        each for each in functions if each.takes(len(arguments)) or _has_defaults(each, functions, arguments)
    ]
    if is_strict:
        return [each for each in by_count if not _score(each, arguments, explicit)]
    if len(by_count) < 2:
        return by_count
    scores = {each: _score(each, arguments, explicit) for each in by_count}
    return [each for each in by_count if scores[each] == max(scores.values())]


def _has_defaults(function: Function, functions: Sequence[Function], arguments: Sequence[Value]) -> bool:
    """Its declaration may hold default arguments that its definition cannot repeat."""
    count = len(function.parameters)
    return any(
        not each.has_body and len(each.parameters) == count and each.takes(len(arguments))
        for each in functions
    )


def _score(function: Function, arguments: Sequence[Value], explicit: int) -> int:
    """Minus the number of arguments that cannot be passed."""
    is_open = function.name.arguments or any(each.type.pack for each in function.template)
    misfits = int(explicit > len(function.template) and not is_open)
    generic = {each.name_in_template for each in function.template} | {"auto", *function.item.generic}
    for parameter, value in zip(function.parameters, arguments, strict=False):
        type = parameter.type
        misfits += not type.pack and any(
            not _fits(each, type, type.word in generic, function) for each in value
        )
    return -misfits


def _fits(option: Option, type: Type, is_generic: bool, function: Function) -> bool:
    word, is_pointer = type.word, bool(type.pointers or type.array)
    if isinstance(option, Memory):
        if option.kind == "pointer":
            is_class = not is_pointer and not is_generic and bool(function.site.unit.classes(word))
            return not (type.arithmetic or word in _TENSORS - {"optional"} or is_class) and not (
                is_pointer and option.const and not type.const and not is_generic
            )
        if option.kind == "tensor":
            return not (is_pointer or type.arithmetic or _is_no_tensor(type))
        return option.kind != "element" or (word not in _TENSORS and (option.depth > 1 or not type.pointers))
    if isinstance(option, Record) and option.type:
        names = {each.name.parts[-1] for each in option.type.classes}
        has_bases = any(each.bases for each in option.type.classes)
        is_other = not is_generic and word not in names and bool(function.site.unit.classes(word))
        return not (type.pointers or type.arithmetic or (is_other and not has_bases))
    return not (isinstance(option, Closure) and type.arithmetic)


def _is_no_tensor(type: Type) -> bool:
    """Such as `Scalar` or `optional<IntArrayRef>`."""
    inner = type.name.arguments.texts if type.name and type.name.arguments else ()
    return not _NO_TENSORS.isdisjoint((type.word, *inner)) and _TENSORS.isdisjoint(inner)
