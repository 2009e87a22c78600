"""Reads a small C++ project as the workspace would, and prints what it found in one line each."""

from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers import cpp
from tests.readers.memory_provider import MemoryProvider


def read_project(project, defines=None):
    """`project` is the text of ops.cpp, or texts by path."""
    files = {"ops.cpp": project} if isinstance(project, str) else project
    provider, words, readings = MemoryProvider(files), set(cpp.TRIGGER_WORDS), {}
    while words:
        chosen = [path for path in files if path not in readings and any(w in files[path] for w in words)]
        readings |= {path: cpp.read(path, provider, defines or {}) for path in chosen}
        words = {lead for path in chosen for lead in readings[path].leads}
    return readings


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
