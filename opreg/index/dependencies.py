"""What a reading was told about the project. It stays valid for as long as each of these is still true."""

from msgspec import Struct

from opreg.index.python.imports import ImportedName, Located
from opreg.source.kinds import Language


class _Dependency(Struct, frozen=True, array_like=True, tag=True, gc=False, cache_hash=True):
    pass


class Content(_Dependency, frozen=True):
    """A file has exactly this content."""

    path: str
    digest: str


class CppCode(_Dependency, frozen=True):
    """A C++ file has the code of this content, whatever its comments and blank lines are."""

    path: str
    digest: str


class Global(_Dependency, frozen=True):
    """A Python module binds a name as this content does, wherever the statements stand."""

    path: str
    digest: str
    name: str


class Ending(_Dependency, frozen=True):
    """These are the files whose paths end in a suffix."""

    suffix: str
    paths: tuple[str, ...]


class Search(_Dependency, frozen=True):
    """These are the files that hold a word."""

    word: str
    language: Language
    paths: tuple[str, ...]


class Import(_Dependency, frozen=True):
    """An imported name leads to this module, or to none."""

    name: ImportedName
    located: Located | None


class Exported(_Dependency, frozen=True):
    """A module exports a name with this value, or with None does not export it."""

    path: str
    name: str
    value: str | None


class ClassAttribute(_Dependency, frozen=True):
    """These are the strings that the project's classes give to an attribute."""

    name: str
    values: tuple[str, ...]
    found_in: tuple[Content, ...]
    """While these are the files that may assign it, nothing has to be parsed to know that."""


Dependency = Content | CppCode | Global | Ending | Search | Import | Exported | ClassAttribute
