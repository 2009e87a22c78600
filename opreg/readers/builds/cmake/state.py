"""The variables, and the branches that lead to the command being evaluated."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from math import prod
from typing import Literal, NamedTuple, cast

from opreg.diagnostics import Location, OpregError
from opreg.model.builds import BuildGap
from opreg.model.conditions import (
    Condition,
    Formula,
    all_of,
    as_condition,
    contradict,
    formula_of,
    is_larger,
    negation,
)
from opreg.readers.builds.cmake.values import (
    PATH_OR_FLAG,
    SYMBOL,
    ListItem,
    Value,
    concrete,
    merged,
    symbol,
    value_of,
)
from opreg.readers.builds.files import BuildFiles, joined
from opreg.readers.builds.options import Options, numbered, without_numbers

_MOST_ALTERNATIVES = 8
_LARGEST_FORMULA = 40
_GLOBAL = ("CACHE{", "ENV{", "PROPERTY{")

Jump = Literal["return", "break", "continue"]
Alternatives = list[tuple[str, Formula]]
_Writes = dict[str, Value]


class OutOfStepsError(OpregError):
    pass


class _Exit(NamedTuple):
    jump: Jump
    path: Condition
    writes: _Writes


class State:
    """Each branch and scope writes to a layer of its own, which is merged into the one below at its end."""

    def __init__(self, files: BuildFiles, root: str, max_steps: int) -> None:
        self.files = files
        self.options = Options(files.store.shown(root))
        self.folder = root
        """The folder whose CMakeLists.txt is being evaluated."""
        self.location = Location(files.store.shown(f"{root}/CMakeLists.txt"))
        self.statement = self.location
        """As `location`, but inside a function or macro it stays at the outermost call."""
        self.gaps: dict[Location, BuildGap] = {}
        self.path: Condition = ()
        self.is_live = True
        """False after a jump or a fatal error, until the branch ends."""
        self.defaults: dict[str, str] = {}
        """The default of each cache entry, by the name of its symbol."""
        self.assigned: set[str] = set()
        self.read_unset: set[str] = set()
        self._layers: list[_Writes] = [{}]
        self._scopes: list[int] = []
        self._catchers: list[tuple[Jump, int]] = []
        self._exits: list[_Exit] = []
        self._counts: Counter[str] = Counter()
        self._abbreviations: dict[Formula, Formula] = {}
        self._max_steps = self._steps_left = max_steps

    def step(self, count: int = 1) -> None:
        self._steps_left -= count
        if self._steps_left < 0:
            raise OutOfStepsError(f"evaluating it takes more than {self._max_steps:,} steps")

    def gap(self, reason: str, *, is_fault: bool = False) -> None:
        self.gaps.setdefault(self.location, BuildGap(self.location, without_numbers(reason), is_fault))

    def find(self, name: str) -> Value | None:
        """None if the project has not set it."""
        value = self._stored(name, len(self._layers))
        return value or self._stored(f"CACHE{{{name}}}", len(self._layers)) or value

    def get(self, name: str) -> Value:
        """A variable that the project has not set is a symbol: the command line or a package may set it."""
        value = self.find(name)
        if value is None:
            self.read_unset.add(name)
            return (ListItem(symbol(name)),)
        return value

    def set(self, name: str, value: Value) -> None:
        self.step(len(value))
        self.assigned.add(name)
        self._layers[-1][name] = value

    def set_in_parent(self, name: str, value: Value) -> None:
        self.set(f"{len(self._scopes)}^{name}", value)

    def unknown(self, name: str) -> Value:
        """A value that is unrelated to any other."""
        self._counts[name] += 1
        return (ListItem(symbol(numbered(name, self._counts[name]))),)

    def unknown_atom(self, name: str) -> Formula:
        self._counts[name] += 1
        return self.options.atom(numbered(name, self._counts[name]))

    def with_defaults(self, text: str) -> str:
        """With defaults in place of cache entries. This is for paths and names: a test leaves them open."""
        return SYMBOL.sub(lambda match: self.defaults.get(match[1], match[0]), text)

    def absolute(self, text: str) -> str:
        text = self.with_defaults(text)
        return text if text.startswith("\1") else joined(self.folder, text)

    @property
    def here(self) -> Formula:
        """When the present command runs."""
        return formula_of(self.path)

    def is_possible(self, formula: Formula) -> bool:
        return formula if isinstance(formula, bool) else not contradict(self.path, as_condition(formula))

    def decided(self, formula: Formula) -> Formula:
        """True or False if the branches around the command settle it. A long one becomes a single atom."""
        if isinstance(formula, bool):
            return formula
        formula = self._abbreviated(formula)
        return self.is_possible(formula) and (not self.is_possible(negation(formula)) or formula)

    def alternatives(self, value: Value) -> Alternatives:
        """The texts that the value can have. With too many, it is unknown."""
        if (text := concrete(value)) is not None:
            return [(text, True)]
        cases: list[tuple[tuple[str, ...], Formula]] = [((), True)]
        for text, when in value:
            self.step(len(cases))
            before, cases = cases, []
            for texts, case in before:
                present, absent = all_of((case, when)), all_of((case, negation(when)))
                if self.is_possible(present) and self.is_possible(absent):
                    cases += ((*texts, text), present), (texts, absent)
                else:
                    cases.append(((*texts, text) if self.is_possible(present) else texts, case))
            if len(cases) > _MOST_ALTERNATIVES:
                return [(self.unknown("a list")[0].text, True)]
        return [(";".join(texts), case) for texts, case in cases]

    def combinations(self, values: Sequence[Value]) -> list[tuple[list[str], Formula]]:
        """The texts that the values can have together."""
        if None not in (known := [concrete(value) for value in values]):
            return [(cast(list[str], known), True)]
        choices = [self.alternatives(value) for value in values]
        if prod(map(len, choices)) > _MOST_ALTERNATIVES:
            choices = [
                each if len(each) == 1 else [(self.unknown("a text")[0].text, True)] for each in choices
            ]
        cases = (([text for text, _ in each], all_of(when for _, when in each)) for each in product(*choices))
        return [(texts, when) for texts, when in cases if self.is_possible(when)]

    def computed(self, values: Sequence[Value], function: Callable[..., str]) -> Value:
        """The function of each combination of their texts."""
        results = [(function(*texts), when) for texts, when in self.combinations(values)]
        self.step(sum(len(text) for text, _ in results) // 100)
        return tuple(item for text, when in results for item in value_of(text, when))

    def branch(
        self, test: Formula, then: Callable[[], None], otherwise: Callable[[], None] | None = None
    ) -> None:
        test = self.decided(test)
        if isinstance(test, bool):
            if taken := then if test else otherwise:
                taken()
            return
        entry, earlier = self.path, len(self._exits)
        ours, theirs = self._arm(test, then), self._arm(negation(test), otherwise)
        self.is_live = ours is not None or theirs is not None
        if ours is not None and theirs is not None:
            self._layers[-1] |= self._merged(test, ours, theirs)
        else:
            self._layers[-1] |= ours or theirs or {}
        self._resume(entry, earlier)

    def repeat_unknown_times(self, run: Callable[[], None]) -> None:
        """Runs it once, and forgets the value of whatever it writes to."""
        self._layers.append({})
        run()
        for name in self._layers.pop():
            self.set(name, self.unknown(name))

    def jump(self, jump: Jump) -> None:
        depth = next((depth for each, depth in reversed(self._catchers) if each == jump), None)
        if depth is not None:
            writes = {name: value for layer in self._layers[depth:] for name, value in layer.items()}
            self._exits.append(_Exit(jump, self.path, writes))
            self.is_live = False

    def fail(self) -> None:
        """Ends this branch, for a fatal error. One outside all branches is taken for a misreading."""
        self.is_live = not self.path

    @contextmanager
    def catching(self, jump: Jump) -> Iterator[None]:
        """The jumps of this kind within the block lead to its end."""
        entry, earlier = self.path, len(self._exits)
        self._catchers.append((jump, len(self._layers)))
        self._layers.append({})
        yield
        self._catchers.pop()
        writes, exits = self._layers.pop(), self._exits[earlier:]
        self._exits[earlier:] = [each for each in exits if each.jump != jump]
        for each in reversed(exits):
            if each.jump == jump:
                test = formula_of(each.path[len(entry) :])
                writes = self._merged(test, each.writes, writes) if self.is_live else each.writes
                self.is_live = True
        self._layers[-1] |= writes
        self._resume(entry, earlier)

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append(len(self._layers))
        self._layers.append({})
        yield
        prefix = f"{len(self._scopes)}^"
        self._scopes.pop()
        for name, value in self._layers.pop().items():
            if name.startswith((prefix, *_GLOBAL)):
                self.set(name.removeprefix(prefix), value)

    def _arm(self, test: Formula, run: Callable[[], None] | None) -> _Writes | None:
        """What it writes, or None if it never reaches its end."""
        entry = self.path
        self.path, self.is_live = (*entry, *as_condition(test)), True
        self._layers.append({})
        if run:
            run()
        self.path, writes = entry, self._layers.pop()
        return writes if self.is_live else None

    def _resume(self, entry: Condition, earlier: int) -> None:
        """What follows runs only in the builds that have not jumped past it."""
        stays = all_of(negation(formula_of(each.path[len(entry) :])) for each in self._exits[earlier:])
        self.path = entry
        if self.is_live and (stays := self.decided(stays)) is not True:
            self.path += as_condition(stays)

    def _merged(self, test: Formula, ours: _Writes, theirs: _Writes) -> _Writes:
        writes = {}
        for name in ours | theirs:
            then, otherwise = (side[name] if name in side else self._before(name) for side in (ours, theirs))
            value = merged(test, then, otherwise)
            writes[name] = self._bounded(name, value, set(value).difference(then, otherwise))
        return writes

    def _bounded(self, name: str, value: Value, changed: Collection[ListItem]) -> Value:
        """Gives up detail where conditions would otherwise double with each `if`."""
        self.step(len(changed) + len(value) // 8)
        conditional = [item.text for item in value if item.when is not True]
        if len(conditional) > _MOST_ALTERNATIVES // 2 and not any(map(PATH_OR_FLAG.search, conditional)):
            return (*(item for item in value if item.when is True), *self.unknown(name))
        return tuple(
            ListItem(item.text, self._abbreviated(item.when)) if item in changed else item for item in value
        )

    def _abbreviated(self, formula: Formula) -> Formula:
        if not is_larger(formula, _LARGEST_FORMULA):
            return formula
        if formula not in self._abbreviations:
            self._abbreviations[formula] = self.unknown_atom("a long condition")
        return self._abbreviations[formula]

    def _before(self, name: str) -> Value:
        """The value that a variable keeps in an arm that does not write to it."""
        value = self._stored(name, len(self._layers))
        scope, caret, outer = name.partition("^")
        if value is None and caret and scope == str(len(self._scopes)) and self._scopes:
            name, value = outer, self._stored(outer, self._scopes[-1])
        if value is None and name.startswith("CACHE{"):
            return (ListItem(symbol(name[len("CACHE{") : -1])),)
        return self.get(name) if value is None else value

    def _stored(self, name: str, depth: int) -> Value | None:
        for index in range(depth - 1, -1, -1):
            if name in self._layers[index]:
                return self._layers[index][name]
        return None
