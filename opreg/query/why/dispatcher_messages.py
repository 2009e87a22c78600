"""Reads the messages of the dispatcher: what it does not find, and registrations that collide."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import get_args

from opreg.dispatcher.records import Label
from opreg.keys import names
from opreg.query.why.fields import (
    LONGEST_FIELD,
    LONGEST_NAME,
    NAME,
    Hit,
    Message,
    Reader,
    TableRow,
    dotted,
    field,
    given,
    name_ending,
    name_until,
    named,
    place_in,
    qualified,
    word_in,
)
from opreg.query.why.paste import after, before, phrase, unbroken

_MOST_ROWS = 400
_ROW = re.compile(r"\b(\w{1,60}+): ?(fallthrough ?)?(?:registered ?at ?)")
_LABELLED_ROW = re.compile(r"\b(\w{1,60}+): ?(fallthrough )?")
_LABEL = re.compile("|".join(f"({phrase(f'[{label}]').pattern})" for label in get_args(Label)))


def _described(text: str) -> tuple[str, str]:
    """A schema or type, and the place that follows it."""
    subject = before(text, "registered at")
    return subject.strip(), place_in(text[len(subject) :])


def _listing(text: str) -> tuple[tuple[str, ...], dict[str, TableRow]]:
    """The list of filled slots that starts the text, and the table below it. Either may be cut short."""
    listed, closed, rest = text.partition("]")
    keys = [unbroken(word) for word in listed.split(",", _MOST_ROWS)]
    return tuple(filter(str.isidentifier, keys)) if closed else (), dict(_rows(rest))


def _rows(text: str) -> Iterator[tuple[str, TableRow]]:
    start = 0
    for label in islice(_LABEL.finditer(text), _MOST_ROWS):
        line, start = unbroken(text[start : label.start()][-LONGEST_FIELD:]), label.end()
        if row := _ROW.search(line) or _LABELLED_ROW.search(line):
            yield row[1], TableRow(get_args(Label)[(label.lastindex or 1) - 1], line[row.end() :])


def _missing_kernel(hit: Hit) -> Message | None:
    name, key = name_until(hit.rest, "'"), word_in(field(hit.rest[:LONGEST_FIELD], "from the '", "'"))
    filled, table = _listing(after(hit.rest, "backends: ["))
    return Message("missing-kernel", name, key, table=table, filled=filled) if name and key else None


def _no_tensor_arguments(hit: Hit) -> Message | None:
    name = qualified(unbroken(field(hit.rest, "for schema", ". This")))
    filled, table = _listing(after(hit.rest, "functions are ["))
    return Message("no-tensor-arguments", name, table=table, filled=filled)


def _no_attribute(hit: Hit) -> Message | None:
    namespace = word_in(field(hit.rest, "'", "'"))
    name = word_in(field(hit.rest, "attribute '", "'"))
    return Message("no-such-operator", f"{namespace}::{name}", variant="any") if namespace and name else None


def _no_overload(hit: Hit) -> Message | None:
    stem, overload = name_until(hit.rest, "'"), word_in(field(hit.rest, "overload name '", "'"))
    name = qualified(f"{stem}.{overload}") if stem and overload else None
    return Message("no-such-operator", name, variant="overload") if name else None


def _no_schema(hit: Hit) -> Message | None:
    has_kernels = phrase("but we found").search(hit.rest[:LONGEST_NAME])
    name = name_until(hit.rest, "but we found") if has_kernels else qualified(hit.rest)
    return Message("no-such-operator", name, variant="no def" if has_kernels else None) if name else None


def _does_not_exist(hit: Hit) -> Message | None:
    """The words are common, so they count only right after `operator` and a name."""
    leads = list(phrase("operator").finditer(hit.lead))
    words = (unbroken(hit.lead[lead.end() :]) for lead in leads)
    name = next((each for each in words if "::" in each and NAME.fullmatch(each)), None)
    return Message("no-such-operator", qualified(name)) if name else None


def _duplicate_library(hit: Hit) -> Message:
    details = given(
        first=place_in(field(hit.rest, "LIBRARY was", "; latest")),
        second=place_in(field(hit.rest, "latest registration was")),
    )
    return Message("duplicate-library", details=details, subject=word_in(field(hit.rest, "namespace", ";")))


def _duplicate_def(hit: Hit) -> Message | None:
    details = given(
        first=place_in(field(hit.rest, "Original registration:")),
        second=place_in(field(hit.rest, "Duplicate registration:", ". Original")),
    )
    name = name_until(hit.rest, "(")
    return Message("duplicate-def", name, details=details) if name else None


def _duplicate_fallback(hit: Hit) -> Message:
    details = given(
        first=place_in(field(hit.rest, "previous registration", ", new")),
        second=place_in(field(hit.rest, "new registration")),
    )
    return Message("duplicate-fallback", key=word_in(field(hit.rest, "dispatch key", ";")), details=details)


def _schema_mismatch(hit: Hit) -> Message:
    schema, defined = _described(field(hit.rest, "expected schema:", "inferred schema:"))
    inferred, registered = _described(field(hit.rest, "inferred schema:", "reason:"))
    details = given(schema=schema, schema_at=defined, kernel=inferred, kernel_at=registered)
    return Message(
        "schema-mismatch", name_until(after(hit.rest, "operator:"), "expected schema"), details=details
    )


def _two_signatures(hit: Hit) -> Message:
    details: dict[str, str | None] = {}
    for name, start, end in (
        ("first", "kernel 1:", "kernel 2:"),
        ("second", "kernel 2:", "Exception raised"),
    ):
        part = field(hit.rest, start, end)
        key, place = _described(after(part, "dispatch key:"))
        details |= {name: field(part, "", "dispatch key:"), f"{name}_key": word_in(key), f"{name}_at": place}
    return Message(
        "signature-mismatch", name_until(after(hit.rest, "operator:"), "("), details=given(**details)
    )


def _wrong_call(hit: Hit) -> Message:
    kernel, place = _described(field(hit.rest, "correct signature:", "accessed/called"))
    details = given(kernel=kernel, kernel_at=place, call=field(hit.rest, "called as:", "This likely"))
    name = name_until(after(hit.rest, "operator:"), "(")
    return Message("signature-mismatch", name, variant="call", details=details)


def _overridden(hit: Hit) -> Message:
    name = name_until(after(hit.rest, "operator:"), "(", "no debug info")
    key = word_in(field(hit.rest, "dispatch key:", "previous kernel"))
    place = place_in(field(hit.rest, "new kernel:", "(Triggered", "(function"))
    return Message("overridden-kernel", name, key, details=given(new=place))


def _override_refused(hit: Hit) -> Message | None:
    local = unbroken(field(hit.rest, "", "'s behavior")).rpartition("::")[2]
    namespace = word_in(field(hit.rest, "key and", "namespace."))
    key = word_in(field(hit.rest, "behavior for", "dispatch key"))
    name = qualified(f"{namespace}::{local}") if namespace else None
    return Message("overridden-kernel", name, key, variant="refused") if name else None


def _fake_refused(hit: Hit) -> Message | None:
    name, rival = name_until(hit.rest, "already has"), field(hit.rest, "already has")[:LONGEST_NAME]
    if not (name and rival):
        return None
    # The message for a Meta kernel names no other key.
    is_composite = phrase(f"to DispatchKey::{names.COMPOSITE_IMPLICIT}").search(rival)
    first = place_in(after(rival, "fake impl"))
    variant = "fake of composite" if is_composite else "second fake"
    return Message("overridden-kernel", name, names.META, variant, given(first=first))


def _fake_not_loaded(hit: Hit) -> Message | None:
    module = unbroken(field(hit.rest[:LONGEST_NAME], "import the '", "'"))
    name = name_ending(hit.lead)
    return Message("no-fake", name, details=given(module=module)) if name else None


def _no_derivative(hit: Hit) -> Message | None:
    is_about_autograd = phrase("' is not implemented").search(hit.rest[:LONGEST_NAME])
    name = word_in(field(hit.rest, "", "'", ":"))
    return Message("no-autograd", f"aten::{name}", variant="builtin") if name and is_about_autograd else None


def _not_differentiable(hit: Hit, start: str = "") -> Message | None:
    head = start + hit.rest[:LONGEST_NAME]
    name = phrase("is not implemented").search(head) and name_until(f"aten::{head}", "is not implemented")
    return Message("no-autograd", name, variant="builtin") if name else None


READERS: dict[str, Reader] = {
    "Could not run '": _missing_kernel,
    "were no tensor arguments": _no_tensor_arguments,
    "has kernels registered to both": named("ambiguous-kernel", lambda hit: name_ending(hit.lead)),
    "_OpNamespace'": _no_attribute,
    "underlying op of '": _no_overload,
    "not find schema for": _no_schema,
    "Unknown builtin op:": named("no-such-operator", lambda hit: _script_name(hit.rest), "any"),
    "does not exist": _does_not_exist,
    "single TORCH_LIBRARY can": _duplicate_library,
    "register an operator (": _duplicate_def,
    "multiple backend fallbacks": _duplicate_fallback,
    "Inferred operator schema": _schema_mismatch,
    "kernel C++ signatures": _two_signatures,
    "a wrong signature": _wrong_call,
    "previously registered kernel": _overridden,
    "from python overriding": _override_refused,
    "register_fake(...): the operator": _fake_refused,
    ": attempted to run this": named("no-fake", lambda hit: name_ending(hit.lead)),
    ": We could not find the fake": _fake_not_loaded,
    "registered for <CustomOpDef(": named("no-fake", lambda hit: name_until(hit.rest, ")"), "custom_op"),
    "UnsupportedOperatorException:": named("no-fake", lambda hit: dotted(hit.rest)),
    "unsupported operator:": named("no-fake", lambda hit: dotted(hit.rest)),
    ": an autograd kernel was not": named("no-autograd", lambda hit: name_ending(hit.lead)),
    "to backward through": named("no-autograd", lambda hit: name_until(hit.rest, "but no"), "custom_op"),
    "the backward or vjp method for": lambda _: Message("no-autograd", variant="function"),
    "derivative for _": lambda hit: _not_differentiable(hit, "_"),
    "derivative for '": _no_derivative,
    "derivative for aten::": _not_differentiable,
    "No such operator": named("no-such-operator", lambda hit: _with_colons(hit.head), "any"),
}


def _script_name(text: str) -> str | None:
    """TorchScript gives no overload, and ends the name with a full stop."""
    name = re.match(r"(\w+::\w+)(?:\.(?!\.)|$)", unbroken(text[:LONGEST_NAME]))
    return name and name[1]


def _with_colons(text: str) -> str | None:
    name = re.match(r"\s?\w+::\w+\b(?!\.\.\.)", text)
    return name and name[0].strip()
