"""A compilation database: the commands of one configured build."""

import json
import posixpath
import re
import shlex
from collections import Counter

import msgspec
from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.builds import EXTENSION_NAME, BuildReading, BuildSystem, BuildTarget, Define
from opreg.model.conditions import Formula
from opreg.readers.builds.faults import storable, unusable
from opreg.readers.builds.files import MAX_DATABASE_BYTES, BuildFiles, joined
from opreg.readers.builds.flags import flags_in, macro_of
from opreg.source.text import UnreadableFileError

_SYSTEM: BuildSystem = "compile-commands"
_CMAKE_OBJECT = re.compile(r"CMakeFiles[/\\]([^/\\\s]+)\.dir[/\\]")
_MOST_SAMPLED = 200
_DEEPEST_PATH = 64

_Settings = tuple[str | None, tuple[Define, ...], tuple[str, ...]]


class _Command(Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] = []
    output: str = ""


def read(files: BuildFiles, path: str) -> BuildReading:
    shown = files.store.shown(path)
    try:
        commands = msgspec.convert(json.loads(files.text(path, MAX_DATABASE_BYTES)), list[_Command])
    except json.JSONDecodeError as error:
        return unusable(Location(shown, error.lineno), _SYSTEM, f"not valid JSON: {error.msg}")
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        return unusable(Location(shown), _SYSTEM, f"not a compilation database: {error}")
    except UnreadableFileError as error:
        return unusable(Location(shown), _SYSTEM, error.message)
    groups: dict[_Settings, dict[str, Formula]] = {}
    for command in _as_if_made_here(files, path, commands):
        folder = joined(posixpath.dirname(path), command.directory)
        source = joined(folder, command.file)
        if files.is_inside(source) and files.is_file(source):
            groups.setdefault(_settings(files, folder, command), {})[files.store.shown(source)] = True
    targets = tuple(
        BuildTarget(
            name=name or shown,
            system=_SYSTEM,
            origin=Location(shown),
            sources=sources,
            defines=defines,
            include_paths=include_paths,
            is_linked=name is not None,
        )
        for (name, defines, include_paths), sources in groups.items()
    )
    return storable(BuildReading(path=shown, system=_SYSTEM, targets=targets, files=(shown,)))


def _as_if_made_here(files: BuildFiles, path: str, commands: list[_Command]) -> list[_Command]:
    """A database that a container or another checkout wrote has the project under another folder."""
    here = posixpath.dirname(path)
    sources = [joined(joined(here, each.directory), each.file) for each in commands]
    if any(map(files.is_inside, sources)):
        return commands
    root = posixpath.dirname(here) if posixpath.basename(here) == "build" else here
    votes = Counter(filter(None, (_old_root(files, root, each) for each in sources[:_MOST_SAMPLED])))
    if not votes:
        return commands
    old = re.compile(re.escape(votes.most_common(1)[0][0]) + r"(?![\w.-])")

    def moved(text: str) -> str:
        return old.sub(lambda _: root, text)

    return [
        _Command(
            moved(c.directory),
            moved(c.file),
            "",
            list(map(moved, c.arguments or _words(c.command))),
            c.output,
        )
        for c in commands
    ]


def _old_root(files: BuildFiles, root: str, source: str) -> str | None:
    """The shortest start of a path whose rest names a file of the project."""
    parts = source.split("/")[:_DEEPEST_PATH]
    cuts = (cut for cut in range(2, len(parts)) if files.is_file("/".join([root, *parts[cut:]])))
    return next(("/".join(parts[:cut]) for cut in cuts), None)


def _settings(files: BuildFiles, folder: str, command: _Command) -> _Settings:
    words = command.arguments or _words(command.command)
    macros: dict[str, str | None] = {}
    include_paths = []
    for kind, value in flags_in(words):
        if kind == "include":
            include_paths.append(joined(folder, value))
        elif macro := macro_of(value):
            macros[macro[0]] = macro[1] if kind == "define" else None
    # CMake keeps each target's objects in a folder of its name.
    target = _CMAKE_OBJECT.search(" ".join([command.output, *words]))
    return (
        target[1] if target else macros.get(EXTENSION_NAME),
        tuple(Define(name, value) for name, value in macros.items()),
        tuple(files.store.shown(path) for path in dict.fromkeys(include_paths) if files.is_inside(path)),
    )


def _words(command: str) -> list[str]:
    # shlex is slow, and most commands have nothing to unquote.
    if not re.search(r"""["']|\\ """, command):
        return command.split()
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()
