"""The source files that matter to the operators, and that no build compiles."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from opreg.analysis.sources import SourceSet
from opreg.diagnostics import Location
from opreg.model.builds import BuildTarget, UnbuiltSource
from opreg.model.declarations import DefDecl, ImplDecl, InputFile
from opreg.project.compilations import all_targets
from opreg.source.kinds import is_compiled
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

_OTHER_BUILD_FILES = (
    *("BUILD", "BUILD.bazel", "BUCK", "TARGETS", "*.bzl", "meson.build", "Makefile", "*.mk", "SConstruct"),
    *("*.sh", "build.toml", "pyproject.toml", "xmake.lua", "*.ninja"),
)
_LISTS_FILES = ("glob(", "listdir(", "walk(", "iterdir(")


def unbuilt_sources(store: FileStore, sources: SourceSet) -> list[UnbuiltSource]:
    roots = sources.builds.roots_read_in_full
    loose = [
        path
        for path in (sources.targets_by_file if roots else ())
        if is_compiled(path)
        and path not in sources.builds.plan.variants
        and store.absolute(path).startswith(roots)
    ]
    if not loose:
        return []
    key = ("unbuilt", sources.registrations.fingerprint, loose)
    found = sources.code.kept(key, list[UnbuiltSource], lambda _: list(_among(store, sources, loose)))
    return [each for each in found if not _may_be_built_otherwise(store, each.location.path, roots)]


def _among(store: FileStore, sources: SourceSet, loose: list[str]) -> Iterator[UnbuiltSource]:
    files = sources.registrations.files
    registering = {
        file.path: file.reading.declarations[0].origin.location for file in files if file.reading.declarations
    }
    kernels = _kernel_names(files)
    scripts = {path for build in sources.builds.readings if build.targets for path in build.files}
    for path in loose:
        if (target := _neighbour(store, sources, path)) is None:
            continue
        found = (
            (registering[path], None) if path in registering else _sole_kernel(store, sources, path, kernels)
        )
        if found and not _is_named_in_code(sources, path, scripts):
            yield UnbuiltSource(found[0], found[1], target.name, target.origin)


def _neighbour(store: FileStore, sources: SourceSet, path: str) -> BuildTarget | None:
    """The target with the nearest file. An example, which shares only the top folder, has none."""
    folder, best, longest = posixpath.dirname(store.absolute(path)), None, 0
    for build, target in all_targets(sources.builds.readings):
        top = store.as_folder(posixpath.dirname(build.path))
        for other in {posixpath.dirname(store.absolute(each)) for each in target.sources}:
            common = posixpath.commonpath([folder, other])
            is_near = folder == other or not top.startswith(store.as_folder(common))
            if is_near and build.system != "compile-commands" and len(common) > longest:
                best, longest = target, len(common)
    return best


def _kernel_names(files: list[InputFile]) -> set[str]:
    """Of the functions that built files register."""
    entries = (each for file in files if file.memberships for each in file.reading.declarations)
    impls = (each.impl if isinstance(each, DefDecl) else each for each in entries)
    return {
        each.kernel.name.rpartition("::")[2]
        for each in impls
        if isinstance(each, ImplDecl) and each.kernel.name
    }


def _sole_kernel(
    store: FileStore, sources: SourceSet, path: str, kernels: set[str]
) -> tuple[Location, str] | None:
    """A kernel that this file defines, and no header or built file does."""
    for name, location in _definitions(store, path).items():
        if name in kernels:
            holders = (each for each in sources.code.containing(name, "c++") if each != path)
            built = (
                each for each in holders if each in sources.builds.plan.variants or not is_compiled(each)
            )
            if not any(name in _definitions(store, each) for each in built):
                return location, name
    return None


def _definitions(store: FileStore, path: str) -> dict[str, Location]:
    from opreg.readers.cpp.outline import FileOutline
    from opreg.readers.cpp.scanning import ScannedFile

    try:
        file = ScannedFile(path, store.text(path))
    except UnreadableFileError:
        return {}
    outline, found = FileOutline(file), {}
    for name, entries in outline.names.items():
        for kind, item in entries:
            if kind == "function" and item.head_end < item.end and "static" not in outline.head(item).split():
                start = max(outline.code.find(name, item.start, item.head_end), item.start)
                found[name] = file.location(start, start + len(name))
    return found


def _is_named_in_code(sources: SourceSet, path: str, scripts: set[str]) -> bool:
    """Another file may include it, or Python code may compile it when it runs."""
    name, containing = posixpath.basename(path), sources.code.containing
    compilers = set(containing("cpp_extension", "python")) - scripts
    return bool(
        {each for end in '">' for each in containing(name + end, "c++")} - {path}
        or set(containing(name, "python")) - scripts
        or (compilers and any(compilers.intersection(containing(word, "python")) for word in _LISTS_FILES))
    )


def _may_be_built_otherwise(store: FileStore, path: str, roots: tuple[str, ...]) -> bool:
    """By a tool whose files opreg does not read, if one of them names it or has a glob for its kind."""
    words = posixpath.basename(path), f"*{posixpath.splitext(path)[1]}"
    for folder in store.upwards(path)[1:]:
        with suppress(OSError):
            for name in store.entries(folder) if store.as_folder(folder).startswith(roots) else ():
                if any(fnmatchcase(name, pattern) for pattern in _OTHER_BUILD_FILES):
                    with suppress(UnreadableFileError):
                        text = store.text(f"{folder}/{name}")
                        # In pyproject.toml a glob only says what to package.
                        if any(word in text for word in words[: 1 if name == "pyproject.toml" else 2]):
                            return True
    return False
