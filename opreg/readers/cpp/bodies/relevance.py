"""Tells from a function's parameters whether a call is worth following. Most device code is not."""

from collections.abc import Container, Sequence

from opreg.readers.cpp.bodies.definitions import Function
from opreg.readers.cpp.bodies.syntax.nodes import Type, Variable
from opreg.readers.cpp.bodies.values import Memory, Record, Value, integer_of, is_tracked

_FIELD = Type()


def may_affect(function: Function, this: Value, values: Sequence[Value], trusted: Container[int]) -> bool:
    """Whether the call may write to an argument that is not `trusted`, or hand any argument back."""
    parameters = function.parameters
    if function.may_pass_on or is_tracked(this) or (parameters and parameters[-1].type.pack):
        return True
    pairs = zip(values, parameters, strict=False)
    return not all(is_irrelevant(value, parameter, function, trusted) for value, parameter in pairs)


def is_irrelevant(value: Value, parameter: Variable, function: Function, trusted: Container[int]) -> bool:
    """Whether the parameter gets only copies, pointers to const and pointers into trusted arguments."""
    return _is_irrelevant(value, parameter.type, parameter.name in function.may_lose_const, trusted)


def _is_irrelevant(value: Value, type: Type, may_lose_const: bool, trusted: Container[int]) -> bool:
    for option in value:
        if isinstance(option, Memory):
            if option.kind in ("tensor", "list"):
                return False
            is_const = option.const or (
                type.const and type.pointers < 2 and option.kind in ("pointer", "element")
            )
            is_copied = option.kind == "element" and not type.reference and not type.pointers
            if not (option.index in trusted or is_copied or (is_const and not may_lose_const)):
                return False
        elif isinstance(option, Record) and (type.const or not type.reference):
            if not all(
                _is_irrelevant(each, _FIELD, may_lose_const, trusted) for each in option.fields.values()
            ):
                return False
        elif is_tracked((option,)):
            return False
    return True


def may_give_constant_or_code(function: Function, values: Sequence[Value]) -> bool:
    """A call that gets no argument's memory may still give a constant, a kernel or an operator."""
    is_constant = "constexpr" in function.specifiers and all(integer_of(each) is not None for each in values)
    return function.has_body and (is_constant or function.may_select_code)
