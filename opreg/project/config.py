"""The `[tool.opreg]` table of pyproject.toml."""

import os
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

from opreg.diagnostics import InputError, Severity, did_you_mean, listed
from opreg.project.toml_lines import Keys, line_of
from opreg.project.wrappers import Wrapper
from opreg.source.store import FileStore
from opreg.source.text import decoded, is_utf16

Defines = dict[str, str | None]
"""Each macro's replacement text, or None if the build is known to leave it undefined."""

_TABLE: Keys = ("tool", "opreg")
_NOT_SETTINGS = ("path", "root")


class Target(Struct, frozen=True, rename="kebab"):
    """Files that are compiled and linked together."""

    files: tuple[str, ...]
    """Patterns in the style of .gitignore, from the configuration's folder."""
    defines: Defines = {}


class Config(Struct, frozen=True, rename="kebab"):
    """A project's settings. Each field after `root` is a key of the table."""

    path: Path | None = None
    """The pyproject.toml, if there is one."""
    root: Path = Path()
    """Its folder, else the current one."""
    sources: tuple[str, ...] = ()
    """The inputs to use when none are named, as absolute paths."""
    exclude: tuple[str, ...] = ()
    """Patterns in the style of .gitignore, from `root`."""
    torch: str | None = None
    """A version, or the absolute path of a snapshot."""
    defines: Defines = {}
    external_namespaces: tuple[str, ...] = ()
    wrappers: dict[str, Wrapper] = {}
    computed_key: str | None = None
    """The dispatch key for which Python code registers where only a run would tell."""
    targets: dict[str, Target] = {}
    select: tuple[str, ...] = ("default",)
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    """The rules to ignore for each pattern in the style of .gitignore, from `root`."""
    severity: dict[str, Severity] = {}
    baseline: str | None = None
    """The absolute path of the file of accepted findings."""
    fail_on_warnings: bool = False
    required_backends: tuple[str, ...] = ()

    def place_of(self, store: FileStore, *keys: str) -> str:
        """`file:line` of a setting, for a message about it."""
        assert self.path is not None
        return _place(store, str(self.path), (*_TABLE, *keys))


class _SettingError(InputError):
    def __init__(self, keys: Keys, problem: str, help: str | None = None) -> None:
        super().__init__(f"{'.'.join(keys)} {problem}", help=help)
        self.keys = keys


def find_config(store: FileStore, explicit: str | None = None) -> Config:
    """The settings in that file, else in the nearest pyproject.toml above that has any."""
    if explicit is not None:
        if config := _read(store, store.absolute(explicit)):
            return config
        raise InputError(f"{store.shown(explicit)} has no [tool.opreg] table")
    for folder in store.upwards("."):
        path = store.absolute(f"{folder.rstrip('/')}/pyproject.toml")
        is_broken_link = not store.exists(path) and os.path.islink(path)
        if (store.is_file(path) or is_broken_link) and (config := _read(store, path)):
            return config
    return Config(root=Path(store.folder))


def _read(store: FileStore, path: str) -> Config | None:
    content = store.read_whole(path)
    # Most projects have no table, and a query should not wait for the TOML parser to say so.
    if b"opreg" not in content and not is_utf16(content):
        return None
    tools = _parsed(store.shown(path), content).get("tool")
    if not isinstance(tools, dict) or "opreg" not in tools:
        return None
    try:
        return _anchored(store, _converted(tools["opreg"], Config, _TABLE), Path(path))
    except _SettingError as error:
        raise InputError(f"{_place(store, path, error.keys)}: {error.message}", help=error.help) from None


def _parsed(path: str, content: bytes) -> dict[str, Any]:
    import tomllib
    from decimal import Decimal

    try:
        text = decoded(content, errors="strict")
        # A Decimal remembers that 2.10 is not 2.1.
        return tomllib.loads(text, parse_float=Decimal)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8", help="save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        reason, _, position = str(error).rpartition(" (at ")
        number = re.search(r"\d+", position)
        line = int(number[0]) if number else len(text.splitlines())
        raise InputError(f"{path}:{line}: not valid TOML: {reason}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}:1: a value is too long or too deeply nested") from None


def _anchored(store: FileStore, config: Config, path: Path) -> Config:
    root, torch = path.parent, config.torch
    if torch and ("/" in torch or torch.endswith((".yaml", ".yml")) or store.is_file(str(root / torch))):
        torch = os.path.normpath(root / torch)
    sources = tuple(os.path.normpath(root / source) for source in config.sources)
    baseline = config.baseline and os.path.normpath(root / config.baseline)
    return msgspec.structs.replace(
        config, path=path, root=root, torch=torch, sources=sources, baseline=baseline
    )


def _converted(value: Any, shape: Any, keys: Keys) -> Any:
    """Like `msgspec.convert`, but an error knows the keys that lead to it."""
    if shape == Defines:
        return _defines(value, keys)
    if get_origin(shape) is dict:
        item_shape = get_args(shape)[1]
        return {key: _converted(item, item_shape, (*keys, key)) for key, item in _table(value, keys).items()}
    if isinstance(shape, type) and issubclass(shape, Struct):
        return _record(_table(value, keys), shape, keys)
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise _wrong_value(value, shape, keys, str(error)) from None


def _table(value: Any, keys: Keys) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _SettingError(keys, "must be a table")
    return value


def _record(table: dict[str, Any], shape: type[Struct], keys: Keys) -> Struct:
    hidden = _NOT_SETTINGS if shape is Config else ()
    fields = {each.encode_name: each for each in msgspec.structs.fields(shape) if each.name not in hidden}
    for key in table:
        if key not in fields:
            help = did_you_mean(key, fields) or f"the settings here are {listed(fields)}."
            raise _SettingError((*keys, key), "is not a setting", help)
    for key, each in fields.items():
        if each.required and key not in table:
            raise _SettingError(keys, f"needs `{key}`")
    values = {
        fields[key].name: _converted(item, fields[key].type, (*keys, key)) for key, item in table.items()
    }
    return shape(**values)


def _wrong_value(value: Any, shape: Any, keys: Keys, reason: str) -> _SettingError:
    if get_origin(shape) is Literal:
        return _SettingError(keys, "must be " + listed((f'"{each}"' for each in get_args(shape)), "or"))
    if shape == tuple[str, ...]:
        help = f'write {keys[-1]} = ["{value}"]' if isinstance(value, str) else None
        return _SettingError(keys, "must be a list of strings", help)
    if shape in (str, str | None) and _is_number(value):
        return _SettingError(
            keys, "must be in quotes: to TOML, 2.10 and 2.1 are one number", f'write {keys[-1]} = "{value}"'
        )
    return _SettingError(keys, f"is wrong: {reason[0].lower()}{reason[1:].replace(' | null', '')}")


def _is_number(value: Any) -> bool:
    from decimal import Decimal

    return type(value) in (int, Decimal)


def _defines(value: Any, keys: Keys) -> Defines:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        parts = (item.removeprefix("-D").partition("=") for item in value)
        value = {name.strip(): text if equals else True for name, equals, text in parts}
    if not isinstance(value, dict):
        raise _SettingError(keys, 'must be a table, or a list of "NAME" and "NAME=VALUE"')
    return {name: _replacement(name, item, (*keys, name)) for name, item in value.items()}


def _replacement(name: str, value: Any, keys: Keys) -> str | None:
    if not name.isidentifier():
        raise _SettingError(keys, "is not the name of a macro")
    if isinstance(value, bool):
        return "1" if value else None
    if isinstance(value, str) or _is_number(value):
        return str(value)
    raise _SettingError(keys, "must be a string, a number, true (defined) or false (undefined)")


def _place(store: FileStore, path: str, keys: Keys) -> str:
    return f"{store.shown(path)}:{line_of(decoded(store.read_whole(path)), keys)}"
