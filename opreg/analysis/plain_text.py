"""Plain text that a question comes with: a pasted error, or a list of operators."""

import re
import sys

from opreg.diagnostics import InputError, counted
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.coverage.selection import NameIndex
from opreg.source.store import FileStore
from opreg.source.text import decoded

MAX_TEXT_BYTES = 8 * 2**20
STANDARD_INPUT = "-"
_MOST_EXPLAINED = 3
_CALLS = re.compile(r"\s*(\d[\d,]{0,20}) calls?\s*")


def read_text(store: FileStore, path: str) -> str:
    if path == STANDARD_INPUT and sys.stdin is None:
        raise InputError("standard input is closed, or holds the script", help="name a file")
    limit = MAX_TEXT_BYTES + 1
    content = sys.stdin.buffer.read(limit) if path == STANDARD_INPUT else store.read_named(path, limit)
    if len(content) > MAX_TEXT_BYTES:
        message = f"{_name_of(store, path)} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB"
        raise InputError(message, help="pass only the part that matters, such as with `tail`")
    return decoded(content)


def read_operator_list(
    store: FileStore, path: str, dispatcher: Dispatcher
) -> tuple[dict[str, int], list[str]]:
    """The operators of a file with one name a line and `#` comments, and notices about its other names.

    Each operator comes with the number from a comment such as `# 12 calls`, which `record` writes, or with 0.
    """
    text = read_text(store, path)
    if "\0" in text:
        raise InputError(f"{_name_of(store, path)} is not UTF-8 text", help="save it as UTF-8")
    index = NameIndex(dispatcher)
    found: dict[str, int] = {}
    unknown: dict[str, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        written, _, comment = line.partition("#")
        if typed := written.strip():
            meanings, calls = index.meanings(typed), _CALLS.fullmatch(comment)
            found |= {
                name: found.get(name, 0) + (int(calls[1].replace(",", "")) if calls else 0)
                for name in meanings
            }
            if not meanings:
                unknown.setdefault(typed[:200], number)
    notices = [
        f"{_name_of(store, path)}:{number}: {_objection(dispatcher, typed)}"
        for typed, number in list(unknown.items())[:_MOST_EXPLAINED]
    ]
    if not found:
        raise InputError(next(iter(notices), f"{_name_of(store, path)} names no operator"))
    if len(unknown) > _MOST_EXPLAINED:
        notices.append(f"in all, {counted(len(unknown), 'name')} of {_name_of(store, path)} are left out")
    return dict(sorted(found.items())), notices


def _objection(dispatcher: Dispatcher, typed: str) -> str:
    try:
        return f"{typed} is ambiguous; did you mean {dispatcher.operator(typed).name}?"
    except InputError as error:
        return f"{error.message}; {error.help}"


def _name_of(store: FileStore, path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else store.shown(path)
