"""Which code may register, judged by the names in it, so that the rest is neither parsed nor interpreted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from opreg.index.provider import Provider
from opreg.project.wrappers import Wrapper
from opreg.readers.python.api_names import API, UNMODELLED
from opreg.readers.python.imports import Name, locate
from opreg.readers.python.outline import Extent, Outline, UnparsableError
from opreg.readers.python.seeds import REGISTRATION_SEEDS, module_name
from opreg.readers.python.source import dotted_names
from opreg.source.text import UnreadableFileError

MAX_IMPORT_HOPS = 4
"""How many modules may lie between a statement and the call to PyTorch that it leads to."""

Confirm = Callable[[Outline, str, int], bool]
"""Whether a name in a module, with so many hops left, registers what its caller gives it."""

_METHOD = re.compile(
    r"\.(?:(?<!self\.)(?:define|impl|fallback)\(|_?register_(?:fake|kernel|autograd|autocast|vmap)\b)"
)
_DECORATOR_OR_CALL = re.compile(r"\n[ \t]*+(?:@([\w.]++)|([\w.]++)\()|\n\w++ = ([\w.]++)\(")
_STEPS_PER_EXTENT = 4
_DEFINITION = ("def ", "async def ", "class ", "@")


class Project(Struct, frozen=True):
    """What a reading is told of the code around its file."""

    provider: Provider
    wrappers: Mapping[str, Wrapper]
    relays: tuple[str, ...]


class Reach:
    """Follows names through one module, and through its imports.

    Following every import would read the whole project. So an import is followed if its module holds a seed
    or is a relay, if it only passes a name on, or if the first module has it as a decorator or a top-level
    call.
    """

    def __init__(self, outline: Outline, project: Project, confirm: Confirm, hops: int) -> None:
        self._confirm = confirm
        self._outline = outline
        self._project = project
        self._provider = project.provider
        self._hops = hops
        self._follows_calls = False
        self._exports: dict[Name, set[str]] = {}
        self._known: dict[Extent, bool] = {}
        self._imported: dict[tuple[Name, bool], bool] = {}

    def covers(self, start: int, end: int) -> bool:
        """Whether the code between these offsets may register."""
        used = self._used(start, end)
        return used is None or self._any_registers(used)

    @property
    def cost(self) -> int:
        """Its work so far, in the interpreter's steps."""
        return len(self._known) * _STEPS_PER_EXTENT

    def follow_calls(self) -> None:
        """From now on, follows call statements into any module in functions too, as at the top level."""
        self._follows_calls = True
        self._known.clear()

    def through(self, name: Name, *, likely: bool = False) -> bool:
        """Whether calling an imported name may register. A `likely` one is followed into any module."""
        likely = likely or (name, True) in self._imported
        if (name, likely) not in self._imported:
            self._imported[name, likely] = self._through(name, likely)
        return self._imported[name, likely]

    def _through(self, name: Name, likely: bool) -> bool:
        if name.dotted in API or name.dotted in UNMODELLED or name.dotted == "torch.library":
            return True
        if any(map(name.is_called, self._project.wrappers)):
            return True
        if not likely and self._seeded_names.isdisjoint(name.dotted.split(".")[:-1] or [""]):
            return False
        if not (self._hops or self._outline.path in self._project.relays) or not (
            found := locate(name, self._provider)
        ):
            return False
        path, attributes = found
        if not self._hops:
            # Relays show that the chain is real, however long, so the interpreter has to see for itself.
            return path in self._seeded()
        if not likely and path not in self._seeded():
            return False
        inner = ".".join(attributes)
        return self._provider.shared(
            ("python reach", path, inner, self._hops, self._project.relays),
            lambda: self._registers_in(path, inner),
        )

    def _seeded(self) -> set[str]:
        def find() -> set[str]:
            holders = (self._provider.containing(seed, "python") for seed in REGISTRATION_SEEDS)
            return set(self._project.relays).union(*holders)

        return self._provider.shared(("python seeded", self._project.relays), find)

    @cached_property
    def _seeded_names(self) -> set[str]:
        """The last part of each seeded module's name, which spares most look-ups."""
        return self._provider.shared(
            ("python seeded names", self._project.relays),
            lambda: {"", *map(module_name, self._seeded())},
        )

    def _registers_in(self, path: str, dotted: str) -> bool:
        try:
            outline = Outline.of(path, self._provider)
            reach = Reach(outline, self._project, self._confirm, self._hops - 1)
            if any(reach.through(name, likely=True) for name in reach._imports_of(dotted)):
                return True
            sources = outline.sources(dotted.partition(".")[0])
            return reach._any_registers(sources) and self._confirm(outline, dotted, self._hops - 1)
        except (UnreadableFileError, UnparsableError):
            return path in self._seeded()

    def _imports_of(self, token: str) -> Iterator[Name]:
        head, _, rest = token.partition(".")
        imports = self._outline.imports
        if head in imports:
            yield from (name.child(rest) if rest else name for name in imports[head])
        elif head and "*" in imports and not self._outline.binders(head):
            yield from (module.child(token) for module in imports["*"] if self._may_export(module, head))

    def _may_export(self, module: Name, word: str) -> bool:
        if module not in self._exports:
            key = ("python exports", module)
            self._exports[module] = self._provider.shared(key, lambda: _exports(module, self._project))
        return word in self._exports[module]

    def _used(self, start: int, end: int) -> list[Extent] | None:
        """The code behind the globals that some code names; None if it may register without them."""
        outline = self._outline
        scan = self._provider.shared(
            ("python scan", outline.path, start, end), lambda: _scan(outline, start, end)
        )
        if scan is None:
            return None
        in_function = outline.code.startswith((*_DEFINITION, " "), start)
        likely = scan.called if self._follows_calls or not in_function else scan.decorators
        for token in scan.imported:
            is_likely = self._hops == MAX_IMPORT_HOPS and token in likely
            if any(self.through(name, likely=is_likely) for name in self._imports_of(token)):
                return None
        return scan.sources

    def _any_registers(self, sources: list[Extent]) -> bool:
        users, pending, registering = defaultdict(list), list(sources), []
        while pending:
            if (extent := pending.pop()) in self._known:
                registering += [extent] * self._known[extent]
                continue
            self._known[extent] = False
            if (used := self._used(*extent)) is None:
                registering.append(extent)
            for other in used or ():
                users[other].append(extent)
                pending.append(other)
        while registering:
            self._known[extent := registering.pop()] = True
            registering += users.pop(extent, ())
        return any(self._known[extent] for extent in sources)


def _exports(module: Name, project: Project) -> set[str]:
    """At least those of the names that a star import gives which may register."""
    words = {word for dotted in (*API, *UNMODELLED, *project.wrappers) for word in dotted.split(".")}
    seen, pending = set[str](), [module]
    while pending:
        found = locate(pending.pop().child("_"), project.provider)
        if found and found[0] not in seen:
            seen.add(found[0])
            with suppress(UnreadableFileError, UnparsableError):
                outline = Outline.of(found[0], project.provider)
                pending += outline.imports.get("*", ())
                # Importing from a submodule binds its name in the package too.
                parents = (
                    name.dotted.partition(".")[0] for names in outline.imports.values() for name in names
                )
                words.update(outline.imports, parents, outline.mentions)
    return words


class _Scan(Struct, frozen=True):
    imported: list[str]
    """The dotted names that may start at an import."""
    called: set[str]
    """Those that are decorators or call statements."""
    decorators: set[str]
    sources: list[Extent]


def _scan(outline: Outline, start: int, end: int) -> _Scan | None:
    code, imports = outline.code_between(start, end), outline.imports
    if "mutates_args" in code or _METHOD.search(code):
        return None
    imported, heads, has_star = [], dict[str, None](), "*" in imports
    for token in dict.fromkeys(dotted_names(code)):
        head = token.partition(".")[0]
        if (head in imports or has_star) and not _is_plain_pytorch(token):
            imported.append(token)
        if head not in imports and head in outline.mentions:
            heads[head] = None
    calls = _DECORATOR_OR_CALL.findall(f"\n{code}") if imported else []
    called, decorators = set(map("".join, calls)), {groups[0] for groups in calls}
    # Of a global that is assigned many times, the first and the last few values speak for all.
    sources = [extent for found in map(outline.sources, heads) for extent in found[:4] + found[4:][-4:]]
    return _Scan(imported, called, decorators, list(dict.fromkeys(sources)))


def _is_plain_pytorch(token: str) -> bool:
    return token.startswith("torch.ops.") or (
        token.startswith("torch.") and token.count(".") == 1 and token != "torch.library"
    )
