"""The methods of a library: `def`, `impl`, `fallback`, `class_` and `set_python_module`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from opreg.diagnostics import Origin
from opreg.model.conditions import can_hold
from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.cpp import values
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame, LibraryObject
from opreg.readers.cpp.kernels import KernelArgument, KernelReader
from opreg.readers.cpp.tokens import Call, NotUnderstoodError, Token, Tokens, call_at, spell
from opreg.readers.cpp.type_names import read_type

_OPERATOR = re.compile(r"\s*(\w+::)?(\w+(?:\.\w+)?)\s*(?:\(|$)")


def apply(
    library: LibraryObject, first: Token, calls: Sequence[Call], frame: Frame, collector: Collector
) -> None:
    """Reads `first.a(...).b(...)`."""
    for number, call in enumerate(calls):
        start = call.first if number else first
        method = call.name.last
        try:
            if method == "class_" and call.arguments:
                # The calls that follow define the class's methods, which are no operators.
                add_class(library.declaration.namespace, call, start, frame, collector)
                return
            _method(library, call, frame.origin(start, call.first, call.last), frame, collector)
        except NotUnderstoodError as error:
            collector.skip(
                (call.first if call.first.call else start, call.last), frame, error, affected(library)
            )


def affected(library: LibraryObject | None) -> str | None:
    """The only namespace in which a library can register operators."""
    return library.declaration.namespace if library else None


@contextmanager
def only_for(library: LibraryDecl, schema: str) -> Iterator[None]:
    """What is not understood within casts no doubt on the namespace's other operators."""
    try:
        yield
    except NotUnderstoodError as error:
        if not library.placeholder and (name := _OPERATOR.match(schema)):
            error.operator = (name[1] or f"{library.namespace}::") + name[2]
        raise


def _method(library: LibraryObject, call: Call, origin: Origin, frame: Frame, collector: Collector) -> None:
    kernels = KernelReader(collector.classes, stable=library.stable)
    match call.name.last, [a for a in call.arguments if "_RegisterOrVerify" not in spell(a[:4])]:
        case "def", [schema, *rest]:
            bare = _definition(library, schema, origin, frame)
            try:
                with only_for(library.declaration, bare.schema):
                    collector.declarations.append(_completed(bare, rest, kernels, frame))
            except NotUnderstoodError:
                # The schema is certain even where the kernel or the tags are not.
                collector.declarations += [bare] if "(" in bare.schema else []
                raise
        case "impl", [name, *key, kernel] if len(key) <= 1:
            operator = values.text(name, frame, "the operator name")
            read = kernels.read_at_known_key if key or library.declaration.key else kernels.read
            with only_for(library.declaration, operator.value):
                argument = read(kernel, frame)
                argument = replace(argument, key=values.key(key[0], frame)) if key else argument
            collector.declarations.append(
                implementation(library.declaration, operator, argument, origin, frame)
            )
        case "fallback", [kernel]:
            argument = kernels.read(kernel, frame)
            collector.declarations.append(
                FallbackDecl(
                    library=library.declaration,
                    origin=replace(origin, label=argument.debug),
                    condition=frame.given,
                    kernel=argument.kernel,
                    key=argument.key.name,
                    key_at=argument.key.at,
                )
            )
        case "set_python_module" | "impl_abstract_pystub", [module, *_]:
            library.python_modules.append(
                (frame.given, values.text(module, frame, "the Python module").value)
            )
        case method, _:
            raise NotUnderstoodError(f"this call of `{method}` on a library is not understood")


def _definition(library: LibraryObject, schema: Tokens, origin: Origin, frame: Frame) -> DefDecl:
    text, alias_analysis = _schema(schema, frame)
    modules = (module for given, module in reversed(library.python_modules) if can_hold(given, frame.given))
    return DefDecl(
        library=library.declaration,
        origin=origin,
        condition=frame.given,
        text_at=text.location_in(frame.path),
        pieces=text.pieces,
        schema=text.value,
        alias_analysis=alias_analysis,
        python_module=next(modules, None),
    )


def _completed(definition: DefDecl, rest: list[Tokens], kernels: KernelReader, frame: Frame) -> DefDecl:
    """With what follows the schema: a kernel, tags or both."""
    if rest and (len(rest) > 1 or values.elements(rest[0], frame) is None):
        argument, rest = kernels.read(rest[0], frame), rest[1:]
        require_schema(definition.schema, argument)
        impl = implementation(definition.library, values.Text(""), argument, definition.origin, frame)
        definition = replace(definition, impl=impl)
    return replace(definition, tags=values.tags(rest[0], frame)) if rest else definition


def _schema(tokens: Tokens, frame: Frame) -> tuple[values.Text, str | None]:
    tokens, frame = values.resolved(tokens, frame)
    call = call_at(tokens)
    if not (call and call.name.last == "schema" and call.arguments and call.end == len(tokens)):
        return values.text(tokens, frame, "the schema"), None
    options = [option for option in call.arguments[1:] if spell(option) not in ("true", "false")]
    kind = values.alias_analysis(options[0], frame) if options else None
    return values.text(call.arguments[0], frame, "the schema"), kind


def require_schema(schema: str, argument: KernelArgument) -> None:
    """A bare name takes its kernel's schema. Not knowing that must not look as if the kernel had none."""
    refused = argument.function and argument.function.refused_types
    if (
        "(" not in schema
        and argument.kernel.convention == "unboxed"
        and not (argument.kernel.signature or refused)
    ):
        raise NotUnderstoodError(
            f"the schema of `{schema}` is inferred from its kernel, whose types are not all known",
            help="write the schema out",
        )


def implementation(
    library: LibraryDecl, operator: values.Text, argument: KernelArgument, origin: Origin, frame: Frame
) -> ImplDecl:
    return ImplDecl(
        library=library,
        origin=replace(origin, label=argument.debug),
        condition=frame.given,
        text_at=operator.location_in(frame.path),
        pieces=operator.pieces,
        operator=operator.value,
        kernel=argument.kernel,
        key=argument.key.name,
        key_at=argument.key.at,
        function=argument.function,
    )


def add_class(namespace: str, call: Call, first: Token, frame: Frame, collector: Collector) -> None:
    """Reads `class_<T>(name)`."""
    name = values.text(call.arguments[0], frame, "the class name").value
    origin = frame.origin(first, call.first, call.last)
    collector.declarations.append(
        ClassDecl(namespace=namespace, name=name, origin=origin, condition=frame.given)
    )
    if call.name.arguments and (cpp := read_type(call.name.arguments[0], frame.context, {})):
        collector.classes[cpp.name] = f"__torch__.torch.classes.{namespace}.{name}"
