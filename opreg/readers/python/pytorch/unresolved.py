"""Reports as not read the calls that look like registrations, and whose function or arguments are unknown."""

import ast
import re

from opreg.index.python.imports import ImportedName
from opreg.model.declarations import ALL_SUPPLIES, Supply
from opreg.readers.python.api_names import is_named_as_a_wrapper
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Arguments, LibraryObject, Unknown, Value, unknown
from opreg.schema import OperatorName, namespace_of

_ONLY_PYTORCHS = (
    "register_fake",
    "_register_fake",
    "register_autograd",
    "register_autocast",
    "register_vmap",
)
_END_OF_A_NAME = re.compile(r"[._][\w.]+(?=\(|$)")
_HARMLESS_MODULES = ("builtins.", "logging.", "atexit.", "weakref.", "torch.library.", "torch._library.")


def call_unknown(interpreter: Interpreter, function: Value, arguments: Arguments) -> Value:
    libraries = [value for value in arguments.values if isinstance(value, LibraryObject)]
    if isinstance(function, ImportedName) and not function.dotted.startswith(_HARMLESS_MODULES):
        if name := _generated_name(interpreter, function, arguments):
            return name
        first = arguments.bind("name")[0]
        names_operator = interpreter.registering.is_foreign_wrapper(function, first)
        if (
            libraries
            or names_operator
            or "mutates_args" in arguments.kwargs
            or is_named_as_a_wrapper(function)
        ):
            namespace, _, local = str(first).partition("::") if names_operator else (None, "", "")
            interpreter.not_read(
                f"{function.dotted} may register, and its source is not among the inputs",
                *arguments.values,
                namespace=libraries[0].declaration.namespace if libraries else namespace,
                pattern=f"{local.partition('(')[0]}*" if local else None,
                help=f'name its package too, or describe it in [tool.opreg.wrappers."{function.dotted}"]',
            )
            return Unknown(reported=True)
    elif isinstance(function, Unknown):
        if function.reported:
            return function
        if "mutates_args" in arguments.kwargs:
            interpreter.not_read("the function that is called may register, and is unknown", function)
    return unknown(function, *arguments.values)


def _generated_name(interpreter: Interpreter, function: ImportedName, arguments: Arguments) -> Unknown | None:
    """A function of a module that its package lacks is taken to put a namespace before the name that it gets.

    The result counts only where PyTorch needs just that. The namespace is named after the module.
    """
    located = interpreter.provider.locate(function)
    is_absent = function.relative and "." in function.dotted and (not located or len(located.attributes) > 1)
    name = (
        interpreter.force(arguments.args[0])
        if is_absent and len(arguments.values) == len(arguments.args) == 1
        else None
    )
    is_computed = isinstance(name, Unknown) and "namespace" in function.last
    if not (is_computed or (isinstance(name, str) and re.fullmatch(r"[\w.]+", name))):
        return None
    module = f"{function.folder}/{function.dotted.rpartition('.')[0]}"
    namespace = re.sub(r"\W+", "_", module, flags=re.ASCII).strip("_").upper()
    interpreter.placeholders.add(namespace := namespace if namespace.isidentifier() else f"_{namespace}")
    if isinstance(name, Unknown):
        return Unknown(name.from_parameter, prefix=f"{namespace}::{name.prefix}")
    return Unknown(stand_in=f"{namespace}::{name!s}")


def namespace_behind(value: Value) -> str | None:
    """Of a library or an operator that is otherwise unknown."""
    return (value.prefix.partition("::")[0] or None) if isinstance(value, Unknown) else None


def call_private(interpreter: Interpreter, function: ImportedName, arguments: Arguments) -> Value:
    first = interpreter.force(arguments.args[0]) if arguments.args else None
    namespace = None
    if isinstance(first, str) and "::" in first:
        namespace = namespace_of(first)
    reason = f"opreg does not read {function.dotted}, which is private"
    return interpreter.not_read(reason, *arguments.values, namespace=namespace)


def call_unknown_method(interpreter: Interpreter, receiver: Value, name: str, arguments: Arguments) -> Value:
    """A method with the name of one of PyTorch's, on an unknown object."""
    if isinstance(receiver, Unknown) and receiver.is_operator:
        return unknown(receiver)
    node = interpreter.current_call[1]
    text = ast.unparse(node.func if isinstance(node, ast.Call) else node)[:100]
    first = arguments.args[0] if arguments.args else None
    if name == "define":
        typical = isinstance(first, str) and "->" in first and "def " not in first
    else:
        key = arguments.bind("op_name fn dispatch_key")[2]
        is_named = isinstance(first, str) or (isinstance(key, str) and key[:1].isupper())
        typical = name == "impl" and is_named and len(arguments.values) > 1
    reported = isinstance(receiver, Unknown) and receiver.reported
    if reported or typical or name in _ONLY_PYTORCHS or "lib" in text.lower().rpartition(".")[0]:
        namespace = namespace_behind(receiver)
        is_for_one = isinstance(first, str) and name in ("define", "impl", "_register_fake")
        local = OperatorName.in_schema(str(first)).local if is_for_one else ""
        interpreter.not_read(
            f"the object in `{text}` is unknown",
            receiver,
            namespace=namespace,
            supplies=("defs", "tags") if name == "define" else ("kernels",),
            pattern=local or None,
        )
    return unknown(receiver)


def unknown_argument(
    interpreter: Interpreter,
    what: str,
    value: Value,
    library: LibraryObject | None = None,
    operator: str | None = None,
    supplies: tuple[Supply, ...] = ALL_SUPPLIES,
) -> Unknown:
    """Reports a value that is not known. `operator` is the name or schema of the only one that it affects."""
    namespace = library.declaration.namespace if library else None
    if not namespace and isinstance(value, Unknown) and "::" in value.prefix:
        namespace = namespace_of(value.prefix)
    reason = (isinstance(value, Unknown) and value.reason) or f"the {what} is only known at run time"
    full_name = f"{namespace}::{OperatorName.in_schema(operator).local}" if namespace and operator else None
    pattern = _pattern(value, bool(library)) if isinstance(value, Unknown) and not operator else None
    help = "name it with `computed-key` in [tool.opreg]" if what == "dispatch key" else None
    return interpreter.not_read(
        reason, value, namespace=namespace, operator=full_name, help=help, supplies=supplies, pattern=pattern
    )


def _pattern(name: Unknown, is_local: bool) -> str | None:
    """What is known of the part of a name or schema that follows the namespace."""
    if "::" in name.suffix and (local := OperatorName.in_schema(name.suffix).local).isidentifier():
        return f"{local}*"
    start = name.prefix.rpartition("::")[2] if is_local or "::" in name.prefix else ""
    end = _END_OF_A_NAME.match(name.suffix)
    pattern = f"{start if start.isidentifier() else ''}*{end[0] if end else ''}"
    return None if pattern == "*" else pattern
