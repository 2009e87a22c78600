"""A source file of kernels that only raise, with their registration."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opreg.diagnostics import InputError, counted, listed
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.keys import names
from opreg.keys.renaming import key_meant
from opreg.source.kinds import Language
from opreg.writers.stubs.cpp import cpp_file
from opreg.writers.stubs.python import python_file
from opreg.writers.stubs.stub import Stub, distinct

__all__ = ["Language", "Stubs", "stubs"]

_MOST_NAMED = 3


class Stubs(NamedTuple):
    text: str
    notices: list[str]


def stubs(dispatcher: Dispatcher, typed: Sequence[str], key: str, language: Language) -> Stubs:
    base, key = dispatcher.base, key_meant(key, dispatcher.keys)
    operators = list({each.name: each for each in map(dispatcher.operator, typed)}.values())
    is_fake = key == names.META and language == "python"
    if language == "python" and key in base.rules.unnamed_in_python:
        raise InputError(f"`torch.library` has no name for {key}", help="write these kernels in C++")
    functions = distinct(
        f"{each.name.partition('::')[2].replace('.', '_')}_{'fake' if is_fake else key.lower()}"
        for each in operators
    )
    wanted = [
        _stub(operator, function, is_fake) for operator, function in zip(operators, functions, strict=True)
    ]
    text = cpp_file(base, wanted, key) if language == "c++" else python_file(base, wanted, key)
    return Stubs(text, list(_notices(dispatcher, operators, key, language)))


def _stub(operator: Operator, function: str, is_fake: bool) -> Stub:
    if operator.schema is None:
        raise InputError(f"{operator.name} has no def", help="add the file that defines it with `-r`")
    if is_fake and operator.active_kernel(names.COMPOSITE_IMPLICIT):
        message = f"{operator.name} has a {names.COMPOSITE_IMPLICIT} kernel, so PyTorch refuses a fake for it"
        raise InputError(message, help="it needs none: tracing runs that kernel")
    return Stub(operator, operator.schema, function)


def _notices(
    dispatcher: Dispatcher, operators: list[Operator], key: str, language: Language
) -> Iterator[str]:
    taken = [each for each in operators if (old := each.active_kernel(key)) and not old.kernel.implicit]
    if taken:
        yield f"there is a {key} kernel already for {_some(taken)}"
    composites = [each for each in operators if each.active_kernel(names.COMPOSITE_IMPLICIT)]
    if composites and dispatcher.keys.is_backend(key):
        yield (
            f"autograd goes through the composite of {_some(composites)}; "
            f"a {key} kernel takes its place, and then needs an Autograd kernel too"
        )
    if language == "c++" and not dispatcher.base.facts_are_exact:
        yield "aten's C++ types are those of the nearest bundled release"


def _some(operators: list[Operator]) -> str:
    rest = [counted(len(operators) - _MOST_NAMED, "other")] if operators[_MOST_NAMED:] else []
    return listed([*(each.name for each in operators[:_MOST_NAMED]), *rest])
