"""Registrations without a library: `RegisterOperators` and `torch::class_`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from opreg.dispatcher.kernels import Kernel
from opreg.model.conditions import Condition
from opreg.model.declarations import DefDecl, LibraryDecl
from opreg.readers.cpp import entries, values
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.kernels import KernelArgument, KernelReader
from opreg.readers.cpp.reach import Reach, reach_of
from opreg.readers.cpp.tokens import (
    TORCH_NAMESPACES,
    Call,
    NotUnderstoodError,
    Tokens,
    call_at,
    method_calls,
    name_at,
    outermost,
    quoted,
    spell,
    text_at,
)

_CLASSES = ("RegisterOperators", "class_", "selective_class_")
_UNSET_ALIAS_ANALYSIS = "CONSERVATIVE (default)"

_Libraries = dict[tuple[str, Condition], LibraryDecl]
"""The fragment that stands for one `RegisterOperators` in each namespace."""


class _Operator(Struct):
    schema: values.Text | None = None
    kernels: list[KernelArgument] = []
    alias_analysis: str = _UNSET_ALIAS_ANALYSIS


def read(tokens: Tokens, frame: Frame, collector: Collector) -> bool:
    """Whether the statement is one of these."""
    for index in _mentions(tokens):
        name = name_at(tokens, index)
        if name is None or name.last not in _CLASSES:
            continue
        # In `Type variable(arguments)` the variable stands between the type and its arguments.
        call = call_at(tokens, index) or call_at(tokens, name.end)
        if name.last.endswith("class_"):
            if call and _is_custom_class(name.parts, call):
                namespace = values.text(call.arguments[0], frame, "the namespace").value
                named = replace(call, name=name, arguments=call.arguments[1:])
                entries.add_class(namespace, named, tokens[index], frame, collector)
                return True
        elif call and (chained := method_calls(tokens, call.end)) is not None and (chained or call.arguments):
            _register([call, *chained] if call.arguments else chained, frame, collector)
            return True
    return False


def _mentions(tokens: Tokens) -> Iterator[int]:
    """Where their qualified names start: as a variable's type, and in its initializer."""
    for index in islice((i for i in outermost(tokens) if tokens[i].text in _CLASSES), 2):
        while text_at(tokens, index - 1) == "::" and text_at(tokens, index - 2).isidentifier():
            index -= 2
        yield index


def _is_custom_class(parts: tuple[str, ...], call: Call) -> bool:
    """pybind11 has a `class_` too, whose first argument is a module."""
    return len(call.arguments) >= 2 and (parts[0] in TORCH_NAMESPACES or spell(call.arguments[0])[:1] == '"')


def _register(calls: list[Call], frame: Frame, collector: Collector) -> None:
    libraries: _Libraries = {}
    for call in calls:
        if script_operators := _script_operators(call, frame):
            reason = "these operators are TorchScript's, and are not in the dispatcher"
            for reach in script_operators:
                collector.skip((call.first, call.last), frame, NotUnderstoodError(reason), reach)
        else:
            collector.for_each_kernel_type(frame, partial(_operator, call, libraries, collector))


def _script_operators(call: Call, frame: Frame) -> list[Reach]:
    """The namespaces in `torch::jit::RegisterOperators({Operator(schema, ...), ...})`."""
    members = values.elements(call.arguments[0], frame) if len(call.arguments) == 1 else None
    reaches = []
    for member in members or ():
        operator = call_at(member.tokens)
        has_schema = operator and operator.name.last.startswith("Operator") and operator.arguments
        schema = values.known_text(operator.arguments[0], member.frame) if operator and has_schema else ""
        reaches.append(Reach(reach_of(None, schema).namespace, supplies=("defs",)))
    return reaches


def _operator(call: Call, libraries: _Libraries, collector: Collector, frame: Frame) -> None:
    operator = _Operator()
    try:
        _arguments(call, operator, frame, KernelReader(collector.classes, "legacy"))
        _declare(call, operator, libraries, frame, collector)
    except NotUnderstoodError as error:
        first = call.arguments[0] if call.arguments else ()
        schema = operator.schema.value if operator.schema else values.known_text(first, frame)
        collector.skip((call.first, call.last), frame, error, reach_of(None, schema))


def _declare(
    call: Call, operator: _Operator, libraries: _Libraries, frame: Frame, collector: Collector
) -> None:
    schema = operator.schema
    namespace = reach_of(None, schema.value).namespace if schema else None
    if namespace is None or schema is None:
        raise NotUnderstoodError("this operator of `RegisterOperators` has no namespace")
    origin = frame.origin(call.first, call.first, call.last)
    library = LibraryDecl(
        kind="FRAGMENT", namespace=namespace, origin=origin, dialect="c++", condition=frame.given
    )
    if operator.kernels:
        entries.require_schema(schema.value, operator.kernels[0])
    if (namespace, frame.given) not in libraries:
        libraries[namespace, frame.given] = library
        collector.declarations.append(library)
    library = libraries[namespace, frame.given]
    name = values.Text(schema.value.partition("(")[0].strip())
    impls = [entries.implementation(library, name, k, origin, frame) for k in operator.kernels]
    definition = DefDecl(
        library=library,
        origin=origin,
        condition=frame.given,
        caught_at=frame.caught_at,
        pieces=schema.pieces,
        schema=schema.value,
        alias_analysis=operator.alias_analysis,
        impl=replace(impls[0], operator="") if impls else None,
    )
    collector.declarations += (definition, *impls[1:])


def _arguments(call: Call, operator: _Operator, frame: Frame, kernels: KernelReader) -> None:
    for argument in call.arguments:
        tokens, there = values.resolved(argument, frame)
        start = call_at(tokens)
        if start and start.name.last in ("options", "Options"):
            options = method_calls(tokens, start.end)
            if options is None:
                raise NotUnderstoodError(f"the options {quoted(tokens)} are computed")
            for option in options:
                _option(option, operator, there, kernels)
        elif operator.schema is None:
            operator.schema = values.text(argument, frame, "the schema")
        else:
            operator.kernels.append(kernels.read(argument, frame))


def _option(option: Call, operator: _Operator, frame: Frame, kernels: KernelReader) -> None:
    match option.name.last, option.arguments:
        case "schema", [schema]:
            operator.schema = values.text(schema, frame, "the schema")
        case "aliasAnalysis", [kind]:
            operator.alias_analysis = values.alias_analysis(kind, frame)
        case "kernel", [key, *rest]:
            argument = _kernel(option, rest, frame, kernels)
            operator.kernels.append(replace(argument, key=values.key(key, frame)))
        case "catchAllKernel", rest:
            operator.kernels.append(_kernel(option, rest, frame, kernels))
        case method, _:
            raise NotUnderstoodError(f"the option `{method}` of `RegisterOperators` is not understood")


def _kernel(option: Call, arguments: list[Tokens], frame: Frame, kernels: KernelReader) -> KernelArgument:
    match option.name.arguments, arguments:
        case ([_, function], _) | (None, [function]):
            return kernels.read(function, frame)
        case [only], _:
            boxed = text_at(only, 0) == "&"
            return KernelArgument(
                Kernel(name=spell(only[boxed:]), convention="boxed" if boxed else "unboxed")
            )
    raise NotUnderstoodError("the kernel of this operator is not understood")
