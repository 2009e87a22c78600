"""Evaluates the kernel argument of a registration."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from opreg.dispatcher.kernels import Convention, Kernel
from opreg.model.declarations import Function
from opreg.readers.cpp import values
from opreg.readers.cpp.frames import MAX_NESTING, Frame
from opreg.readers.cpp.refused_types import Interface
from opreg.readers.cpp.signatures import (
    Callee,
    FunctionType,
    callee_at,
    find_function,
    function_type,
    pointer_type,
)
from opreg.readers.cpp.syntax import FunctionCode, lambda_of, parameter_names, statements
from opreg.readers.cpp.tokens import (
    Call,
    NotUnderstoodError,
    Tokens,
    call_at,
    closing,
    method_calls,
    name_at,
    quoted,
    span,
    spell,
    text_at,
)
from opreg.schema.cpp_types import INT64, VOID, CppType

_TRANSPARENT = ("CppFunction", "TORCH_FN", "makeFromUnboxedFunction")
_UNTYPED: dict[str, Convention] = {
    "makeFallthrough": "fallthrough",
    "makeFromBoxedFunction": "boxed",
    "makeFromBoxedFunctor": "boxed",
    "makeFromFunction": "boxed",
    "makeFromFunctor": "boxed",
    "makeNamedNotSupported": "named-not-supported",
}
_IN_SOME_RELEASES = ("at::Dimname", "c10::string_view", "std::string_view")


class ComputedKernelError(NotUnderstoodError):
    """The expression may give a `CppFunction` with a key of its own."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(f"the kernel {quoted(tokens)} is computed")


class KernelArgument(Struct, frozen=True):
    """A kernel, with what its expression says about the registration."""

    kernel: Kernel
    function: Function | None = None
    key: values.Key = values.Key()
    debug: str | None = None


class KernelReader:
    """Reads the kernels of one library. `classes` are the custom classes that are registered so far."""

    def __init__(self, classes: Mapping[str, str], interface: Interface) -> None:
        self._classes = classes
        self._interface = interface
        self._stable = interface == "stable"

    def read(self, tokens: Tokens, frame: Frame, depth: int = 0) -> KernelArgument:
        inner, there = values.resolved(tokens, frame)
        if not inner or depth > MAX_NESTING:
            raise NotUnderstoodError("the kernel is missing, or nested too deep")
        call = call_at(inner)
        chained = method_calls(inner, call.end) if call else None
        if call and chained is not None and (argument := self._wrapped(call, there, depth + 1)):
            for method in chained:
                if method.name.last != "debug" or not method.arguments:
                    raise ComputedKernelError(tokens)
                argument = replace(
                    argument, debug=values.text(method.arguments[0], there, "the debug text").value
                )
            return argument
        if self._stable:
            name, callee = _callee(inner, there)
            return KernelArgument(Kernel(name=name, convention="boxed"), _seen(callee))
        return self._typed(inner, there)

    def read_at_known_key(self, tokens: Tokens, frame: Frame, depth: int = 0) -> KernelArgument:
        """Here a computed kernel, such as `adapt(&f)`, leaves nothing open but its type."""
        try:
            return self.read(tokens, frame, depth)
        except ComputedKernelError:
            return KernelArgument(
                Kernel(name=quoted(tokens)[1:-1], convention="boxed" if self._stable else "unboxed")
            )

    def _wrapped(self, call: Call, frame: Frame, depth: int) -> KernelArgument | None:
        function, arguments = call.name.last, call.arguments
        if function in _UNTYPED:
            name = spell(call.name.arguments[0]).lstrip("&") if call.name.arguments else None
            return KernelArgument(Kernel(name=name, convention=_UNTYPED[function]))
        if function == "dispatch" and len(arguments) == 2:
            return replace(
                self.read_at_known_key(arguments[1], frame, depth), key=values.key(arguments[0], frame)
            )
        if function == "TORCH_BOX" and len(arguments) == 1:
            function_name, there = values.resolved(arguments[0], frame)
            boxed = self._typed(function_name, replace(there, context=replace(there.context, stable=True)))
            if boxed.function is None:
                return boxed
            # A project's own macro of this name may take any type, on any release.
            is_own = function in frame.unit.history
            changes = {"refused_types": ()} if is_own else {"needs": (function, *boxed.function.needs)}
            return replace(boxed, function=replace(boxed.function, **changes))
        if function in (*_TRANSPARENT, "makeFromBoxedKernel") and len(arguments) == 1:
            return self.read(arguments[0], frame, depth)
        return None

    def _typed(self, tokens: Tokens, frame: Frame) -> KernelArgument:
        name, callee = _callee(tokens, frame)
        kernel = Kernel(name=name, convention="boxed" if self._stable else "unboxed")
        if callee is None or callee.type is None:
            return KernelArgument(kernel, _seen(callee))
        refused = tuple(callee.type.refused(self._interface))
        signature = None if refused else callee.type.schema(self._classes, stable=self._stable)
        kernel = replace(
            kernel,
            with_keyset=callee.type.with_keyset,
            signature=signature,
            cpp_signature=callee.type.spelling() if signature and not self._stable else None,
        )
        function = Function(
            location=callee.location,
            parameters_at=callee.parameters_at,
            parameter_names=callee.parameter_names,
            refused_types=refused,
            needs=() if self._stable else _needs(callee, frame),
            unknown_classes=() if self._stable or refused else self._unknown_classes(callee.type),
        )
        return KernelArgument(kernel, function)

    def _unknown_classes(self, function: FunctionType) -> tuple[str, ...]:
        parts = (part for cpp in (*function.arguments, *function.returns) if cpp for part in cpp.walk())
        held = (each.arguments[0] for each in parts if each.name == "c10::intrusive_ptr" and each.arguments)
        return tuple(dict.fromkeys(cpp.name for cpp in held if cpp.custom and cpp.name not in self._classes))


def _needs(callee: Callee, frame: Frame) -> tuple[str, ...]:
    """The types that it takes from PyTorch and that only some releases have, unless the project adds them."""
    written = (name for name in _IN_SOME_RELEASES if name in callee.names)
    return tuple(name for name in written if not frame.context.symbols.declarations(name.partition("::")[2]))


def _seen(callee: Callee | None) -> Function | None:
    return Function(location=callee.location) if callee else None


def _callee(tokens: Tokens, frame: Frame) -> tuple[str, Callee | None]:
    """The name to show for a function, a pointer to it or a lambda, and its declaration."""
    if text_at(tokens, 0) in ("&", "+"):
        tokens, frame = values.resolved(tokens[1:], frame)
    if closure := lambda_of(tokens):
        return "lambda", callee_at(span(tokens[0], tokens[0]), closure.tail, _lambda_type(closure, frame))
    if cast := _cast(tokens):
        name, callee = _callee(*values.resolved(cast[1], frame))
        target, there = values.resolved(cast[0], frame)
        chosen = pointer_type(target, there.context)
        if chosen and (callee is None or callee.type != chosen):
            callee = Callee(callee.location if callee else span(tokens[0], tokens[-1]), chosen)
        return name, callee
    name_only = name_at(tokens)
    if name_only is None or name_only.end != len(tokens) or spell(tokens) in frame.variables:
        raise ComputedKernelError(tokens)
    if any(declared.kind == "variable" for declared in frame.context.find(name_only, tokens[0])):
        raise ComputedKernelError(tokens)
    return spell(tokens), find_function(name_only, tokens[0], frame.context)


def _cast(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """The type and the operand of a cast."""
    call = call_at(tokens)
    if call and call.name.last == "static_cast" and call.name.arguments and len(call.arguments) == 1:
        return call.name.arguments[0], call.arguments[0]
    if text_at(tokens, 0) == "(" and (end := closing(tokens, 0)) < len(tokens) - 1:
        return tokens[1:end], tokens[end + 1 :]
    return None


def _lambda_type(closure: FunctionCode, frame: Frame) -> FunctionType | None:
    if not closure.tail:
        return FunctionType(_deduced_result(closure, (), frame), ())
    declared = function_type((), closure.tail, frame.context, dict.fromkeys(frame.variables))
    if any(token.text == "->" for token in closure.tail):
        return declared
    return replace(declared, result=_deduced_result(closure, declared.parameters, frame))


def _deduced_result(
    closure: FunctionCode, parameters: tuple[CppType | None, ...], frame: Frame
) -> CppType | None:
    """For a lambda that returns nothing, or only a parameter, a literal or a known function's result."""
    body = frame.context.expanded(closure.body)
    if body is None:
        return None
    if all(token.text != "return" for token in body):
        return VOID
    only = next(statements(body, ()))
    if only[0].text != "return":
        return None
    expression, names = only[1:-1], parameter_names(closure.tail)
    result = dict(zip(names, parameters, strict=False)).get(spell(expression)) or _literal_type(
        spell(expression)
    )
    call = call_at(expression)
    if call and call.end == len(expression) and call.name.last not in names:
        callee = find_function(call.name, expression[0], frame.context)
        result = callee.type.result if callee and callee.type else None
    return result and result.decayed


def _literal_type(text: str) -> CppType | None:
    if text in ("true", "false"):
        return CppType("bool")
    if text[:-1].isdigit() and text[-1] in "lL":
        return INT64
    return CppType("double") if "." in text and text.replace(".", "", 1).isdigit() else None
