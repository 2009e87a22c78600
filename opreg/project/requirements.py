"""What pyproject.toml, setup.py and requirements files ask of PyTorch."""

import ast
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from opreg.dispatcher.base import Release

# Fixed, so that every machine gives one answer. The bundled releases are this platform's wheels.
_ENVIRONMENT = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "python_version": "3.12",
    "python_full_version": "3.12.0",
}
_WHEEL_VERSION = re.compile(r"/torch-(\d+\.\d+\.\d+)[^/]*\.whl")
_MAX_LENGTH = 1000


class _Demand(NamedTuple):
    specifiers: SpecifierSet
    place: str


class VersionBound(NamedTuple):
    release: Release
    place: str


class RequirementReader:
    def __init__(self) -> None:
        self.unparsed: list[str] = []

    def bound(
        self,
        pyproject: dict[str, str],
        setup: dict[str, str],
        main: dict[str, str],
        others: list[dict[str, str]],
    ) -> VersionBound | None:
        """The newest release that the project admits. Each argument maps paths to their text.

        What it always needs counts first, and only then what an extra or another requirements file needs.
        """
        runtime, build, extras = self._pyproject(pyproject)
        branches, setup_extras = self._setup(setup)
        required = [[runtime], [build], [[each] for each in branches], [_lines(main)]]
        if found := next(filter(None, (_newest(map(_bound, choices)) for choices in required)), None):
            return found
        optional = [*extras, *([each] for each in setup_extras), *map(_lines, others)]
        always = [*runtime, *build, *_lines(main)]
        return _newest(
            each
            for each in map(_bound, optional)
            if each and all(_admits(demand.specifiers, each.release) for demand in always)
        )

    def _pyproject(self, files: dict[str, str]) -> tuple[list[_Demand], list[_Demand], list[list[_Demand]]]:
        """Its dependencies, its build requirements, and each extra or group."""
        for path, text in files.items():
            try:
                document = tomllib.loads(text)
            except (ValueError, RecursionError):
                self.unparsed.append(path)
                break
            runtime = _listed(path, text, _at(document, "project", "dependencies"))
            runtime += _poetry(path, text, _at(document, "tool", "poetry", "dependencies", "torch"))
            tables = _at(document, "project", "optional-dependencies"), _at(document, "dependency-groups")
            extras = [
                _listed(path, text, each) for it in tables if isinstance(it, dict) for each in it.values()
            ]
            return runtime, _listed(path, text, _at(document, "build-system", "requires")), extras
        return [], [], []

    def _setup(self, files: dict[str, str]) -> tuple[list[_Demand], list[_Demand]]:
        """The strings that are requirements, outside and inside `extras_require`. Any may be in a branch."""
        found: tuple[list[_Demand], list[_Demand]] = [], []
        for path, text in files.items():
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(text)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self.unparsed.append(path)
                break
            for string, line, is_extra in _strings(tree):
                for each in string.splitlines():
                    found[is_extra].extend(_demands(each, f"{path}:{line}"))
        return found


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(path: str, text: str, items: Any) -> list[_Demand]:
    strings = [each for each in items if isinstance(each, str)] if isinstance(items, list) else []
    return [
        it for each in strings if _is_about_torch(each) for it in _demands(each, _place(path, text, each))
    ]


def _poetry(path: str, text: str, entry: Any) -> list[_Demand]:
    """Poetry spells `==` as nothing, and keeps `~2.6` to one minor release and `^2.6` to one major."""
    version = entry.get("version") if isinstance(entry, dict) else entry
    if not isinstance(version, str):
        return []
    spelled = re.sub(
        r"^~ *(\d+\.\d+)[\w.]*$", r"==\1.*", re.sub(r"^(?=\d)", "==", version.replace("^", ">="))
    )
    return list(_demands(f"torch{spelled}", _place(path, text, version)))


def _place(path: str, text: str, value: str) -> str:
    """tomllib keeps no positions, so this is the first line that writes the value."""
    lines = (
        number
        for number, line in enumerate(text.split("\n"), 1)
        if "torch" in line.lower() and value in line.partition("#")[0]
    )
    return f"{path}:{next(lines, 1)}"


def _strings(tree: ast.Module) -> Iterator[tuple[str, int, bool]]:
    """Each string that is known without running anything, its line, and whether it is among the extras."""
    nodes = list(ast.walk(tree))
    stores = Counter(
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    )
    constants = {
        target.id: each.value.value
        for each in nodes
        if isinstance(each, ast.Assign | ast.AnnAssign)
        and isinstance(each.value, ast.Constant)
        and isinstance(each.value.value, str)
        for target in (each.targets if isinstance(each, ast.Assign) else [each.target])
        if isinstance(target, ast.Name) and stores[target.id] == 1
    }
    extras = [each.value for each in nodes if isinstance(each, ast.keyword) and each.arg == "extras_require"]
    extra_names = {each.id for each in extras if isinstance(each, ast.Name)}
    waiting: list[tuple[ast.AST, bool]] = [(tree, False)]
    while waiting:
        node, is_extra = waiting.pop()
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp) and (text := _text(node, constants)):
            yield text, node.lineno, is_extra
        elif not (isinstance(node, ast.JoinedStr) or _is_docstring(node)):
            targets = (each for target in getattr(node, "targets", ()) for each in ast.walk(target))
            is_extra |= node in extras or any(getattr(each, "id", None) in extra_names for each in targets)
            waiting += ((child, is_extra) for child in reversed(list(ast.iter_child_nodes(node))))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _text(node: ast.AST, constants: dict[str, str]) -> str | None:
    pieces, waiting = [], [node]
    while waiting:
        match waiting.pop():
            case ast.Constant(value=str(text)):
                pieces.append(text)
            case ast.Name(id=name) if name in constants:
                pieces.append(constants[name])
            case ast.FormattedValue(value=value, conversion=-1, format_spec=None):
                waiting.append(value)
            case ast.JoinedStr(values=values):
                waiting += reversed(values)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                waiting += right, left
            case _:
                return None
    return "".join(pieces)


def _lines(files: dict[str, str]) -> list[_Demand]:
    return [
        demand
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        # What follows is a comment, an option such as `--hash`, or the mark that one follows.
        for demand in _demands(re.split(r"(?:^|\s)(?:#|--)|\\$", line)[0], f"{path}:{number}")
    ]


def _is_about_torch(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and bool(re.match(r"\s*torch(?![\w.-])", text, re.IGNORECASE))


def _demands(text: str, place: str) -> Iterator[_Demand]:
    """Yields the text's demand, if it requires PyTorch on the platform of the bundled wheels."""
    if not _is_about_torch(text):
        return
    try:
        requirement = Requirement(text.strip())
        applies = requirement.marker is None or requirement.marker.evaluate(_ENVIRONMENT)
    except (
        InvalidRequirement,
        InvalidVersion,
        UndefinedComparison,
        UndefinedEnvironmentName,
        RecursionError,
    ):
        return
    if applies:
        wheel = _WHEEL_VERSION.search(requirement.url or "")
        yield _Demand(SpecifierSet(f"=={wheel[1]}") if wheel else requirement.specifier, place)


def _newest(bounds: Iterable[VersionBound | None]) -> VersionBound | None:
    return max(filter(None, bounds), key=lambda each: each.release, default=None)


def _bound(demands: list[_Demand]) -> VersionBound | None:
    """The newest release that all the demands admit, if any sets an upper bound."""
    specifiers = [(each, demand.place) for demand in demands for each in demand.specifiers]
    bounds = [VersionBound(release, place) for each, place in specifiers if (release := _last_release(each))]
    if not bounds:
        return None
    (major, minor), place = min(bounds, key=lambda each: each.release)
    excluded = {each.version for each, _ in specifiers if each.operator == "!="}
    while minor and f"{major}.{minor}.*" in excluded:
        minor -= 1
    return VersionBound((major, minor), place)


def _last_release(specifier: Specifier) -> Release | None:
    """None if it leaves the minor release open, as `>=2.6`, `~=2.6`, `==2.*` and `<3` do."""
    try:
        numbers = Version(specifier.version.removesuffix(".*")).release
    except InvalidVersion:
        return None
    major, minor, patch = (*numbers, 0, 0)[:3]
    match specifier.operator:
        case "==" | "===" | "<=" if len(numbers) > 1:
            return major, minor
        case "~=" if len(numbers) > 2:
            return major, minor
        case "<" if minor or patch:
            return major, minor if patch else minor - 1
    return None


def _admits(specifiers: SpecifierSet, release: Release) -> bool:
    return any(specifiers.contains(f"{release[0]}.{release[1]}.{patch}") for patch in (0, 1, 99))
