"""One file as the preprocessor first sees it: comments, literals and directives, but no tokens yet."""

import re
from functools import cached_property

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.declarations import Comment
from opreg.readers.cpp import templates
from opreg.source.lines import LineIndex

OPENING_DIRECTIVES = frozenset({"if", "ifdef", "ifndef"})
ALTERNATIVE_DIRECTIVES = frozenset({"elif", "elifdef", "elifndef", "else"})
WORD = re.compile(r"[^\W\d]\w*")

_COMMENT_OR_LITERAL = re.compile(
    r"//(?:[^\n\\]++|\\.)*+|/\*.*?(?:\*/|\Z)"
    r'|"(?<=R")([^\s()\\"]{0,16})\(.*?(?:\)\1"|\Z)|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.){1,10}'",
    re.DOTALL,
)
# `import "ops.h";` brings in a header's macros and declarations, as `#include` does.
_DIRECTIVE = re.compile(
    r'\n[ \t\f]*+(#[ \t]*|(?=import[ \t]*+[<"][^\n(;]*+;))(\w*)((?:[^\n\\]++|\\[ \t]*+\n?)*+)'
)
# Before a declaration of a module, the word changes nothing that the reader asks about.
_EXPORT = re.compile(r"export(?<!\wexport)(?=\s++[\w\[:])")
_GUARD_TEST = re.compile(r"ifndef\s+(\w+)\s*|if\s*!\s*defined[\s(]+(\w+)[\s)]*")
_ADDRESSED = re.compile(r"opreg:[^\n]*")


class Directive(Struct, frozen=True):
    name: str
    start: int
    operand: int
    """Where the text after its name starts."""
    end: int


class ScannedFile:
    """A file's text and directives. One is shared by all translation units that include the file."""

    def __init__(self, path: str, text: str, *, exists: bool = True) -> None:
        self.path = path
        self.exists = exists
        """False for the macros of PyTorch and of the build, which no file of the project holds."""
        self.location = LineIndex(path, text).location
        self.text = text
        self.code = _code_of(text)
        """The text with blanks for comments, the insides of literals and `export`. Offsets are the same."""
        self.is_template = templates.is_jinja(self.code)
        if self.is_template:
            self.text = templates.masked(text)
            self.code = _code_of(self.text).replace(templates.CONTROL, " ")
        self.directives = [
            Directive(match[2], match.start(1) - 1, match.start(3) - 1, match.end() - 1)
            for match in _DIRECTIVE.finditer("\n" + self.code)
        ]

    def operand(self, directive: Directive) -> str:
        return self.code[directive.operand : directive.end]

    def describe(self, directive: Directive) -> tuple[str, Location]:
        code = self.operand(directive).rstrip()
        text = " ".join([f"#{directive.name}", *code.replace("\\", " ").split()])
        return text, self.location(directive.start, directive.operand + len(code))

    @cached_property
    def macro_names(self) -> list[str]:
        names = (WORD.search(self.code, d.operand, d.end) for d in self.directives if d.name == "define")
        return [name[0] for name in names if name]

    @cached_property
    def include_guard(self) -> Directive | None:
        """The `#ifndef X` that is followed by `#define X` and encloses all the code."""
        directives = [directive for directive in self.directives if directive.name != "pragma"]
        if len(directives) < 3 or directives[1].name != "define":
            return None
        test = _GUARD_TEST.fullmatch(directives[0].name + self.operand(directives[0]))
        if not test or self.operand(directives[1]).split() not in ([name := test[1] or test[2]], [name, "1"]):
            return None
        depth = 0
        for directive in directives:
            depth += (directive.name in OPENING_DIRECTIVES) - (directive.name == "endif")
            if depth == 0 or (depth == 1 and directive.name in ALTERNATIVE_DIRECTIVES):
                encloses = directive is directives[-1] and not self.code[directive.end :].strip()
                return directives[0] if encloses else None
        return None

    @cached_property
    def included_once(self) -> bool:
        pragmas = (self.operand(directive) for directive in self.directives if directive.name == "pragma")
        return self.include_guard is not None or any(pragma.strip() == "once" for pragma in pragmas)

    def comments(self) -> list[Comment]:
        """The comments that address opreg."""
        if "opreg:" not in self.text:
            return []
        found = []
        for comment in _COMMENT_OR_LITERAL.finditer(self.text):
            if comment[0][0] != "/":
                continue
            end = comment.end() - 2 * (comment[0].startswith("/*") and comment[0].endswith("*/"))
            for match in _ADDRESSED.finditer(self.text, comment.start(), end):
                text = match[0].rstrip()
                location = self.location(match.start(), match.start() + len(text))
                before = self.code[match.start() - location.column + 1 : match.start()]
                found.append(Comment(text=text, location=location, own_line=not before.strip()))
        return found


def _code_of(text: str) -> str:
    return _EXPORT.sub("      ", _COMMENT_OR_LITERAL.sub(_blanked, text))


def _blanked(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "/" or len(text) == 1:
        return " " * len(text)
    return text[0] + " " * (len(text) - 2) + text[0]
