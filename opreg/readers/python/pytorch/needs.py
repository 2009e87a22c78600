"""Records what a call of `torch.library` needs of PyTorch. The loader, which knows the release, judges it."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from opreg.diagnostics import RuleName
from opreg.model.declarations import Entry
from opreg.model.needs import BareCall, CallArguments, CallNeed, FactNeed, FactTable, Need
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Arguments, Native, Unknown, Value


def needing(interpreter: Interpreter, needs: Sequence[Need], run: Callable[[], Value]) -> Value:
    """Runs a call, and gives the needs to what it registers, at once or as the decorator that it returns."""
    declarations = interpreter.collected.declarations
    count = len(declarations)
    result = run()
    if not needs:
        return result
    entries = [(i, each) for i, each in enumerate(declarations[count:], count) if isinstance(each, Entry)]
    for index, entry in entries:
        declarations[index] = replace(entry, needs=(*needs, *entry.needs))

    def hand_on(value: Value) -> Value:
        # The call is judged alone, unless its result is applied as a decorator.
        record(interpreter, needs)
        if not (isinstance(value, Native) and value.registers):
            return value
        calls, alone = interpreter.collected.calls, _bare(interpreter, needs)

        def apply(arguments: Arguments) -> Value:
            calls.pop(alone, None)
            return needing(interpreter, needs, lambda: value.run(arguments))

        return Native(apply, registers=True)

    return result if entries else interpreter.each(result, hand_on)


def record(interpreter: Interpreter, needs: Sequence[Need], operator: str | None = None) -> None:
    """For a call that gives no entry."""
    if needs:
        interpreter.collected.calls[_bare(interpreter, needs, operator)] = None


def _bare(interpreter: Interpreter, needs: Sequence[Need], operator: str | None = None) -> BareCall:
    return BareCall(interpreter.location, tuple(needs), interpreter.guards, operator and str(operator))


def refuse(interpreter: Interpreter, rule: RuleName, message: str, help: str, prefix: str = "") -> Unknown:
    """Reports a call that every release refuses, and gives the value that stands for its result."""
    record(interpreter, [fact(interpreter, "nothing", "", rule, message, help, raises="ValueError")])
    return Unknown(prefix=prefix, reported=True)


def signature(interpreter: Interpreter, name: str, arguments: Arguments) -> list[Need]:
    """That `torch.library.NAME` exists, and takes the arguments."""
    given = CallArguments(len(arguments.args), tuple(map(str, arguments.kwargs)), arguments.rest is not None)
    handler = interpreter.handlers.get("TypeError") or interpreter.handlers.get("AttributeError")
    return [CallNeed(name, given, name in interpreter.tested_api, handler)]


def fact(
    interpreter: Interpreter,
    table: FactTable,
    row: str,
    rule: RuleName,
    message: str,
    help: str,
    *,
    raises: str = "RuntimeError",
) -> FactNeed:
    """`raises` is the exception with which PyTorch refuses."""
    return FactNeed(table, str(row), rule, message, help, interpreter.handlers.get(raises))
