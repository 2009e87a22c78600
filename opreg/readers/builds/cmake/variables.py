"""The commands that compute variables. Each raises ValueError for a form whose result it cannot tell."""

import ast
import operator
import posixpath
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from opreg.model.conditions import Formula, any_of, negation
from opreg.readers.builds.cmake.expansion import positions
from opreg.readers.builds.cmake.patterns import compiled_for, search
from opreg.readers.builds.cmake.state import State
from opreg.readers.builds.cmake.values import (
    TRUE_WORDS,
    ListItem,
    Value,
    Word,
    concrete,
    is_known,
    items_of,
    only_when,
    symbol,
    symbol_name,
    value_of,
)
from opreg.readers.builds.files import joined

_EMPTY: Value = (ListItem(""),)
_OF_TEXT: dict[str, Callable[[str], str]] = {"TOUPPER": str.upper, "TOLOWER": str.lower, "STRIP": str.strip}
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_LONGEST_TEXT = 2**20


def assign(state: State, target: Word, value: Value, *, in_parent: bool = False) -> None:
    write = state.set_in_parent if in_parent else state.set
    for name, when in state.alternatives(target.value):
        state.branch(when, partial(write, name, value))


def set_variable(state: State, words: list[Word]) -> None:
    target, *rest = words
    texts = [word.text for word in rest]
    if texts[-1:] == ["PARENT_SCOPE"]:
        assign(state, target, items_of(rest[:-1]), in_parent=True)
    elif "CACHE" in texts[-4:-2]:
        at = texts.index("CACHE")
        value = items_of(rest[:at]) or _EMPTY
        if texts[at + 1] == "INTERNAL" or texts[-1] == "FORCE":
            state.set(f"CACHE{{{target.text}}}", value)
        else:
            _declare(state, target.text, concrete(value))
    else:
        assign(state, target, items_of(rest))


def unset(state: State, words: list[Word]) -> None:
    target, *rest = words
    where = rest[0].text if rest else ""
    if where == "CACHE":
        state.set(f"CACHE{{{target.text}}}", ())
    else:
        assign(state, target, (), in_parent=where == "PARENT_SCOPE")


def option(state: State, words: list[Word]) -> None:
    _declare(state, words[0].text, concrete(words[2].value) if len(words) > 2 else "OFF")


def _declare(state: State, name: str, default: str | None) -> None:
    """Declares a cache entry, which whoever builds may set."""
    if state.find(name) is None:
        state.set(f"CACHE{{{name}}}", (ListItem(symbol(name)),))
        state.defaults[name] = symbol(name) if default is None else state.with_defaults(default)


def elements(state: State, name: str) -> Value:
    """The items of a list."""
    value = state.get(name)
    return value if len(value) > 1 and concrete(value) else tuple(item for item in value if item.text)


def list_command(state: State, words: list[Word]) -> None:
    (action, target, *rest), texts = words, [word.text for word in words[2:]]
    for name, when in state.alternatives(target.value):
        state.branch(when, partial(_change_list, state, action.text, name, rest, texts))


def _change_list(state: State, action: str, name: str, rest: list[Word], texts: list[str]) -> None:
    # A list that is begun with APPEND is hardly meant to be given from outside.
    items = elements(state, name) if state.find(name) is not None or action != "APPEND" else ()
    try:
        if action == "TRANSFORM" and texts[-2:-1] == ["OUTPUT_VARIABLE"]:
            name, rest = texts[-1], rest[:-2]
        elif action in ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST"):
            name, rest = texts[-1], rest[:-1]
        result = _list_result(state, action, items, rest)
    except (ValueError, IndexError):
        result = state.unknown(name)
        for output in texts if action.startswith("POP_") else ():
            state.set(output, state.unknown(output))
    state.set(name, result or _EMPTY)


def _list_result(state: State, action: str, items: Value, rest: list[Word]) -> Value:
    given, texts = items_of(rest), [word.text for word in rest]
    match action:
        case "APPEND":
            return items + given
        case "PREPEND":
            return given + items
        case "REMOVE_ITEM":
            return _kept(items, lambda text: negation(any_of(_is_same(state, text, each) for each in given)))
        case "FILTER":
            return _kept(items, partial(_passes, state, texts[0] == "INCLUDE", texts[2]))
        case "REMOVE_DUPLICATES":
            return _without_duplicates(items)
        case "TRANSFORM":
            return tuple(each for item in items for each in _transformed(state, item, rest))
        case "REVERSE":
            return items[::-1]
        case "SORT" if not rest:
            return tuple(sorted(items, key=lambda item: item.text))
    return state.computed([items, *(word.value for word in rest)], partial(_by_position, action))


def _by_position(action: str, whole: str, *arguments: str) -> str:
    if not all(map(is_known, (whole, *arguments))):
        raise ValueError(action)
    items = [item.text for item in value_of(whole)] if whole else []
    match action:
        case "LENGTH":
            return str(len(items))
        case "GET":
            return ";".join(items[int(index)] for index in arguments)
        case "FIND":
            return str(items.index(arguments[0]) if arguments[0] in items else -1)
        case "JOIN":
            return arguments[0].join(items)
        case "INSERT":
            return ";".join([*items[: int(arguments[0])], *arguments[1:], *items[int(arguments[0]) :]])
        case "REMOVE_AT":
            gone = {range(len(items))[int(index)] for index in arguments}
            return ";".join(item for index, item in enumerate(items) if index not in gone)
    raise ValueError(action)


def _kept(items: Value, stays: Callable[[str], Formula]) -> Value:
    return tuple(each for item in items for each in only_when([item], stays(item.text)))


def _is_same(state: State, text: str, other: ListItem) -> Formula:
    state.step()
    if not is_known(other.text) and is_known(text) and symbol_name(other.text) not in state.assigned:
        return state.unknown_atom("a removed item")
    return text == other.text and other.when


def _passes(state: State, is_wanted: bool, pattern: str, text: str) -> Formula:
    try:
        return bool(search(pattern or symbol(""), text)) == is_wanted
    except ValueError:
        return state.unknown_atom("a filtered item")


def _without_duplicates(items: Value) -> Value:
    seen: dict[str, Formula] = {}
    kept: list[ListItem] = []
    for item in items:
        kept += only_when([item], negation(seen.get(item.text, False)))
        seen[item.text] = any_of((seen.get(item.text, False), item.when))
    return tuple(kept)


def _transformed(state: State, item: ListItem, words: list[Word]) -> Value:
    def transform(action: str = "", *arguments: str) -> str:
        match action, arguments:
            case "APPEND", (suffix,):
                return item.text + suffix
            case "PREPEND", (prefix,):
                return prefix + item.text
            case "REPLACE", (pattern, replacement):
                return _regex_replaced(pattern, replacement, item.text)
            case _, () if action in _OF_TEXT and is_known(item.text):
                return _OF_TEXT[action](item.text)
        raise ValueError(action)

    # This symbol is the list in the builds that never set it, where it is empty.
    if symbol_name(item.text) in state.assigned:
        return ()
    return only_when(state.computed([word.value for word in words], transform), item.when)


def string_command(state: State, words: list[Word]) -> None:
    action, rest = words[0].text, words[1:]
    if action == "REGEX":
        action, rest = f"REGEX {rest[0].text}", rest[1:]
    inputs_before = {"CONCAT": 0, "APPEND": 0, "PREPEND": 0, "JOIN": 1, "REGEX MATCH": 1, "REGEX MATCHALL": 1}
    inputs_before |= {"REPLACE": 2, "REGEX REPLACE": 2, "FIND": 2}
    target = rest.pop(inputs_before.get(action, -1))
    values = [word.value for word in rest]
    if action in ("APPEND", "PREPEND"):
        values.insert(0 if action == "APPEND" else len(values), state.find(target.text) or ())
    try:
        result = state.computed(values, partial(_string_result, action))
    except (ValueError, IndexError):
        result = state.unknown(target.text)
    assign(state, target, result)
    for number in range(4) if action.startswith("REGEX") else ():
        state.set(f"CMAKE_MATCH_{number}", state.unknown(f"CMAKE_MATCH_{number}"))


def _string_result(action: str, *texts: str) -> str:
    if action in ("CONCAT", "APPEND", "PREPEND"):
        return "".join(texts)
    if action == "JOIN":
        return texts[0].join(texts[1:])
    if not all(map(is_known, texts)):
        raise ValueError(action)
    match action:
        case "REPLACE":
            return _regex_replaced(
                re.sub(r"\W", r"\\\g<0>", texts[0]), texts[1].replace("\\", "\\\\"), "".join(texts[2:])
            )
        case "REGEX REPLACE":
            return _regex_replaced(texts[0], texts[1], "".join(texts[2:]))
        case "REGEX MATCH":
            return match[0] if (match := search(texts[0], "".join(texts[1:]))) else ""
        case "LENGTH":
            return str(len(texts[0].encode()))
        case "FIND":
            return str((texts[0].rfind if texts[2:] else texts[0].find)(texts[1]))
        case "SUBSTRING":
            return texts[0][int(texts[1]) :][: None if texts[2] == "-1" else int(texts[2])]
    if action not in _OF_TEXT:
        raise ValueError(action)
    return _OF_TEXT[action](texts[0])


def _regex_replaced(pattern: str, replacement: str, text: str) -> str:
    def expanded(match: re.Match[str]) -> str:
        def escaped(escape: re.Match[str]) -> str:
            return (match[int(escape[1])] or "") if escape[1].isdigit() else escape[1].replace("n", "\n")

        return re.sub(r"\\(.)", escaped, replacement)

    regex = compiled_for(pattern, text)
    if not pattern or len(text) * len(replacement) > _LONGEST_TEXT:
        raise ValueError(pattern)
    return regex.sub(expanded, text)


def math(state: State, words: list[Word]) -> None:
    def evaluated(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.UnaryOp(ast.USub(), operand):
                return -evaluated(operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](evaluated(left), evaluated(right))
        raise ValueError(node)

    def result(text: str) -> str:
        if not re.fullmatch(r"[-+*() \d]{1,200}", text):
            raise ValueError(text)
        try:
            return str(evaluated(ast.parse(text.strip(), mode="eval").body))
        except SyntaxError:
            raise ValueError(text) from None

    _, target, expression = words
    assign(state, target, state.computed([expression.value], result))


def filename_component(state: State, words: list[Word]) -> None:
    def component(path: str = "", part: str = "", *rest: str) -> str:
        path = state.with_defaults(path)
        name = posixpath.basename(path)
        stem, last_stem = name.partition(".")[0], posixpath.splitext(name)[0]
        if part in ("ABSOLUTE", "REALPATH") and is_known(path):
            return joined(rest[1] if rest[:1] == ("BASE_DIR",) else state.folder, path)
        parts = {"NAME": name, "NAME_WE": stem, "NAME_WLE": last_stem, "EXT": name[len(stem) :]}
        parts |= dict.fromkeys(("DIRECTORY", "PATH"), posixpath.dirname(path))
        parts["LAST_EXT"] = name[len(last_stem) :]
        if part not in parts or not is_known(name):
            raise ValueError(part)
        return parts[part]

    assign(state, words[0], state.computed([word.value for word in words[1:]], component))


def file_command(state: State, words: list[Word]) -> None:
    action, target, *rest = words
    if action.text == "RELATIVE_PATH":
        folder, path = rest
        assign(state, target, state.computed([folder.value, path.value], _relative_path))
        return
    if action.text not in ("GLOB", "GLOB_RECURSE"):
        raise ValueError(action)
    settings: dict[str, str] = {}
    found: list[ListItem] = []
    pending = iter(rest)
    for word in pending:
        if word.text in ("RELATIVE", "LIST_DIRECTORIES"):
            settings[word.text] = state.with_defaults(next(pending, word).text)
        elif word.text not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"):
            for text, when in word.value:
                found += (ListItem(path, when) for path in _globbed(state, text, action.text, settings))
    assign(state, target, _without_duplicates(tuple(sorted(found, key=lambda item: item.text))) or _EMPTY)


def _relative_path(folder: str, path: str) -> str:
    if not (folder.startswith("/") and path.startswith("/") and is_known(folder + path)):
        raise ValueError(path)
    return posixpath.relpath(path, folder)


def _globbed(state: State, text: str, action: str, settings: dict[str, str]) -> list[str]:
    files, pattern = state.files, re.sub(r"\*+", "*", state.absolute(text))
    if not (is_known(pattern) and files.is_inside(pattern)):
        return [state.unknown("a glob")[0].text]
    folder, name = posixpath.split(pattern)
    paths = files.glob(pattern if action == "GLOB" else f"{folder}/**/{name}")
    state.step(len(paths))
    lists_folders = settings.get("LIST_DIRECTORIES", str(action == "GLOB")).upper() in TRUE_WORDS
    if not lists_folders:
        paths = [path for path in paths if not files.was_listed_as_folder(path)]
    return [_relative_path(settings["RELATIVE"], path) for path in paths] if "RELATIVE" in settings else paths


def sources_of_folder(state: State, words: list[Word]) -> None:
    """`aux_source_directory`, which adds to its variable."""
    folder, target = words
    if not folder.text:
        raise ValueError(folder)
    paths = _globbed(state, f"{folder.text}/*", "GLOB", {})
    sources = (
        ListItem(p)
        for p in paths
        if not is_known(p) or p.endswith((".c", ".cc", ".cpp", ".cxx", ".cu", ".mm"))
    )
    assign(state, target, (*(state.find(target.text) or ()), *sources))


def parse_arguments(state: State, words: list[Word]) -> None:
    """`cmake_parse_arguments`."""
    if words[0].text == "PARSE_ARGV":
        count = int(concrete(state.get("ARGC")) or "")
        given = [state.get(f"ARGV{index}") for index in range(int(words[1].text), count)]
        words = words[2:]
    else:
        given = list(positions(state, items_of(words[4:])))
    prefix = words[0].text
    flags, single, several = ([text for text, _ in word.value if text] for word in words[1:4])
    unparsed = "UNPARSED_ARGUMENTS"
    values: dict[str, Any] = {name: [] for name in (*flags, *single, *several, unparsed)}
    current = unparsed
    for value in given:
        if len(value) == 1 and value[0].text in values:
            keyword, when = value[0]
            values[keyword] += [when] if keyword in flags else []
            current = unparsed if keyword in flags else keyword
        else:
            values[current] += value
            current = unparsed if current in single else current
    for name, found in values.items():
        if name in flags:
            is_given = any_of(found)
            found = (
                *only_when([ListItem("TRUE")], is_given),
                *only_when([ListItem("FALSE")], negation(is_given)),
            )
        state.set(f"{prefix}_{name}", tuple(found))


def set_global_property(state: State, words: list[Word]) -> None:
    texts = [word.text for word in words]
    at = texts.index("PROPERTY")
    name = f"PROPERTY{{{texts[at + 1]}}}"
    earlier = (state.find(name) or ()) if "APPEND" in texts[:at] else ()
    state.set(name, earlier + items_of(words[at + 2 :]))


def get_property(state: State, words: list[Word]) -> None:
    target, scope, _, name = words
    if scope.text != "GLOBAL":
        raise ValueError(scope)
    assign(state, target, state.get(f"PROPERTY{{{name.text}}}"))


COMMANDS: dict[str, Callable[[State, list[Word]], None]] = {
    "set": set_variable,
    "unset": unset,
    "option": option,
    "list": list_command,
    "string": string_command,
    "math": math,
    "get_filename_component": filename_component,
    "file": file_command,
    "aux_source_directory": sources_of_folder,
    "cmake_parse_arguments": parse_arguments,
    "get_property": get_property,
}
