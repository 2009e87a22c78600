"""What is being typed in a Python file. No parser takes a half-typed line, so this goes by tokens."""

import re

from msgspec import Struct

_LONGEST_NAME = 400
_MOST_ALIASES = 4
_MOST_BRACKETS = 4
_DOTTED_END = re.compile(r"(?<![\w.])\w+(?:\s*\.\s*\w+)*(?:\s*\.)?\Z")
_TOKEN = re.compile(
    r'#[^\n]*|"""(?:\\.|[^\\])*?(?:"""|\Z)'
    r"|'''(?:\\.|[^\\])*?(?:'''|\Z)"
    r'|"(?:\\.|[^"\\\n])*+"?'
    r"|'(?:\\.|[^'\\\n])*+'?|[][(){},]",
    re.DOTALL,
)
_FROM_TORCH = re.compile(r"(?m)^[ \t]*+from torch import *(\([^()]*+\)|.*)")
_KEYWORD = re.compile(r"(?:\s|#[^\n]*+)*+(\w+)\s*=(?!=)")


class OpenCall(Struct, frozen=True):
    callee_end: int
    """The offset at which the called name ends."""
    position: int
    """How many arguments come before the one that is being typed."""
    keyword: str | None


def after_torch_ops(text: str, end: int) -> list[str] | None:
    """The parts after `torch.ops` in the dotted name that ends there. After a dot, the last is empty."""
    match = _DOTTED_END.search(text, max(0, end - _LONGEST_NAME), end)
    parts = "".join(match[0].split()).split(".") if match else []
    for _ in range(_MOST_ALIASES):
        if parts[:2] == ["torch", "ops"]:
            return parts[2:]
        if not (parts and (meaning := _alias(text, parts[0]))):
            break
        parts = [*meaning.split("."), *parts[1:]]
    return None


def open_calls(text: str, offset: int) -> list[OpenCall]:
    """Those whose parentheses are open at an offset, the innermost first."""
    stack: list[list[int]] = []  # The bracket's offset, its commas, and where its last item starts.
    for token in _TOKEN.finditer(text, 0, offset):
        if token[0] in "([{":
            stack.append([token.start(), 0, token.end()])
        elif stack and token[0] in ")]}":
            stack.pop()
        elif stack and token[0] == ",":
            stack[-1][1:] = stack[-1][1] + 1, token.end()
    return [
        OpenCall(start, commas, keyword[1] if (keyword := _KEYWORD.match(text, item)) else None)
        for start, commas, item in reversed(stack[-_MOST_BRACKETS:])
        if text[start] == "("
    ]


def _alias(text: str, name: str) -> str | None:
    for names in _FROM_TORCH.findall(text):
        items = (each.split() for each in re.sub(r"#.*", "", names).strip("() ").split(","))
        if any(each[:1] == ["ops"] and each[-1] == name for each in items):
            return "torch.ops"
    assignment = rf"{name} *(?::[^=\n]++)?= *([\w.]+)[ \t]*(?:#|$)"
    match = re.search(rf"(?m)^[ \t]*+(?:{assignment}|import (torch) as {name}\b)", text)
    return match and (match[1] or match[2])
