"""The methods of a library: `def`, `impl`, `fallback`, `class_` and `set_python_module`."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from opreg.diagnostics import Origin
from opreg.model.conditions import can_hold
from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl, Supply
from opreg.readers.cpp import values
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame, LibraryObject
from opreg.readers.cpp.kernels import KernelArgument, KernelReader
from opreg.readers.cpp.reach import EVERYTHING, UNKNOWN_TEXT, reach_of
from opreg.readers.cpp.tokens import Call, NotUnderstoodError, Token, Tokens, call_at, spell
from opreg.readers.cpp.type_names import read_type

_SUPPLIES: dict[str, tuple[Supply, ...]] = {
    "impl": ("kernels",),
    "fallback": ("kernels",),
    "class_": ("defs",),
    "set_python_module": ("tags",),
    "impl_abstract_pystub": ("tags",),
}
"""What a call of each method can add, if it is not understood."""


def apply(
    library: LibraryObject, first: Token, calls: Sequence[Call], frame: Frame, collector: Collector
) -> None:
    """Reads `first.a(...).b(...)`."""
    for number, call in enumerate(calls):
        collector.for_each_kernel_type(
            frame, partial(_call, library, call.first if number else first, call, collector)
        )
        if call.name.last == "class_":
            # The calls that follow define the class's methods, which are no operators.
            return


def _call(library: LibraryObject, start: Token, call: Call, collector: Collector, frame: Frame) -> None:
    try:
        if call.name.last == "class_" and call.arguments:
            add_class(library.declaration, call, start, frame, collector)
        else:
            _method(library, call, frame.origin(start, call.first, call.last), frame, collector)
    except NotUnderstoodError as error:
        supplies = _SUPPLIES.get(call.name.last, EVERYTHING)
        named = call.name.last in ("def", "impl") and call.arguments
        name = values.known_text(call.arguments[0], frame) if named else UNKNOWN_TEXT
        if call.name.last == "def" and len(call.arguments) == 1:
            supplies = ("defs",)
        reach = reach_of(library.declaration, name, supplies)
        collector.skip((call.first if call.first.call else start, call.last), frame, error, reach)


def _method(library: LibraryObject, call: Call, origin: Origin, frame: Frame, collector: Collector) -> None:
    kernels = KernelReader(collector.classes, "stable" if library.declaration.stable else "library")
    match call.name.last, [a for a in call.arguments if "_RegisterOrVerify" not in spell(a[:4])]:
        case "def", [schema, *rest]:
            _define(_definition(library, schema, origin, frame), rest, kernels, frame, collector)
        case "impl", [name, *key, kernel] if len(key) <= 1:
            operator = values.text(name, frame, "the operator name")
            read = kernels.read_at_known_key if key or library.declaration.key else kernels.read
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
                    caught_at=frame.caught_at,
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
        caught_at=frame.caught_at,
        pieces=text.pieces,
        schema=text.value,
        alias_analysis=alias_analysis,
        python_module=next(modules, None),
    )


def _define(
    definition: DefDecl, rest: list[Tokens], kernels: KernelReader, frame: Frame, collector: Collector
) -> None:
    """`rest` follows the schema: a kernel, tags or both. What is certain is kept if the rest is not."""
    missing: tuple[Supply, ...] = ("kernels", "tags")
    try:
        if rest and (len(rest) > 1 or not values.is_tag_list(rest[0], frame)):
            argument, rest = kernels.read(rest[0], frame), rest[1:]
            if "(" not in definition.schema and argument.function and argument.function.unknown_classes:
                # The schema stays unknown, but the kernel shows which classes must be registered.
                name = values.Text(definition.schema)
                kernel = implementation(definition.library, name, argument, definition.origin, frame)
                collector.declarations.append(kernel)
            require_schema(definition.schema, argument)
            impl = implementation(definition.library, values.Text(""), argument, definition.origin, frame)
            definition = replace(definition, impl=impl)
        missing = ("tags",)
        definition = replace(definition, tags=values.tags(rest[0], frame)) if rest else definition
    except NotUnderstoodError as error:
        if "(" in definition.schema or definition.impl:
            collector.declarations.append(definition)
            error.reach = reach_of(definition.library, definition.schema, missing)
        raise
    collector.declarations.append(definition)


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
        caught_at=frame.caught_at,
        pieces=operator.pieces,
        operator=operator.value,
        kernel=argument.kernel,
        key=argument.key.name,
        key_at=argument.key.at,
        function=argument.function,
        kernel_guards=frame.kernel_guards,
    )


def add_class(owner: LibraryDecl | str, call: Call, first: Token, frame: Frame, collector: Collector) -> None:
    """Reads `class_<T>(name)`, in a library or with only a namespace."""
    library, namespace = (None, owner) if isinstance(owner, str) else (owner, owner.namespace)
    name = values.text(call.arguments[0], frame, "the class name").value
    cpp = read_type(call.name.arguments[0], frame.context, {}) if call.name.arguments else None
    origin = frame.origin(first, call.first, call.last)
    collector.declarations.append(
        ClassDecl(
            namespace=namespace,
            name=name,
            origin=origin,
            condition=frame.given,
            library=library,
            cpp_name=cpp.name if cpp else None,
            caught_at=frame.caught_at,
        )
    )
    if cpp:
        collector.classes[cpp.name] = f"__torch__.torch.classes.{namespace}.{name}"
