"""The comments of a Python file that address opreg."""

import io
import re
import tokenize

from opreg.diagnostics import Location
from opreg.index.python.module import PythonModule
from opreg.model.declarations import COMMENT_MARK, Comment

_ADDRESS = re.compile(rf"(?<![\w-]){COMMENT_MARK}")


def comments_of(module: PythonModule) -> tuple[Comment, ...]:
    found = []
    for token in (
        tokenize.generate_tokens(io.StringIO(module.code).readline) if COMMENT_MARK in module.code else ()
    ):
        if token.type == tokenize.COMMENT and (address := _ADDRESS.search(token.string)):
            (line, column), text = token.start, token.string[address.start() :].rstrip()
            start = column + address.start() + 1
            location = Location(module.path, line, start, line, start + len(text))
            found.append(Comment(text=text, location=location, own_line=not token.line[:column].strip()))
    return tuple(found)
