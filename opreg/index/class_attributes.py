"""The strings that a project's classes give to an attribute, for an object whose class is not known."""

import ast
import re
from contextlib import suppress

from opreg.index.dependencies import ClassAttribute, Content
from opreg.index.files import FileIndex
from opreg.index.python.module import module_of
from opreg.source.text import UnreadableFileError


def files_assigning(name: str, files: FileIndex) -> tuple[Content, ...]:
    """The files that seem to assign a string to the name, and not only to pass one by keyword."""
    line = re.compile(rb"""%b[ \t]*(:[^=\n]+)?=[ \t]*("[^"\n]*"|'[^'\n]*')(?![,)])""" % name.encode())
    starts = (f"{name}{equals}{quote}" for equals in (" = ", "=") for quote in "'\"")
    found = []
    for path in files.among(files.containing(name, "python"), *starts, f"{name}:"):
        with suppress(UnreadableFileError):
            found += [Content(path, files.digest(path))] if line.search(files.content(path)) else []
    return tuple(found)


def class_attribute(name: str, files: FileIndex) -> ClassAttribute:
    values, found_in = set[str](), files_assigning(name, files)
    for file in found_in:
        with suppress(UnreadableFileError):
            module = module_of(file.path, files)
            for node in module.nodes_with([name], only_statements=True):
                if isinstance(node, ast.ClassDef):
                    values.update(filter(None, (_assigned(name, statement) for statement in node.body)))
    return ClassAttribute(name, tuple(sorted(values)), found_in)


def _assigned(name: str, statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign([ast.Name(target)], ast.Constant(str(value))) | ast.AnnAssign(
            ast.Name(target), _, ast.Constant(str(value))
        ) if target == name:
            return value
    return None
