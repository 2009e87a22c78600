"""The strings that a project's classes give to an attribute, for an object whose class is not known."""

import ast
from contextlib import suppress

from opreg.index.dependencies import ClassAttribute, Content
from opreg.index.files import FileIndex
from opreg.index.python.module import PythonModule
from opreg.source.text import UnreadableFileError, decoded


def files_assigning(name: str, files: FileIndex) -> tuple[Content, ...]:
    assignments = (f"{name}{annotation} = {quote}" for annotation in ("", ": str") for quote in "'\"")
    paths = files.among(files.containing(name, "python"), *assignments)
    return tuple(Content(path, files.digest(path)) for path in paths)


def class_attribute(name: str, files: FileIndex) -> ClassAttribute:
    values, found_in = set[str](), files_assigning(name, files)
    for file in found_in:
        with suppress(UnreadableFileError):
            module = PythonModule(file.path, decoded(files.content(file.path), "python"))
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
