"""The lines of a project that a change of PyTorch reaches: its calls and its kernels."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, Location, Severity
from opreg.dispatcher.base import Base
from opreg.loader import Build
from opreg.model.declarations import OperatorUse
from opreg.model.needs import CallArguments
from opreg.schema import GRAMMAR_PROBES, Schema, SchemaError, parse_schema
from opreg.schema.binding import bind_call
from opreg.schema.compatibility import breaking_change


class Break(Struct, frozen=True):
    path: str
    line: int
    column: int
    message: str
    severity: Severity
    """A note is a change that the line may or may not survive."""
    operator: str | None
    rule: str | None = None
    """The rule under which `lint` reports it, if it does."""


def break_of(diagnostic: Diagnostic) -> Break:
    return _at(
        diagnostic.location, diagnostic.message, diagnostic.severity, diagnostic.operator, diagnostic.rule
    )


def broken_calls(uses: Iterable[OperatorUse], old: Base, new: Base) -> Iterator[Break]:
    """A call through a packet counts only if no overload that it may have reached survives."""
    for use in uses:
        packet = f"{use.namespace}::{use.name}"
        name = packet if use.overload in (None, "default") else f"{packet}.{use.overload}"
        reached = [each for each in old.overloads(packet) if use.overload is None or each == name]
        if use.guarded or use.follows_version_test or not reached:
            continue
        kept = [each for each in new.overloads(packet) if use.overload is None or each == name]
        if not kept:
            if not use.through_variable:
                yield _at(use.location, f"{name} is used here, and is gone", "warning", name, "undefined-use")
            continue
        before = [it for each in reached for it in _schemas(old, each) if _as_called(it, use.arguments)]
        after = [it for each in kept for it in _schemas(new, each)]
        if before and after and all(_change(was, now, use.arguments) for was in before for now in after):
            was = before[0]
            now = next((each for each in after if each.name == was.name), None)
            reason = _change(was, now, use.arguments) if now else f"its overload {was.name} is gone"
            yield _at(use.location, f"{name} is used here, and has changed: {reason}", "warning", name)


def unchecked_kernels(build: Build, old: Base, new: Base) -> Iterator[Break]:
    """Kernels whose arguments or results changed, and whose own types no rule can hold against the schema."""
    for planned in (each for group in build.inventory.impls.values() for each in group):
        it, name = planned.declaration, str(planned.name)
        if it.kernel.convention == "unboxed" and not it.kernel.signature:
            for was, now in zip(_schemas(old, name), _schemas(new, name), strict=False):
                if _types(was) != _types(now):
                    message = f"this kernel must follow a new schema: {now}"
                    yield _at(it.origin.location, message, "note", name)


def _at(
    where: Location, message: str, severity: Severity, operator: str | None, rule: str | None = None
) -> Break:
    return Break(where.path, where.line, where.column, message, severity, operator, rule)


def _schemas(base: Base, name: str) -> Iterator[Schema]:
    for text in base.schemas(name):
        try:
            yield parse_schema(text, grammar=frozenset(GRAMMAR_PROBES))
        except SchemaError:
            # PyTorch prints a few that it cannot parse itself.
            continue


def _types(schema: Schema) -> object:
    return [[each.type.erased for each in part] for part in (schema.arguments, schema.returns)]


def _as_called(schema: Schema, call: CallArguments | None) -> bool:
    return call is None or call.unpacks or not bind_call(schema, call.positional, call.keywords).mismatch


def _change(old: Schema, new: Schema, call: CallArguments | None) -> str | None:
    """Why a call that fits `old` does not mean the same to `new`. Names count only as keywords."""
    old = replace(old, name=new.name, returns=tuple(replace(each, name="") for each in old.returns))
    new = replace(new, returns=tuple(replace(each, name="") for each in new.returns))
    if call is None or call.unpacks:
        return breaking_change(old, new)
    before, after = (bind_call(each, call.positional, call.keywords) for each in (old, new))
    if after.mismatch:
        return f"it now {after.mismatch.problem}"
    # Each argument is known by what the call gives it, else by its name.
    taken = {
        each.name if source is None else source: each
        for source, each in zip(after.sources, new.arguments, strict=True)
    }
    pairs = []
    for source, was in zip(before.sources, old.arguments, strict=True):
        if now := taken.get(was.name if source is None else source):
            # The default of an argument that is passed does not matter.
            default = was.default_text if source is None else None
            pairs.append(
                (
                    replace(was, keyword_only=False, default_text=default),
                    replace(now, name=was.name, keyword_only=False),
                )
            )
    return breaking_change(
        replace(old, arguments=tuple(was for was, _ in pairs)),
        replace(new, arguments=tuple(now for _, now in pairs)),
    )
