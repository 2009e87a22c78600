"""Reads a small C++ project as an analysis would, and prints what it found in one line each."""

from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from tests.readers.memory_project import readings_of


def read_project(project, defines=None):
    """`project` is the text of ops.cpp, or texts by path."""
    files = {"ops.cpp": project} if isinstance(project, str) else project
    return readings_of(files, "c++", defines)


def read(text, defines=None):
    return read_project(text, defines)["ops.cpp"]


def declarations(project, kind, defines=None):
    readings = read_project(project, defines).values()
    return [found for reading in readings for found in reading.declarations if isinstance(found, kind)]


def summary(project, defines=None):
    lines = []
    for reading in read_project(project, defines).values():
        lines += (_line(found) for found in reading.declarations if not isinstance(found, LibraryDecl))
        lines += (f"not read {unread.location} in {unread.namespace}" for unread in reading.not_read)
    return lines


def check(project, *expected, defines=None):
    assert summary(project, defines) == list(expected)


def _line(found):
    match found:
        case DefDecl():
            text = f"def {found.library.namespace} {found.schema}"
        case ImplDecl():
            text = f"impl {found.library.namespace} {found.operator} {found.key or found.library.key}"
        case FallbackDecl():
            text = f"fallback {found.library.key} {found.kernel.convention}"
        case ClassDecl():
            text = f"class {found.namespace} {found.name}"
    return text + "".join(f" [{guard.text}]" for guard in found.condition)
