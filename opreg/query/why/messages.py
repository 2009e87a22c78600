"""Finds PyTorch's messages in a paste, by a few distinctive words of each, and takes the facts from them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Literal, get_args

from msgspec import Struct

from opreg.dispatcher.records import Label
from opreg.keys import names
from opreg.query.why.paste import after, before, cleaned, phrase, unbroken

Kind = Literal[
    "missing-kernel",
    "no-tensor-arguments",
    "ambiguous-kernel",
    "no-such-operator",
    "duplicate-library",
    "duplicate-def",
    "duplicate-fallback",
    "schema-mismatch",
    "signature-mismatch",
    "overridden-kernel",
    "no-fake",
    "no-autograd",
]

MAX_REPEATS = 500
"""Of one kind of message in a paste, only the first this many are read."""
_LONGEST_MESSAGE = 64 * 1024
_LONGEST_FIELD = 4096
_LONGEST_NAME = 400
_MOST_ROWS = 400
_NAME = re.compile(r"(\w+)(?:::|\.)(\w+)(\.\w+)?")
_PLACE = re.compile(r".{1,1000}?:\d+")
_ROW = re.compile(r"\b(\w{1,60}+): ?(fallthrough ?)?(?:registered ?at ?)")
_LABELLED_ROW = re.compile(r"\b(\w{1,60}+): ?(fallthrough )?")
_LABEL = re.compile("|".join(f"({phrase(f'[{label}]').pattern})" for label in get_args(Label)))


class TableRow(Struct, frozen=True):
    label: Label
    place: str


class Message(Struct, frozen=True):
    """What one message says."""

    kind: Kind
    operator: str | None = None
    key: str | None = None
    variant: str | None = None
    """Which of the kind's several messages it is."""
    facts: dict[str, str] = {}
    table: dict[str, TableRow] = {}
    filled: tuple[str, ...] = ()
    """The slots that it lists as filled."""


class _Hit(Struct, frozen=True):
    """The text on both sides of a message's distinctive words."""

    lead: str
    rest: str


def recognise(text: str) -> list[Message]:
    """In the order of the paste. Of those that say the same, as from several ranks, the fullest is kept."""
    text = cleaned(text)
    found = [
        (match.start(), match.end(), read)
        for words, read in _READERS.items()
        for match in islice(phrase(words).finditer(text), MAX_REPEATS)
    ]
    found.sort(key=lambda each: each[0])
    messages: dict[tuple[str | None, ...], Message] = {}
    for (start, end, read), limit in zip(found, [*(each[0] for each in found[1:]), len(text)], strict=False):
        hit = _Hit(
            text[max(start - _LONGEST_NAME, 0) : start], text[end : min(limit, end + _LONGEST_MESSAGE)]
        )
        if message := read(hit):
            subject = message.kind, message.operator, message.key, message.facts.get("namespace")
            if subject not in messages or _fullness(message) > _fullness(messages[subject]):
                messages[subject] = message
    vaguer = {each for subject in messages for each in _vaguer(subject)}
    return [message for subject, message in messages.items() if subject not in vaguer]


def _vaguer(subject: tuple[str | None, ...]) -> set[tuple[str | None, ...]]:
    """The same message with fewer details, as when pytest's summary cuts it short."""
    kind, *details = subject
    return {(kind, *kept) for kept in product(*({each, None} for each in details))} - {subject}


def is_shared_place(place: str) -> bool:
    """Many libraries share a line inside `torch.library`, and PyTorch 2.4 names no file for any in Python."""
    path = place.replace("\\", "/")
    return any(part in path for part in ("torch/library.py", "torch/_library/", "/dev/null"))


def _fullness(message: Message) -> int:
    return len(message.table) + len(message.filled) + len(message.facts)


def _qualified(text: str) -> str | None:
    """The operator whose name, in either spelling, starts the text, unless it is cut short."""
    head = text.strip()[:_LONGEST_NAME]
    name = _NAME.match(head)
    if not name or head.startswith(("...", "\u2026"), name.end()):
        return None
    return f"{name[1]}::{name[2]}{name[3] or ''}".removesuffix(".default")


def _field(text: str, start: str, *ends: str) -> str:
    return before((after(text, start) if start else text)[:_LONGEST_FIELD], *ends).strip()


def _name_until(text: str, *ends: str) -> str | None:
    return _qualified(unbroken(_field(text, "", *ends)))


def _name_ending(lead: str) -> str | None:
    """The name that ends the text. It starts on the last line unless that holds only its end."""
    lines = lead.rstrip().split("\n")
    for count in (1, 2):
        word = "".join(lines[-count:]).rpartition(" ")[2]
        if name := re.search(r"\b\w+::\w+(\.\w+)?$", word):
            return name[0]
    return None


def _word(text: str) -> str | None:
    word = re.fullmatch(r"\w{1,200}", unbroken(text))
    return word and word[0]


def _place(text: str) -> str:
    """Whatever a registration's debug text is; usually it names a file and line."""
    located = phrase("registered at").match(text.lstrip())
    if not located:
        return text.strip().partition("\n")[0][:_LONGEST_NAME]
    path = text.lstrip()[located.end() :][:_LONGEST_FIELD]
    place = _PLACE.match(unbroken(path))
    return place[0] if place else path.strip().partition("\n")[0]


def _facts(**facts: str | None) -> dict[str, str]:
    return {name: value for name, value in facts.items() if value}


def _described(text: str) -> tuple[str, str]:
    """A schema or type, and the place that follows it."""
    subject = before(text, "registered at")
    return subject.strip(), _place(text[len(subject) :])


def _listing(text: str) -> tuple[tuple[str, ...], dict[str, TableRow]]:
    """The list of filled slots that starts the text, and the table below it. Either may be cut short."""
    listed, closed, rest = text.partition("]")
    keys = [unbroken(word) for word in listed.split(",", _MOST_ROWS)]
    return tuple(filter(str.isidentifier, keys)) if closed else (), dict(_rows(rest))


def _rows(text: str) -> Iterator[tuple[str, TableRow]]:
    start = 0
    for label in islice(_LABEL.finditer(text), _MOST_ROWS):
        line, start = unbroken(text[start : label.start()][-_LONGEST_FIELD:]), label.end()
        if row := _ROW.search(line) or _LABELLED_ROW.search(line):
            yield row[1], TableRow(get_args(Label)[(label.lastindex or 1) - 1], line[row.end() :])


def _missing_kernel(hit: _Hit) -> Message | None:
    name, key = _name_until(hit.rest, "'"), _word(_field(hit.rest[:_LONGEST_FIELD], "from the '", "'"))
    filled, table = _listing(after(hit.rest, "backends: ["))
    return Message("missing-kernel", name, key, table=table, filled=filled) if name and key else None


def _no_tensor_arguments(hit: _Hit) -> Message | None:
    name = _qualified(unbroken(_field(hit.rest, "for schema", ". This")))
    filled, table = _listing(after(hit.rest, "functions are ["))
    return Message("no-tensor-arguments", name, table=table, filled=filled)


def _no_attribute(hit: _Hit) -> Message | None:
    namespace = _word(_field(hit.rest, "'", "'"))
    name = _word(_field(hit.rest, "attribute '", "'"))
    return Message("no-such-operator", f"{namespace}::{name}", variant="any") if namespace and name else None


def _no_overload(hit: _Hit) -> Message | None:
    stem, overload = _name_until(hit.rest, "'"), _word(_field(hit.rest, "overload name '", "'"))
    name = _qualified(f"{stem}.{overload}") if stem and overload else None
    return Message("no-such-operator", name, variant="overload") if name else None


def _no_schema(hit: _Hit) -> Message | None:
    has_kernels = phrase("but we found").search(hit.rest[:_LONGEST_NAME])
    name = _name_until(hit.rest, "but we found") if has_kernels else _qualified(hit.rest)
    return Message("no-such-operator", name, variant="no def" if has_kernels else None) if name else None


def _does_not_exist(hit: _Hit) -> Message | None:
    """The words are common, so they count only right after `operator` and a name."""
    leads = list(phrase("operator").finditer(hit.lead))
    words = (unbroken(hit.lead[lead.end() :]) for lead in leads)
    name = next((each for each in words if "::" in each and _NAME.fullmatch(each)), None)
    return Message("no-such-operator", _qualified(name)) if name else None


def _duplicate_library(hit: _Hit) -> Message:
    facts = _facts(
        namespace=_word(_field(hit.rest, "namespace", ";")),
        first=_place(_field(hit.rest, "LIBRARY was", "; latest")),
        second=_place(_field(hit.rest, "latest registration was")),
    )
    return Message("duplicate-library", facts=facts)


def _duplicate_def(hit: _Hit) -> Message | None:
    facts = _facts(
        first=_place(_field(hit.rest, "Original registration:")),
        second=_place(_field(hit.rest, "Duplicate registration:", ". Original")),
    )
    name = _name_until(hit.rest, "(")
    return Message("duplicate-def", name, facts=facts) if name else None


def _duplicate_fallback(hit: _Hit) -> Message:
    facts = _facts(
        first=_place(_field(hit.rest, "previous registration", ", new")),
        second=_place(_field(hit.rest, "new registration")),
    )
    return Message("duplicate-fallback", key=_word(_field(hit.rest, "dispatch key", ";")), facts=facts)


def _schema_mismatch(hit: _Hit) -> Message:
    schema, defined = _described(_field(hit.rest, "expected schema:", "inferred schema:"))
    inferred, registered = _described(_field(hit.rest, "inferred schema:", "reason:"))
    facts = _facts(schema=schema, schema_at=defined, kernel=inferred, kernel_at=registered)
    return Message(
        "schema-mismatch", _name_until(after(hit.rest, "operator:"), "expected schema"), facts=facts
    )


def _two_signatures(hit: _Hit) -> Message:
    facts: dict[str, str | None] = {}
    for name, start, end in (
        ("first", "kernel 1:", "kernel 2:"),
        ("second", "kernel 2:", "Exception raised"),
    ):
        part = _field(hit.rest, start, end)
        key, place = _described(after(part, "dispatch key:"))
        facts |= {name: _field(part, "", "dispatch key:"), f"{name}_key": _word(key), f"{name}_at": place}
    return Message(
        "signature-mismatch", _name_until(after(hit.rest, "operator:"), "("), facts=_facts(**facts)
    )


def _wrong_call(hit: _Hit) -> Message:
    kernel, place = _described(_field(hit.rest, "correct signature:", "accessed/called"))
    facts = _facts(kernel=kernel, kernel_at=place, call=_field(hit.rest, "called as:", "This likely"))
    name = _name_until(after(hit.rest, "operator:"), "(")
    return Message("signature-mismatch", name, variant="call", facts=facts)


def _overridden(hit: _Hit) -> Message:
    name = _name_until(after(hit.rest, "operator:"), "(", "no debug info")
    key = _word(_field(hit.rest, "dispatch key:", "previous kernel"))
    place = _place(_field(hit.rest, "new kernel:", "(Triggered", "(function"))
    return Message("overridden-kernel", name, key, facts=_facts(new=place))


def _override_refused(hit: _Hit) -> Message | None:
    local = unbroken(_field(hit.rest, "", "'s behavior")).rpartition("::")[2]
    namespace = _word(_field(hit.rest, "key and", "namespace."))
    key = _word(_field(hit.rest, "behavior for", "dispatch key"))
    name = _qualified(f"{namespace}::{local}") if namespace else None
    return Message("overridden-kernel", name, key, variant="refused") if name else None


def _fake_refused(hit: _Hit) -> Message | None:
    name, rival = _name_until(hit.rest, "already has"), _field(hit.rest, "already has")[:_LONGEST_NAME]
    if not (name and rival):
        return None
    # The message for a Meta kernel names no other key.
    is_composite = phrase(f"to DispatchKey::{names.COMPOSITE_IMPLICIT}").search(rival)
    first = _place(after(rival, "fake impl"))
    variant = "fake of composite" if is_composite else "second fake"
    return Message("overridden-kernel", name, names.META, variant, _facts(first=first))


def _fake_not_loaded(hit: _Hit) -> Message | None:
    module = unbroken(_field(hit.rest[:_LONGEST_NAME], "import the '", "'"))
    name = _name_ending(hit.lead)
    return Message("no-fake", name, facts=_facts(module=module)) if name else None


_Reader = Callable[[_Hit], Message | None]


def _named(kind: Kind, find: Callable[[_Hit], str | None], variant: str | None = None) -> _Reader:
    return lambda hit: Message(kind, name, variant=variant) if (name := find(hit)) else None


def _no_derivative(hit: _Hit) -> Message | None:
    is_about_autograd = phrase("' is not implemented").search(hit.rest[:_LONGEST_NAME])
    name = _word(_field(hit.rest, "", "'", ":"))
    return Message("no-autograd", f"aten::{name}", variant="builtin") if name and is_about_autograd else None


def _not_differentiable(hit: _Hit) -> Message | None:
    head = hit.rest[:_LONGEST_NAME]
    name = phrase("is not implemented").search(head) and _name_until(f"aten::{head}", "is not implemented")
    return Message("no-autograd", name, variant="builtin") if name else None


_READERS: dict[str, _Reader] = {
    "Could not run '": _missing_kernel,
    "were no tensor arguments": _no_tensor_arguments,
    "has kernels registered to both": _named("ambiguous-kernel", lambda hit: _name_ending(hit.lead)),
    "_OpNamespace'": _no_attribute,
    "underlying op of '": _no_overload,
    "not find schema for": _no_schema,
    "Unknown builtin op:": _named("no-such-operator", lambda hit: _script_name(hit.rest), "any"),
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
    ": attempted to run this": _named("no-fake", lambda hit: _name_ending(hit.lead)),
    ": We could not find the fake": _fake_not_loaded,
    "registered for <CustomOpDef(": _named("no-fake", lambda hit: _name_until(hit.rest, ")"), "custom_op"),
    "UnsupportedOperatorException:": _named("no-fake", lambda hit: _dotted(hit.rest)),
    "unsupported operator:": _named("no-fake", lambda hit: _dotted(hit.rest)),
    ": an autograd kernel was not": _named("no-autograd", lambda hit: _name_ending(hit.lead)),
    "to backward through": _named("no-autograd", lambda hit: _name_until(hit.rest, "but no"), "custom_op"),
    "derivative for '": _no_derivative,
    "derivative for aten::": _not_differentiable,
}


def _dotted(text: str) -> str | None:
    """Only a whole `namespace.name.overload` counts, as other tools use the same words."""
    head = text[:_LONGEST_NAME]
    name = re.match(r"\w+\.\w+\.default", unbroken(head)) or re.match(r"\s?\w+\.\w+\.\w+\.{0,3}", head)
    return name and _qualified(name[0])


def _script_name(text: str) -> str | None:
    """TorchScript gives no overload, and ends the name with a full stop."""
    name = re.match(r"(\w+::\w+)\.(?!\.)", unbroken(text[:_LONGEST_NAME]))
    return name and name[1]
