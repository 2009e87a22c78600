"""Calls of `torch.library` that fail for the kind of object that they are given, or are made on."""

from collections.abc import Iterator
from functools import partial

from opreg.index.python.imports import ImportedName
from opreg.model.needs import Need
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.operations import items
from opreg.readers.python.core.values import (
    Arguments,
    Class,
    Closure,
    CustomOp,
    LibraryObject,
    Native,
    Unknown,
    Value,
)
from opreg.readers.python.pytorch import needs
from opreg.readers.python.pytorch.lifetime import runs_whenever_made


def _always(interpreter: Interpreter, message: str, help: str, raises: str) -> Need:
    return needs.fact(interpreter, "nothing", "", "invalid-api-call", message, help, raises=raises)


def only_checked(interpreter: Interpreter, name: str) -> Native:
    """`torch.library.NAME`, which gives the dispatcher nothing, if a release has it at all."""

    def run(arguments: Arguments) -> Value:
        needs.record(interpreter, needs.signature(interpreter, name, arguments))
        return Unknown()

    return Native(run, registers=True)


def is_plain_function(value: Value) -> bool:
    """Whether it is certainly a function: a decorator that is not understood may give an operator."""
    return isinstance(value, Closure) and not value.signature_unknown


def of_target(interpreter: Interpreter, name: str, target: Value) -> Iterator[Need]:
    """For the first argument of `torch.library.NAME`, or of `Library.impl`."""
    is_overload = isinstance(target, ImportedName) and target.dotted.startswith("torch.ops.")
    if is_plain_function(target):
        message = f"`torch.library.{name}` is given a function where it wants the operator"
        yield _always(interpreter, message, 'name the operator first, as in `"acme::scale"`', "ValueError")
    elif name in ("impl", "define") and (is_overload or isinstance(target, CustomOp)):
        message = f"`torch.library.{name}` takes an operator only by its name"
        yield _always(interpreter, message, 'write it as `"acme::scale"`', "AttributeError")
    elif name == "Library.impl" and isinstance(target, CustomOp):
        message = "`torch.library.Library.impl` does not take what `custom_op` returns"
        yield _always(interpreter, message, "use its method `register_kernel`", "RuntimeError")


def first_by_position(interpreter: Interpreter, name: str) -> Need:
    """`impl` and `define` choose their signature by their first argument."""
    message = f"`torch.library.{name}` takes its first argument only by position"
    return _always(interpreter, message, "leave `qualname=` out", "TypeError")


def of_types(interpreter: Interpreter, name: str, types: Value) -> Iterator[Need]:
    """For the device types of `impl` and `register_kernel`."""
    if is_plain_function(types):
        message = f"`{name}` is given a function where it wants the device types"
        yield _always(interpreter, message, 'name the devices first, as in `"cpu"`', "TypeError")
    elif types is None and name == "impl":
        yield _always(interpreter, "`impl` does not take None for all devices", 'use "default"', "TypeError")


def of_tags(interpreter: Interpreter, tags: Value) -> Iterator[Need]:
    tags = interpreter.force(tags)
    given = items(interpreter, tags) if isinstance(tags, list | tuple) else [tags]
    for text in (each for each in given if isinstance(each, str) and each):
        message, help = f'the tag "{text}" is a string', f"write `torch.Tag.{text}`"
        yield needs.fact(interpreter, "nothing", "", "invalid-tag", message, help, raises="TypeError")


def of_library(interpreter: Interpreter, library: LibraryObject) -> Iterator[Need]:
    """For a destroyed library. Under other guards than its own, the call may precede its end."""
    if library.is_destroyed and runs_whenever_made(interpreter, library):
        yield _always(interpreter, "this library has been destroyed", "make a new one", "AssertionError")


def of_rule(interpreter: Interpreter, operator: Value, owner: Value, library: Value) -> Iterator[Need]:
    """An operator takes one `__torch_dispatch__` rule for each class. Only this file's defs are judged."""
    subject = owner.dotted if isinstance(owner, ImportedName) else isinstance(owner, Class) and owner.node
    if not (subject and isinstance(operator, str)) or library is not None or interpreter.guards:
        return
    if operator not in interpreter.collected.defined:
        return
    first = interpreter.collected.dispatch_rules.setdefault((str(operator), subject), interpreter.location)
    if first != interpreter.location:
        message = f"{operator} already has a `__torch_dispatch__` rule for this class, from line {first.line}"
        yield needs.fact(interpreter, "nothing", "", "duplicate-kernel", message, "remove one of them")


def tags_none(interpreter: Interpreter) -> Need:
    message, help = "`tags` cannot be None here", "leave it out, or pass `()`"
    return needs.fact(
        interpreter, "programs", "define-with-tags-none", "invalid-tag", message, help, raises="TypeError"
    )


def of_overload(interpreter: Interpreter, operator: Value) -> list[Need]:
    if not (isinstance(operator, ImportedName) and operator.dotted.startswith("torch.ops.")):
        return []
    if operator.dotted.count(".") != 3:
        return []
    message = f"`{operator.dotted}` stands for all the operator's overloads, and one is needed here"
    help = f"name it, as in `{operator.dotted}.default`"
    return [needs.fact(interpreter, "programs", "impl-of-packet", "invalid-api-call", message, help)]


def of_kernel(interpreter: Interpreter, function: Value, key: Value) -> list[Need]:
    need = partial(needs.fact, interpreter, "programs", raises="TypeError")
    if function is None:
        message = "the kernel is None"
        help = "pass a function; `@torch.library.impl` gives None back, so it cannot be stacked"
        return [need("kernel-not-callable", "invalid-api-call", message, help)]
    if isinstance(function, str):
        message, help = "the kernel is a string", "pass the function first, and then the dispatch key"
        return [need("kernel-not-callable", "invalid-api-call", message, help)]
    if isinstance(key, ImportedName) and key.dotted.split(".")[-2:-1] == ["DispatchKey"]:
        message, help = "the dispatch key must be a string", f'write "{key.last}"'
        return [need("library-impl-with-key-object", "invalid-api-call", message, help)]
    return []
