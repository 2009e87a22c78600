"""PyTorch's `Library`: the one place where values become declarations."""

import ast
from typing import Any, Literal

from opreg.diagnostics import Diagnostic, Location
from opreg.dispatcher.kernels import Kernel
from opreg.model.declarations import DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.python import kernels
from opreg.readers.python.api_names import LIBRARY_LEADS
from opreg.readers.python.dispatch_keys import key_options, spelled
from opreg.readers.python.imports import Name
from opreg.readers.python.lifetime import is_collected
from opreg.readers.python.machine import Machine
from opreg.readers.python.operations import items
from opreg.readers.python.values import Arguments, CustomOp, Instance, Library, Unknown, Value, Written


def create(machine: Machine, arguments: Arguments) -> Value:
    kept_alive = not is_collected(machine, arguments.scope)

    def make(namespace: Value, kind: Value, key: Value) -> Value:
        if not (isinstance(namespace, str) and isinstance(kind, str) and isinstance(key, str)):
            known = str(namespace) if isinstance(namespace, str) else None
            return machine.not_read(
                "the library's arguments are not constant", namespace, kind, key, namespace=known
            )
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            message = f'"{kind}" is no kind of library'
            help = 'use "DEF", "FRAGMENT" or "IMPL"'
            machine.findings.diagnostics.append(
                Diagnostic("invalid-library", "error", message, machine.location, help=help)
            )
            return Unknown(prefix=f"{namespace}::", reported=True)
        library = implied(
            machine, namespace, kind, key=spelled(key), key_at=_at(machine, key), kept_alive=kept_alive
        )
        machine.findings.declarations.append(library.declaration)
        machine.findings.leads.update((*LIBRARY_LEADS, *[".fallback("] * (namespace == "_")))
        return library

    namespace, kind, key = arguments.bind("ns kind dispatch_key", dispatch_key="")
    return machine.each_forced([namespace, kind, key_options(machine, key)], make)


def implied(machine: Machine, namespace: str, kind: str = "FRAGMENT", **fields: Any) -> Library:
    """A library made by the current statement. Only the entries that are added to it are recorded."""
    fields |= {"kind": str(kind), "origin": machine.origin, "condition": machine.guards}
    return Library(LibraryDecl(namespace=str(namespace), dialect="python", **fields))


def call_method(machine: Machine, library: Library, name: str, arguments: Arguments) -> Value:
    if name == "define":
        schema, alias_analysis, tags = arguments.bind(
            "schema alias_analysis tags", alias_analysis="", tags=()
        )
        return machine.each_forced(
            [schema, alias_analysis, tags], lambda s, a, t: define(machine, library, s, t, a)
        )
    if name == "fallback":
        function, key, with_keyset = arguments.bind(
            "fn dispatch_key with_keyset", dispatch_key="", with_keyset=False
        )
        return machine.each_forced(
            [key_options(machine, key)], lambda k: _fallback(machine, library, function, k)
        )
    if name == "_register_fake":
        operator, function, _, override = arguments.bind(
            "op_name fn _stacklevel allow_override", allow_override=None
        )
        return impl(machine, library, operator, function, "Meta", fake=True, allow_override=override)
    operator, function, key, with_keyset, override = arguments.bind(
        "op_name fn dispatch_key with_keyset allow_override",
        dispatch_key="",
        with_keyset=False,
        allow_override=None,
    )
    calling: kernels.Calling = (
        "plain" if with_keyset is False else "keyset" if with_keyset is True else "indirect"
    )
    return impl(machine, library, operator, function, key, calling=calling, allow_override=override)


def define(
    machine: Machine,
    library: Library,
    schema: Value,
    tags: Value = (),
    alias_analysis: Value = "",
    *,
    on_repeat: Literal["refuse", "replace"] = "refuse",
) -> Value:
    if not isinstance(schema, str):
        name, opened, _ = (schema.prefix if isinstance(schema, Unknown) else "").partition("(")
        result = unreadable(machine, "schema", schema, library, name if opened else None)
        return _local_name(name) if opened else result
    names = tag_names(machine, tags)
    if None in names:
        unreadable(machine, "list of tags", tags, library, schema)
    machine.findings.declarations.append(
        DefDecl(
            schema=str(schema),
            tags=tuple(filter(None, names)),
            alias_analysis=str(alias_analysis)
            if isinstance(alias_analysis, str) and alias_analysis
            else None,
            on_repeat=on_repeat,
            **_entry(machine, library, schema),
        )
    )
    return _local_name(schema)


def _local_name(schema: str) -> str:
    return schema.partition("(")[0].strip().rpartition("::")[2]


def tag_names(machine: Machine, tags: Value) -> list[str | None]:
    """None stands for a tag that is unknown. One that is given only under a condition counts as given."""
    tags = machine.force(tags)
    values = [] if tags is None else [tags] if isinstance(tags, Name) else items(machine, tags)
    forced = [machine.force(machine.narrow(value)) for value in values]
    return [tag.last if isinstance(tag, Name) and ".Tag." in tag.dotted else None for tag in forced]


def impl(
    machine: Machine,
    library: Library,
    operator: Value,
    function: Value,
    key: Value,
    *,
    calling: kernels.Calling = "plain",
    fake: bool = False,
    allow_override: Value = None,
    replaces: bool = False,
) -> None:
    def add(operator: Value, key: Value, function: Value) -> None:
        name = operator_name(operator)
        if not isinstance(name, str):
            unreadable(machine, "operator's name", name, library)
        elif not isinstance(key, str):
            unreadable(machine, "dispatch key", key, library, name)
        else:
            kernel, seen = kernels.describe(machine, function, calling, fake=fake)
            declaration = ImplDecl(
                operator=str(name),
                kernel=kernel,
                function=seen,
                key=spelled(key),
                key_at=_at(machine, key),
                allow_override=allow_override if isinstance(allow_override, bool) else None,
                replaces=replaces,
                **_entry(machine, library, name),
            )
            machine.findings.declarations.append(declaration)

    machine.depends_on(function)
    machine.each_forced([operator, key_options(machine, key), kernels.settled(machine, function)], add)


def implicit_impl(machine: Machine, library: Library, operator: str, key: str) -> None:
    kernel = Kernel(convention="boxed", fake=key == "Meta", implicit=True)
    entry = _entry(machine, library, None)
    machine.findings.declarations.append(ImplDecl(operator=operator, kernel=kernel, key=key, **entry))


def _fallback(machine: Machine, library: Library, function: Value, key: Value) -> None:
    if not isinstance(key, str):
        unreadable(machine, "dispatch key", key, library)
        return
    machine.depends_on(function)
    kernel, seen = kernels.describe(machine, kernels.settled(machine, function), "indirect")
    entry = _entry(machine, library, None)
    machine.findings.declarations.append(
        FallbackDecl(kernel=kernel, function=seen, key=spelled(key), key_at=_at(machine, key), **entry)
    )


def operator_name(operator: Value) -> Value:
    """The name in a string, an operator from `torch.ops` or a `custom_op`; else the value itself."""
    if isinstance(operator, CustomOp):
        return operator.name
    if isinstance(operator, Name):
        match operator.dotted.split("."):
            case ["torch", "ops", namespace, name] | ["torch", "ops", namespace, name, "default"]:
                return f"{namespace}::{name}"
            case ["torch", "ops", namespace, name, overload]:
                return f"{namespace}::{name}.{overload}"
    return operator


def as_library(value: Value) -> Value:
    return value.library if isinstance(value, Instance) and value.library else value


def unreadable(
    machine: Machine, what: str, value: Value, library: Library | None = None, operator: str | None = None
) -> Unknown:
    """Reports a value that is not known. `operator` is the name or schema of the only one that it affects."""
    namespace = library.declaration.namespace if library else None
    if not namespace and isinstance(value, Unknown) and "::" in value.prefix:
        namespace = value.prefix.partition("::")[0]
    reason = (isinstance(value, Unknown) and value.reason) or f"the {what} is only known at run time"
    full_name = f"{namespace}::{_local_name(operator)}" if namespace and operator else None
    return machine.not_read(reason, value, namespace=namespace, operator=full_name)


def _entry(machine: Machine, library: Library, text: Value) -> dict[str, Any]:
    # An entry in a library that a function makes runs after that function, whoever called it.
    inherited = machine.residual(library.declaration.condition)
    condition = (inherited if machine.possible(inherited, machine.guards) else ()) + machine.guards
    return {
        "library": library.declaration,
        "origin": machine.origin,
        "condition": condition,
        "text_at": _at(machine, text),
    }


def _at(machine: Machine, text: Value) -> Location | None:
    """Where a literal's text stands, if the user's statement holds it letter for letter."""
    if not isinstance(text, Written) or not text or text.outline is not machine.site[0]:
        return None
    node: ast.expr = text.node
    statement = machine.site[1]
    if node.lineno != node.end_lineno or not statement.lineno <= node.lineno <= (statement.end_lineno or 0):
        return None
    location = text.outline.location(node)
    literal = text.outline.lines[node.lineno - 1][location.column - 1 : location.end_column - 1]
    opening = len(literal) - len(literal.lstrip("rRuU").lstrip("'\""))
    if literal[opening:].rstrip("'\"") != text:
        return None
    column = location.column + opening
    return Location(location.path, location.line, column, location.line, column + len(text))
