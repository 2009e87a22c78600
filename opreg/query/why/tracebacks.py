"""What the traceback around a message says: which operator was being traced, and in which frames."""

import re
from typing import NamedTuple

from opreg.query.why.fields import Hit, qualified
from opreg.query.why.paste import phrase, unbroken

_OPERATOR = r"(\w{1,100}+(?:\.\w{1,200}+){1,2}+)"
_TRACED_ABOVE = re.compile(rf"call_function\s?(?:torch\.ops\.)?{_OPERATOR}\(\*|TypeError\s?{_OPERATOR}:")
_TRACED_BELOW = re.compile(rf"call_function\[target=torch\.ops\.{_OPERATOR}\]")
_FRAME = re.compile(
    rf'File\s"([^"]{{1,500}}+)"\n?{phrase(", line").pattern}\s([\d\n]{{1,8}}+){phrase(", in").pattern}\s'
    r"([\w<>]{1,200}+(?:\n[\w<>]{1,200}+$)?)",
    re.MULTILINE,
)
_TRACING_WORDS = re.compile(r"FakeTensor|fake.tensor|FunctionalTensor|torch[./\\]_dynamo|torch[./\\]_?export")


class Frame(NamedTuple):
    path: str
    line: int
    function: str

    @property
    def is_pytorchs(self) -> bool:
        return "/torch/" in self.path


def frames_in(text: str) -> list[Frame]:
    return [
        Frame(unbroken(path).replace("\\", "/"), int(unbroken(line) or 0), unbroken(function))
        for path, line, function in _FRAME.findall(text)
    ]


def traced_operator(hit: Hit) -> str | None:
    """The one that the compiler says it was running, in the same exception."""
    above = _TRACED_ABOVE.findall(unbroken(hit.above().rpartition("Traceback (most")[2]))
    below = _TRACED_BELOW.search(unbroken(hit.below().partition("Traceback (most")[0]))
    return qualified("".join(above[-1]) if above else below[1] if below else "")


def is_while_tracing(hit: Hit) -> bool:
    return bool(_TRACING_WORDS.search(hit.above()))
