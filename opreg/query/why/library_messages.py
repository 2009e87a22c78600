"""Reads the messages of `torch.library` refusing a statement, and of libraries that do not load."""

import re

from opreg.query.why.fields import (
    Hit,
    Message,
    Reader,
    field,
    given,
    name_until,
    one_line,
    qualified,
    word_in,
)
from opreg.query.why.paste import phrase, unbroken

# A report may quote the message only as far as the type.
_TYPE = r"(?P<type>.+?(?=\. ?(?:The|We|It))|<[^<>]++>|[\w.]++\[[\w.,| \[\]]*\])"
_FAULTS = {
    "type": rf"Parameter ?(?P<argument>\w+?) ?has ?unsupported ?type ?{_TYPE}",
    "default": r"Parameter ?(?P<argument>\w+?) ?has ?an ?unsupported ?default",
    "no annotation": r"Parameter ?(?P<argument>\w+?) ?must ?have",
    "result": rf"Return ?has ?unsupported ?type ?{_TYPE}",
    "no result": r"No ?return",
    "variadic": r"We ?do ?not ?support ?positional",
    "mutates": r"Parameter ?(?P<argument>\w+?) ?is ?in ?mut|\{",
}
_CLASS = re.compile(r"<class ?'([\w.]+)'>")
_TORCH_SYMBOL = re.compile(
    r"\s?_?(?:_Z(?:T[VI])?NK?(?:3c10|2at|5torch|6caffe2)|(?P<python>THP[A-Z]|_ZN8pybind11\w{0,40}?N2at))\w{0,300}"
)


def _inference(hit: Hit) -> Message | None:
    text = unbroken(hit.head)
    for variant, pattern in _FAULTS.items():
        if found := re.match(pattern, text):
            details = {name: _CLASS.sub(r"\1", value) for name, value in given(**found.groupdict()).items()}
            return Message("uninferable-schema", variant=variant, details=details)
    return None


def _unresolved_string(hit: Hit) -> Message | None:
    written = re.match(r"(.{1,200}?)\. ?It ?(?:is|cannot|could)", unbroken(hit.head))
    return written and Message("uninferable-schema", variant="string", details={"type": written[1]})


def _crashed_inference(hit: Hit) -> Message | None:
    """Some releases trip over a plain class before they can say that they do not take it."""
    name = re.search(r"type ?object ?'(\w+)'$", unbroken(hit.lead))
    if not (name and phrase("infer_schema").search(hit.above(1000))):
        return None
    return Message("uninferable-schema", variant="class", details={"type": name[1]})


def _unparsed(hit: Hit) -> Message | None:
    """TorchScript marks a place in Python code alike, but names the file."""
    lines = hit.above(3000) + "<--- HERE"
    schema = re.search(r"^((?:\w+::)?[\w.]+\(.{0,2000})\n~+ <--- HERE$", lines[lines.rfind("Error") :], re.M)
    fault = lines.rpartition("Error:")[2].strip() if "Error:" in lines else lines.rpartition("what():")[2]
    if not schema or 'File "' in fault or "->" not in schema[1]:
        return None
    return Message("invalid-schema", details={"schema": schema[1]}, subject=schema[1].partition("(")[0])


def _keyword_tensor(hit: Hit) -> Message | None:
    return Message("invalid-schema", variant="keyword") if "custom_op" in hit.lead[-20:] else None


def _meta_on_composite(hit: Hit) -> Message | None:
    text = unbroken(field(hit.head, "", "'"))
    if "'" not in hit.head or not re.fullmatch(r"[\w:.]+", text):
        return None
    return Message("meta-on-composite", qualified(text) if "::" in text else None, subject=text)


def _refused_autograd(hit: Hit) -> Message | None:
    schema = one_line(field(hit.rest, "with schema", ". Please"))
    name = name_until(schema, "(") if phrase(". Please").search(hit.rest[:8192]) else None
    return Message("refused-autograd", name, details={"schema": schema}) if name else None


def _missing_api(hit: Hit) -> Message | None:
    name = word_in(field(hit.head, "", "'"))
    return Message("missing-api", subject=name) if name and "'" in hit.head else None


def _no_class(hit: Hit) -> Message | None:
    name = unbroken(field(hit.head, "", "'"))
    return Message("no-such-class", subject=name) if re.fullmatch(r"\w+\.\w+", name) else None


def _missing_symbol(hit: Hit) -> Message | None:
    symbol = _TORCH_SYMBOL.match(hit.head)
    library = re.search(r"([\w.+-]{1,200}\.(?:so|dylib))\b[^/]{0,30}$", hit.lead)
    details = given(symbol=symbol and symbol[0].strip())
    if not symbol:
        return None
    variant = symbol["python"] and "python"
    return Message("load-error", variant=variant, details=details, subject=library and library[1])


READERS: dict[str, Reader] = {
    "infer_schema(func):": _inference,
    "Unsupported type annotation": _unresolved_string,
    "has no attribute '__origin__'": _crashed_inference,
    "<--- HERE": _unparsed,
    "with kwarg-only Tensor": _keyword_tensor,
    "meta kernel directly to the operator '": _meta_on_composite,
    "for non-functional operator": _refused_autograd,
    "'torch.library' has no attribute '": _missing_api,
    "to instantiate class '": _no_class,
    "undefined symbol:": _missing_symbol,
    "Symbol not found:": _missing_symbol,
}
