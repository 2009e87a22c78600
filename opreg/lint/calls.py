"""Binds the inputs' Python calls of an operator to its schemas."""

from collections.abc import Iterator

from opreg.diagnostics import Related, counted
from opreg.lint.context import LintContext
from opreg.model.declarations import OperatorUse
from opreg.model.needs import CallArguments
from opreg.schema import OperatorName, Schema
from opreg.schema.binding import Mismatch, bind_call

_MOST_CALLERS = 20


def mismatch_of(arguments: CallArguments, schema: Schema) -> Mismatch | None:
    """A `*` or `**` may supply what is missing, and cannot take away what is too much."""
    binding = bind_call(schema, arguments.positional, arguments.keywords)
    fault = binding.mismatch
    names = [each.name for each in schema.arguments]
    is_missing = fault and fault.argument in names and fault.argument not in arguments.keywords
    return None if arguments.unpacks and is_missing else fault


def may_mean(use: OperatorUse, name: OperatorName) -> bool:
    return use.overload in (None, name.overload or "default")


def uses_of(context: LintContext, name: OperatorName) -> Iterator[OperatorUse]:
    """Also under the namespaces that a placeholder may stand for."""
    for packet in (name.packet, *context.inventory.aliases(name.packet)):
        yield from (use for use in context.uses.get(packet, ()) if may_mean(use, name))


def broken_callers(context: LintContext, old: Schema, name: OperatorName) -> list[Related]:
    """Today's calls that fit the older schema, and now fail, or pass an argument to another parameter."""
    overloads = context.inventory.overloads.get(name.packet, ())
    schemas = [each.schema for overload in overloads for each in context.defs_of(overload)]
    callers = []
    for use in uses_of(context, name):
        if (arguments := use.arguments) is None or mismatch_of(arguments, old):
            continue
        meant = [each for each in schemas if may_mean(use, each.name)]
        faults = [mismatch_of(arguments, each) for each in meant]
        if not meant:
            callers += [] if use.guarded else [Related(use.location, "this call fails")]
        elif all(faults) and faults[0]:
            callers.append(Related(use.location, f"this call fails: {name} {faults[0].problem}"))
        elif len(meant) == 1 and (moved := next(_moved(old, meant[0], arguments.positional), None)):
            callers.append(Related(use.location, f"this call now passes {moved[0]} as {moved[1]}"))
    return _first_few(callers)


def _moved(old: Schema, new: Schema, positional: int) -> Iterator[tuple[str, str]]:
    """An argument that was only renamed has not moved."""
    before, after = ([each.name for each in schema.arguments] for schema in (old, new))
    pairs = zip(before[:positional], after, strict=False)
    return (pair for pair in pairs if pair[0] != pair[1] and (pair[0] in after or pair[1] in before))


def _first_few(callers: list[Related]) -> list[Related]:
    rest = callers[_MOST_CALLERS:]
    more = [Related(rest[0].location, f"the first of {counted(len(rest), 'more call')}")] if rest else []
    return [*callers[:_MOST_CALLERS], *more]
