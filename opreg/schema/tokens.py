"""A schema's text as a stream of tokens. A token is its own text; only errors work out positions."""

import re
from collections.abc import Iterator
from typing import NoReturn

from opreg.schema.errors import SchemaError

MAX_SCHEMA_BYTES = 64 * 1024
END = ""
LINE_BREAK = "\n"

# fmt: off
KEYWORDS = frozenset({
    "and", "as", "assert", "break", "class", "continue", "def", "del", "elif", "else", "for", "global", "if",
    "import", "in", "is", "not", "or", "pass", "raise", "return", "while", "with",
    "True", "False", "None", "NoneType", "Ellipsis",
})
# fmt: on

# The patterns stay text until they are used: `re` compiles and caches them then.
_WRITTEN = (
    r"(?as)[A-Za-z_]\w*|[(),?]|->|\.\.\."
    r"|0[xX](?:[\da-fA-F]+\.?[\da-fA-F]*|\.[\da-fA-F]+)(?:[pP][-+]?\d+)?j?"
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?j?"
    r'|"""(?:\\.|(?!""")[^\\])*+"""|"(?!"")(?:\\.|[^"\\\n])*+"'
    r"|'''(?:\\.|(?!''')[^\\])*+'''|'(?!'')(?:\\.|[^'\\\n])*+'"
    # A string that is not closed takes the rest of the text, which keeps the search linear.
    r"""|["'].*"""
    r"|# type:|#[^\n]*|\\\n|\n|\S"
)
# PyTorch prints some defaults without quotes, so here a default is one token, from its `=` on.
_PRINTED = r"""(?s)[\w$]+(?:\.\w+)*|->|\.\.\.|=(?:"(?:\\.|[^"\\])*+"|\[[^\]=]*+\])?.*?(?=,|\) ?->|\Z)|\S"""


class Tokens:
    """A cursor. `current` is the token that is read next, and `index` its number."""

    def __init__(self, text: str, *, printed: bool) -> None:
        if len(text) > MAX_SCHEMA_BYTES or len(text.encode(errors="replace")) > MAX_SCHEMA_BYTES:
            raise SchemaError(f"the schema is longer than the limit of {MAX_SCHEMA_BYTES // 1024} KiB")
        self.text = text
        self.printed = printed
        self._pattern = _PRINTED if printed else _WRITTEN
        self._has_layout = not printed and ("\n" in text or "#" in text)
        self._tokens = (
            [token for token, _ in self._located()] if self._has_layout else re.findall(self._pattern, text)
        )
        self._tokens += [END, END]
        self.index = 0
        self.current: str = self._tokens[0]

    def peek(self, distance: int = 1) -> str:
        return self._tokens[self.index + distance]

    def advance(self) -> str:
        token = self.current
        self.index += 1
        self.current = self._tokens[self.index]
        return token

    def take(self, token: str) -> bool:
        if self.current != token:
            return False
        self.advance()
        return True

    def expect(self, token: str, wanted: str | None = None, help: str | None = None) -> None:
        if not self.take(token):
            self.unexpected(wanted or f"`{token}`", help)

    @property
    def at_name(self) -> bool:
        token = self.current
        if self.printed:
            return token[:1].isalpha() or token.startswith(("_", "$"))
        return token.isidentifier() and token.isascii() and token not in KEYWORDS

    def name(self, wanted: str, help: str | None = None) -> str:
        if not self.at_name:
            self._refuse_as_name(wanted, help)
        return self.advance()

    def _refuse_as_name(self, wanted: str, help: str | None) -> NoReturn:
        if self.current in KEYWORDS:
            self.fail(
                f"`{self.current}` is a reserved word, so it cannot be {wanted}",
                help=f"choose another name, such as `{self.current}_`",
            )
        self.unexpected(wanted, help)

    def unexpected(self, wanted: str, help: str | None = None) -> NoReturn:
        token = self.current
        if token == LINE_BREAK:
            found, help = "a line break", "a schema can go on to another line only inside brackets"
        elif token == END:
            found = "the end of the text"
        elif len(token) == 1 and not (token.isascii() and token.isprintable()):
            found, help = f"the character U+{ord(token):04X}", "outside strings, a schema is plain ASCII"
        else:
            found = f"`{shortened(token)}`"
        self.fail(f"expected {wanted}, but found {found}", help=help)

    def fail(self, message: str, *, since: int | None = None, help: str | None = None) -> NoReturn:
        """Blame the current token, or all that were read from the index `since` on."""
        raise SchemaError(message, *self.span(since), help=help)

    def span(self, since: int | None = None) -> tuple[int, int]:
        first, last = (self.index, self.index) if since is None else (since, max(since, self.index - 1))
        starts = self.starts()
        return starts[first], starts[last] + len(self._tokens[last]) - starts[first]

    def starts(self) -> list[int]:
        """Each token's offset in the text."""
        return [start for _, start in self._located()] + [len(self.text.rstrip())] * 2

    def _located(self) -> list[tuple[str, int]]:
        found = [(match[0], match.start()) for match in re.finditer(self._pattern, self.text)]
        return list(_without_layout(found)) if self._has_layout else found


def shortened(text: str) -> str:
    """Short enough to quote in a message."""
    line = text.partition("\n")[0][:60]
    return line if line == text else f"{line}..."


def _without_layout(tokens: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Drop comments, and the line breaks that mean nothing: escaped, in brackets, leading or trailing."""
    depth = 0
    started = False
    line_break = None
    for token, start in tokens:
        if token == LINE_BREAK:
            if started and depth == 0:
                line_break = line_break or (token, start)
        elif token == "\\\n":
            started = True
        elif token == "# type:" or not token.startswith("#"):
            if line_break:
                yield line_break
            started, line_break = True, None
            depth += (token in ("(", "[")) - (token in (")", "]"))
            yield token, start
