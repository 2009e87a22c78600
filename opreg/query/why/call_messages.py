"""Reads the messages of calls that reach a kernel, or fail before one is looked for."""

import re

from opreg.keys import names
from opreg.query.why.fields import (
    Hit,
    Message,
    Reader,
    field,
    given,
    name_ending,
    name_until,
    one_line,
    qualified,
    word_in,
)
from opreg.query.why.paste import after, before, phrase, unbroken
from opreg.query.why.tracebacks import frames_in, traced_operator

_CALLED = re.compile(r"(\w{1,100}+::\w{1,200}+)\(\)\s?$")
_DECLARATION = re.compile(
    r"\w{1,100}+::[\w.]{1,200}+\(.{0,4000}?\)\s->\s(?:\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)|[\w\[\]?]++(?:\([\w!*]++\)[\[\]?]*+)?)"
)
_FUNCTION = re.compile(
    r"TypeError.{0,300}?([\w<>]{1,200}+)\(\)\s?((?:takes|missing)\s[\w\s]{1,30})?$", re.DOTALL
)
_CALLING_FILES = ("/torch/_ops.py", "/torch/library.py", "/torch/_library/")
_KERNEL_CALLERS = (
    "__call__",
    "redispatch",
    "inner",
    "fake_impl",
    "backend_impl",
    "wrapped_fn",
    "meta_kernel",
)
_GENERATED = re.compile(r"GeneratedBackwardFor_(\w+)Backward$")


def _call(hit: Hit, variant: str, **details: str | None) -> Message | None:
    called = _CALLED.search(unbroken(hit.lead.rstrip().rpartition(" ")[2]))
    declared = _DECLARATION.match(one_line(after(hit.rest[:8192], "Declaration:")))
    name = name_ending(hit.lead.rstrip().removesuffix("()")) if called else None
    name = name or (declared and declared[0].partition("(")[0].partition(".")[0])
    if not name:
        return None
    several = phrase("to match any schema").search(hit.above(16384))
    found = given(**details, schema=declared and declared[0], several=several and "yes")
    return Message("call-mismatch", name, variant=variant, details=found)


def _missing_argument(hit: Hit) -> Message | None:
    return _call(hit, "missing", argument=word_in(field(hit.head, "", "'")))


def _extra_arguments(hit: Hit) -> Message | None:
    counts = re.match(r"(\d+)[a-z ()]{1,40}?received ?(\d+)", unbroken(hit.head))
    return _call(hit, "extra", most=counts[1], passed=counts[2]) if counts else None


def _extra_by_position(hit: Hit) -> Message | None:
    name, counts = name_ending(hit.lead), re.match(r"(\d+)[a-z ()]{1,40}?but ?(\d+)", unbroken(hit.head))
    if not (name and counts):
        return None
    return Message("call-mismatch", name, variant="position", details=given(most=counts[1], passed=counts[2]))


def _wrong_argument(hit: Hit) -> Message | None:
    wanted, argument = field(hit.head, "", "'"), word_in(field(hit.head, "for argument '", "'"))
    passed = field(hit.head, "found type '", "'")
    if not (argument and passed):
        return None
    return _call(hit, "type", wanted=unbroken(wanted), argument=argument, passed=unbroken(passed))


def _unknown_keyword(hit: Hit) -> Message | None:
    name, keyword = name_until(after(hit.head, "for operator '"), "'"), word_in(field(hit.head, "", "'"))
    details = given(argument=keyword)
    return Message("call-mismatch", name, variant="keyword", details=details) if name and keyword else None


def _python_parameters(hit: Hit) -> Message | None:
    """Python's own words, so they count only where PyTorch made the call."""
    function = _FUNCTION.search(hit.lead)
    frames, operator = frames_in(hit.above()), traced_operator(hit)
    if not (function and (operator or (frames and any(each in frames[-1].path for each in _CALLING_FILES)))):
        return None
    if frames and not operator and frames[-1].function not in _KERNEL_CALLERS:
        return None
    is_fake = operator or any("fake" in each.path or "fake" in each.function for each in frames[-4:])
    words = hit.text[hit.start : hit.end]
    ending = re.match(r"s?(?:\sbut\s\d+\s\w+\sgiven|:?\s?'\w+'(?:,?\s(?:and\s)?'\w+')*)?", hit.head)
    details = given(function=function[1], fault=one_line(f"{function[2] or ''}{words}{ending and ending[0]}"))
    return Message("parameter-mismatch", operator, variant="fake" if is_fake else None, details=details)


def _gradient_count(hit: Hit) -> Message | None:
    counts = re.match(r"\(expected ?(\d+), ?got ?(\d+)\)", unbroken(hit.head))
    source = unbroken(before(hit.lead.rpartition(":")[2], "returned an")).rpartition(" ")[2]
    if not (counts and source):
        return None
    # `register_autograd` wraps the backward in a function that has one more input.
    generated = _GENERATED.search(source)
    wanted, got = (str(int(each) - bool(generated)) for each in counts.groups())
    details = given(wanted=wanted, got=got, joined=generated and generated[1])
    if generated:
        parts = generated[1].split("_")
        return Message(
            "gradient-count", qualified(".".join(parts)) if len(parts) == 3 else None, details=details
        )
    if "." in source:
        return Message("gradient-count", qualified(source), details=details)
    return Message("gradient-count", details=details, subject=source.removesuffix("Backward"))


def _dtype(hit: Hit) -> Message | None:
    kernel, dtype = re.search(r'"([^"]{1,100})$', hit.lead), word_in(field(hit.head, "", "'"))
    if not (kernel and dtype and "'" in hit.head):
        return None
    return Message("unsupported-dtype", details={"dtype": dtype}, subject=unbroken(kernel[1]).rstrip("\\"))


def _from_a_fallback(hit: Hit) -> Message | None:
    """A backend's fallback says this, and then raises, or runs the operator on the CPU."""
    name = name_ending(hit.lead)
    device = re.match(
        r"(?:ly)? ?(?:implemented|supported) ?(?:for|on) ?the ?([A-Z]+) ?[bd]", unbroken(hit.head)
    )
    if not (name and device):
        return None
    falls_back = re.match(r"[^.]{0,80}will ?fall ?back", unbroken(hit.head))
    setting = re.search(r"\b[A-Z_]{1,40}_FALLBACK=1", unbroken(hit.rest[:2000]))
    variant = "falls back" if falls_back else "fallback raises"
    return Message("missing-kernel", name, device[1], variant, given(setting=setting and setting[0]))


def _overrideable(hit: Hit) -> Message | None:
    stem = re.search(r"\b(convolution(?:_backward)?)$", unbroken(hit.lead))
    return stem and Message("missing-kernel", f"aten::{stem[1]}_overrideable", variant="only raises")


def _no_batching_rule(variant: str | None) -> Reader:
    def read(hit: Hit) -> Message | None:
        name = name_until(hit.head, ";", ". ", ".\n")
        return Message("no-batching-rule", name, names.BATCHED, variant) if name else None

    return read


READERS: dict[str, Reader] = {
    "is missing value for argument '": _missing_argument,
    "expected at most": _extra_arguments,
    "() takes": _extra_by_position,
    "Expected a value of type '": _wrong_argument,
    "Unknown keyword argument '": _unknown_keyword,
    "positional argument": _python_parameters,
    "keyword-only argument": _python_parameters,
    "got an unexpected keyword argument": _python_parameters,
    "incorrect number of gradients": _gradient_count,
    "\" not implemented for '": _dtype,
    "' is not current": _from_a_fallback,
    "_overrideable not implemented": _overrideable,
    "_overrideable: You are": _overrideable,
    "Batching rule not implemented for": _no_batching_rule(None),
    "implemented the batching rule for": _no_batching_rule("loops"),
}
