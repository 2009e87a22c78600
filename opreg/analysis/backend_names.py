"""The names that the inputs give to PrivateUse1."""

import re
from contextlib import suppress

from opreg.analysis.sources import SourceSet
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

_WORD = "_backend("
_RENAMING = re.compile(rb"""_privateuse(?:1|one_for_python)_backend\(\s*(?:\w+\s*=\s*)?["'](\w{1,40})["']""")


def backend_names(store: FileStore, sources: SourceSet) -> set[str]:
    """A search of the text is enough: a wrong name only lets the user type one more spelling of a key."""
    names = set()
    for path in (*sources.code.containing(_WORD, "python"), *sources.code.containing(_WORD, "c++")):
        with suppress(UnreadableFileError):
            names |= {name.decode() for name in _RENAMING.findall(store.read_source(path))}
    return names
