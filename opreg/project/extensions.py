"""Gives distinct namespaces to extensions whose real ones, such as `TORCH_EXTENSION_NAME`, are not known."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from msgspec.structs import replace

from opreg.model.declarations import Declaration, DefDecl, Entry, ImplDecl, InputFile, LibraryDecl


def with_own_placeholders(files: Sequence[InputFile]) -> list[InputFile]:
    """A namespace has one DEF library, so two under one placeholder stand for two extensions.

    Each then gets the name of its folder or file added. Any other file goes with the extension that it is
    linked with, else with the nearest.
    """
    owners: dict[str, dict[str, InputFile]] = {}
    for file in files:
        for each in file.reading.declarations:
            if isinstance(each, LibraryDecl) and each.placeholder and each.kind == "DEF":
                known = owners.setdefault(each.placeholder, {})
                if not any(_are_linked(file, other) for other in known.values()):
                    known[file.path] = file
    results = list(files)
    for placeholder, known in owners.items():
        if len(known) > 1:
            suffixes = _suffixes(list(known))
            results = [_renamed(file, placeholder, known, suffixes) for file in results]
    return results


def _are_linked(one: InputFile, other: InputFile) -> bool:
    ours, theirs = ({(m.build, m.target) for m in file.memberships if m.is_linked} for file in (one, other))
    return bool(ours & theirs) or (one.target is not None and one.target == other.target)


def shared_parts(*paths: str) -> int:
    levels = zip(*(path.split("/") for path in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _suffixes(paths: list[str]) -> dict[str, str]:
    """For each path, as few of its parts as tell it from the others."""
    start = shared_parts(*paths)
    suffixes = {}
    for path in paths:
        end = 1 + max(shared_parts(path, other) for other in paths if other != path)
        suffixes[path] = re.sub(r"\W", "_", "_".join(path.split("/")[start:end]), flags=re.ASCII)
    return suffixes


def _renamed(
    file: InputFile, placeholder: str, owners: dict[str, InputFile], suffixes: dict[str, str]
) -> InputFile:
    def nearness(path: str) -> tuple[bool, int]:
        return _are_linked(file, owners[path]), shared_parts(path, file.path)

    @cache
    def library(old: LibraryDecl) -> LibraryDecl:
        suffix = suffixes[max(owners, key=nearness)]
        return replace(old, namespace=f"{old.namespace}_{suffix}") if old.placeholder == placeholder else old

    def renamed(each: Declaration) -> Declaration:
        if isinstance(each, LibraryDecl):
            return library(each)
        if not isinstance(each, Entry) or (new := library(each.library)) is each.library:
            return each
        old = f"{each.library.namespace}::"
        if isinstance(each, DefDecl):
            impl = each.impl and replace(each.impl, library=new)
            return replace(
                each, library=new, impl=impl, schema=each.schema.replace(old, f"{new.namespace}::", 1)
            )
        if isinstance(each, ImplDecl):
            return replace(each, library=new, operator=each.operator.replace(old, f"{new.namespace}::", 1))
        return replace(each, library=new)

    libraries = (each for each in file.reading.declarations if isinstance(each, LibraryDecl))
    namespaces = {each.namespace: library(each).namespace for each in libraries if each.placeholder}
    if not namespaces:
        return file
    not_read = tuple(
        replace(each, namespace=namespaces[each.namespace]) if each.namespace in namespaces else each
        for each in file.reading.not_read
    )
    declarations = tuple(map(renamed, file.reading.declarations))
    return replace(file, reading=replace(file.reading, declarations=declarations, not_read=not_read))
