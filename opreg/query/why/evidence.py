"""What the messages in one paste, and the text between them, say about each other."""

import re

from msgspec.structs import replace

from opreg.keys import names
from opreg.query.why.fields import Kind, Message

_NOT_LOADED = re.compile(
    r"cannot open shared object|undefined symbol|Symbol not found|Library not loaded|DLL load failed"
    r"|not load this library|Error loading \"|No module named '[\w.]{0,100}\._[a-z_]{0,40}C\w{0,40}'"
    r"|(?:Failed to|Could not|Couldn't) (?:load|import)[^\n]{0,60}(?:_C\b|C\+\+|extension)|import of cpp ext"
)
_RELOADED = re.compile(r'in reload\b|importlib\.reload|autoreload|"__mp_main__"|\'__mp_main__\'')
_OTHER_PRODUCTS = ("dlerror:", "tensorflow", "image Python extension")
_MOST_LOAD_ERRORS = 200
_LONGEST_QUOTE = 300
_ABSENCES: tuple[Kind, ...] = ("no-such-operator", "no-such-class", "missing-kernel")
_REPETITIONS: tuple[Kind, ...] = (
    "duplicate-library",
    "duplicate-def",
    "duplicate-fallback",
    "overridden-kernel",
)
_RAISED_BY_FAKES: tuple[Kind, ...] = (
    *("no-fake", "traced-data-access", "call-mismatch", "parameter-mismatch", "missing-kernel"),
    *("no-such-operator", "no-tensor-arguments", "returned-alias"),
)


def weighed(text: str, messages: list[tuple[int, Message]]) -> list[Message]:
    """Adds the evidence to each message, given with its offset, and drops those that only echo another."""
    load_errors = _load_errors(text) if any(each.kind in _ABSENCES for _, each in messages) else []
    is_reloaded = any(each.kind in _REPETITIONS for _, each in messages) and _RELOADED.search(text)
    fell_back = {each.operator for _, each in messages if each.variant == "falls back"}
    not_on_cpu = {e.operator for _, e in messages if (e.kind, e.key) == ("missing-kernel", names.CPU)}
    result = []
    for start, message in messages:
        if message.kind == "missing-kernel" and message.operator in fell_back & not_on_cpu:
            if message.key == names.CPU:
                continue
            message = replace(message, variant="falls back in vain")
        if message.kind in _ABSENCES and (line := _load_error_for(message, start, load_errors)):
            message = replace(message, details={**message.details, "load_error": line})
        elif message.kind in _REPETITIONS and is_reloaded:
            message = replace(message, details={**message.details, "reloaded": "yes"})
        result.append(message)
    is_quoted = any("load_error" in each.details for each in result)
    specific = {_stem(each) for each in result if each.kind in _RAISED_BY_FAKES}
    return [
        each
        for each in result
        if not (each.kind == "load-error" and is_quoted)
        and not (each.kind == "failing-fake" and _is_explained(each, specific))
    ]


def _stem(message: Message) -> str | None:
    return message.operator and message.operator.partition(".")[0]


def _is_explained(message: Message, specific: set[str | None]) -> bool:
    """A failure of PyTorch's own operator under tracing is mostly one of shapes, as in eager mode."""
    stem = _stem(message)
    if stem is None:
        return bool(specific)
    return stem in specific or None in specific or stem.partition("::")[0] in ("aten", "prims", "torch")


def _load_errors(text: str) -> list[tuple[int, str]]:
    lines: dict[int, str] = {}
    for _, found in zip(range(_MOST_LOAD_ERRORS), _NOT_LOADED.finditer(text), strict=False):
        earliest = max(found.start() - _LONGEST_QUOTE // 2, 0)
        start = max(text.rfind("\n", earliest, found.start()) + 1, earliest)
        line = text[start : start + _LONGEST_QUOTE].partition("\n")[0]
        # A traceback also shows the source line that would have said it.
        if not line.startswith(("raise ", "warn", "logger.")) and not any(w in line for w in _OTHER_PRODUCTS):
            lines.setdefault(start, line)
    return list(lines.items())


def _load_error_for(message: Message, start: int, load_errors: list[tuple[int, str]]) -> str | None:
    """The first above it that names its namespace, else the first above it."""
    namespace = (message.operator or message.subject or "").partition("::")[0].partition(".")[0]
    if namespace == "aten" or message.variant in ("overload", "falls back"):
        return None
    above = [line for offset, line in load_errors if offset < start]
    return next((line for line in above if namespace in line), above[0] if above else None)
