"""PyTorch's `Library`: the one place where values become declarations."""

import ast
from functools import partial
from typing import Any

from opreg.diagnostics import Location
from opreg.dispatcher.kernels import Kernel
from opreg.index.python.imports import ImportedName
from opreg.model.declarations import (
    ALL_SUPPLIES,
    CustomOpKind,
    DefDecl,
    FallbackDecl,
    ImplDecl,
    LibraryDecl,
    Registering,
)
from opreg.readers.python.api_names import LIBRARY_METHODS, PYTORCH_LIBRARIES
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items
from opreg.readers.python.core.values import (
    Arguments,
    CustomOp,
    Instance,
    LibraryObject,
    LiteralText,
    Native,
    Unknown,
    Value,
)
from opreg.readers.python.pytorch import kernels, misuse, needs
from opreg.readers.python.pytorch.dispatch_keys import key_options, spelled
from opreg.readers.python.pytorch.lifetime import destroy, end_returned_libraries, is_collected
from opreg.readers.python.pytorch.pieces import location_of, pieces_of
from opreg.readers.python.pytorch.unresolved import unknown_argument
from opreg.schema import OperatorName


def create(interpreter: Interpreter, arguments: Arguments, *, is_scoped: bool = False) -> Value:
    kept_alive = is_scoped or not is_collected(interpreter, arguments.scope)

    def make(namespace: Value, kind: Value, key: Value) -> Value:
        if not (isinstance(namespace, str) and isinstance(kind, str) and isinstance(key, str)):
            known = str(namespace) if isinstance(namespace, str) else None
            return interpreter.not_read(
                "the library's arguments are not constant",
                namespace,
                kind,
                key,
                namespace=known,
                supplies=("kernels",) if kind == "IMPL" else ALL_SUPPLIES,
            )
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            message, help = f'"{kind}" is no kind of library', 'use "DEF", "FRAGMENT" or "IMPL"'
            return needs.refuse(interpreter, "invalid-library", message, help, f"{namespace}::")
        end_returned_libraries(interpreter, namespace, arguments.scope)
        library = implied(
            interpreter,
            namespace,
            kind,
            key=spelled(key),
            key_at=_at(interpreter, key),
            kept_alive=kept_alive,
        )
        interpreter.collected.declarations.append(library.declaration)
        library.is_scoped = is_scoped
        if arguments.scope and not kept_alive:
            interpreter.collected.short_lived.append((library, arguments.scope))
        return library

    namespace, kind, key = arguments.bind("ns kind dispatch_key", dispatch_key="")
    return interpreter.each_forced([namespace, kind, key_options(interpreter, key)], make)


def implied(interpreter: Interpreter, namespace: str, kind: str = "FRAGMENT", **fields: Any) -> LibraryObject:
    """A library that the current statement implies. It is not recorded itself, but its entries are."""
    fields |= {
        "kind": str(kind),
        "origin": interpreter.origin,
        "condition": interpreter.guards + interpreter.collected.destroyed,
        "caught_at": interpreter.handlers.get("RuntimeError"),
    }
    placeholder = str(namespace) if namespace in interpreter.placeholders else None
    return LibraryObject(
        LibraryDecl(namespace=str(namespace), dialect="python", placeholder=placeholder, **fields)
    )


def imported(interpreter: Interpreter, name: ImportedName) -> Value:
    """One of PyTorch's own libraries that other projects add to, or else the name."""
    namespace = PYTORCH_LIBRARIES.get(name.dotted)
    return implied(interpreter, namespace) if namespace else name


def attribute(interpreter: Interpreter, library: LibraryObject, name: str) -> Value:
    if name in LIBRARY_METHODS:
        return Native(partial(_call_checked, interpreter, library, name), registers=True)
    if name == "_destroy":
        return Native(lambda _: destroy(interpreter, library))
    declaration = library.declaration
    fields = {"ns": declaration.namespace, "kind": declaration.kind, "dispatch_key": declaration.key or ""}
    return fields.get(name, Unknown())


def _call_checked(interpreter: Interpreter, library: LibraryObject, name: str, arguments: Arguments) -> Value:
    wanted = needs.signature(interpreter, f"Library.{name}", arguments)
    return needs.needing(interpreter, wanted, lambda: call_method(interpreter, library, name, arguments))


def call_method(interpreter: Interpreter, library: LibraryObject, name: str, arguments: Arguments) -> Value:
    if name == "define":
        schema, alias_analysis, tags = arguments.bind(
            "schema alias_analysis tags", alias_analysis="", tags=()
        )
        return interpreter.each_forced(
            [schema, alias_analysis, tags], lambda s, a, t: define(interpreter, library, s, t, a)
        )
    if name == "fallback":
        function, key = arguments.bind("fn dispatch_key", dispatch_key="")
        return interpreter.each_forced(
            [key_options(interpreter, key)], lambda k: _fallback(interpreter, library, function, k)
        )
    if name == "_register_fake":
        operator, function, _, override = arguments.bind(
            "op_name fn _stacklevel allow_override", allow_override=None
        )
        return impl(interpreter, library, operator, function, "Meta", fake=True, allow_override=override)
    operator, function, key, with_keyset, override = arguments.bind(
        "op_name fn dispatch_key with_keyset allow_override",
        dispatch_key="",
        with_keyset=False,
        allow_override=None,
    )
    calling: kernels.Calling = (
        "plain" if with_keyset is False else "keyset" if with_keyset is True else "indirect"
    )
    wanted = list(misuse.of_target(interpreter, "Library.impl", interpreter.force(operator)))
    run = partial(
        impl, interpreter, library, operator, function, key, calling=calling, allow_override=override
    )
    return needs.needing(interpreter, wanted, run)


def define(
    interpreter: Interpreter,
    library: LibraryObject,
    schema: Value,
    tags: Value = (),
    alias_analysis: Value = "",
    *,
    custom_op: CustomOpKind | None = None,
    is_inferred: bool = False,
    instead: tuple[str, CustomOpKind] | None = None,
) -> Value:
    """Gives what `Library.define` does: the operator's name, without its overload."""
    if not isinstance(schema, str):
        name, opened, _ = (schema.prefix if isinstance(schema, Unknown) else "").partition("(")
        result = unknown_argument(
            interpreter, "schema", schema, library, name if opened else None, ("defs", "tags")
        )
        return OperatorName.in_schema(name).name if opened else result
    names = tag_names(interpreter, tags)
    spellings = schema.spellings if isinstance(schema, LiteralText) else ()
    if None in names:
        unknown_argument(interpreter, "list of tags", tags, library, schema, ("tags",))
    interpreter.collected.declarations.append(
        DefDecl(
            schema=str(schema),
            tags=tuple(filter(None, names)),
            alias_analysis=str(alias_analysis)
            if isinstance(alias_analysis, str) and alias_analysis
            else None,
            on_repeat="replace" if custom_op else "refuse",
            custom_op=custom_op,
            marks_all=any(each.marks_all for each in spellings),
            is_inferred=is_inferred or any(isinstance(each.node, ast.arg) for each in spellings),
            inferred_instead=instead,
            needs=(
                *misuse.of_library(interpreter, library),
                *misuse.of_tags(interpreter, tags),
                *(() if tags is not None or interpreter.guards else [misuse.tags_none(interpreter)]),
            ),
            **_entry(interpreter, library, schema),
        )
    )
    if not custom_op:
        interpreter.collected.defined.add(
            f"{library.declaration.namespace}::{OperatorName.in_schema(schema).local}"
        )
    return OperatorName.in_schema(schema).name


def tag_names(interpreter: Interpreter, tags: Value) -> list[str | None]:
    """None stands for a tag that is unknown. One that is given only under a condition counts as given."""
    tags = interpreter.force(tags)
    values = [] if tags is None else [tags] if isinstance(tags, ImportedName) else items(interpreter, tags)
    forced = [interpreter.force(interpreter.narrow(value)) for value in values]
    return [tag.last if isinstance(tag, ImportedName) and ".Tag." in tag.dotted else None for tag in forced]


def impl(
    interpreter: Interpreter,
    library: LibraryObject,
    operator: Value,
    function: Value,
    key: Value,
    *,
    calling: kernels.Calling = "plain",
    fake: bool = False,
    allow_override: Value = None,
    made_by: Registering | None = None,
) -> Value:
    def add(operator: Value, key: Value, function: Value) -> None:
        name = operator_name(operator)
        if not isinstance(name, str):
            unknown_argument(interpreter, "operator's name", name, library, supplies=("kernels",))
        elif not isinstance(key, str):
            needs.record(interpreter, [] if made_by else misuse.of_kernel(interpreter, function, key))
            unknown_argument(interpreter, "dispatch key", key, library, name, ("kernels",))
        else:
            kernel, seen = kernels.describe(interpreter, function, calling, fake=fake)
            declaration = ImplDecl(
                operator=str(name),
                kernel=kernel,
                function=seen,
                key=spelled(key),
                key_at=_at(interpreter, key),
                allow_override=allow_override if isinstance(allow_override, bool) else None,
                made_by=made_by,
                needs=(
                    *(() if fake else misuse.of_library(interpreter, library)),
                    *misuse.of_overload(interpreter, operator),
                    *(() if made_by else misuse.of_kernel(interpreter, function, given_key)),
                ),
                **_entry(interpreter, library, name),
            )
            interpreter.collected.declarations.append(declaration)

    interpreter.depends_on(function)
    given_key = interpreter.force(key)
    return interpreter.each_forced(
        [operator, key_options(interpreter, key), kernels.resolved_function(interpreter, function)], add
    )


def implicit_impl(
    interpreter: Interpreter, library: LibraryObject, operator: str, key: str, *, is_second: bool = False
) -> None:
    kernel = Kernel(convention="boxed", fake=key == "Meta", implicit=True)
    entry = _entry(interpreter, library, None)
    interpreter.collected.declarations.append(
        ImplDecl(operator=operator, kernel=kernel, key=key, allow_override=is_second or None, **entry)
    )


def _fallback(interpreter: Interpreter, library: LibraryObject, function: Value, key: Value) -> None:
    if not isinstance(key, str):
        unknown_argument(interpreter, "dispatch key", key, library, supplies=("kernels",))
        return
    interpreter.depends_on(function)
    kernel, seen = kernels.describe(interpreter, kernels.resolved_function(interpreter, function), "indirect")
    entry = _entry(interpreter, library, None)
    interpreter.collected.declarations.append(
        FallbackDecl(kernel=kernel, function=seen, key=spelled(key), key_at=_at(interpreter, key), **entry)
    )


def operator_name(operator: Value) -> Value:
    """The name in a string, an operator from `torch.ops` or a `custom_op`; else the value itself."""
    if isinstance(operator, CustomOp):
        return operator.name
    if isinstance(operator, Unknown) and operator.stand_in:
        return operator.stand_in
    if isinstance(operator, ImportedName):
        match operator.dotted.split("."):
            case ["torch", "ops", namespace, name] | ["torch", "ops", namespace, name, "default"]:
                return f"{namespace}::{name}"
            case ["torch", "ops", namespace, name, overload]:
                return f"{namespace}::{name}.{overload}"
    return operator


def as_library(value: Value) -> Value:
    return value.library if isinstance(value, Instance) and value.library else value


def _entry(interpreter: Interpreter, library: LibraryObject, text: Value) -> dict[str, Any]:
    # An entry in a library that a function makes runs after that function, whoever called it.
    inherited = interpreter.residual(library.declaration.condition)
    condition = (
        inherited if interpreter.possible(inherited, interpreter.guards) else ()
    ) + interpreter.guards
    condition += tuple(guard for guard in interpreter.collected.destroyed if guard not in condition)
    return {
        "library": library.declaration,
        "origin": interpreter.origin,
        "condition": condition,
        "caught_at": interpreter.handlers.get("RuntimeError"),
        "pieces": pieces_of(text, interpreter.module),
    }


def _at(interpreter: Interpreter, text: Value) -> Location | None:
    """Where a string stands, if the user's statement spells it."""
    statement, where = interpreter.location, location_of(text, interpreter.user_statement.module)
    return where if where and statement.line <= where.line <= statement.end_line else None
