"""What the inputs hold in all their builds, which decides whether "it is not there" is certain."""

import copy
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

from opreg.diagnostics import listed
from opreg.dispatcher.base import Base
from opreg.dispatcher.lookup import similar_operators
from opreg.loader.misspellings import Misspellings
from opreg.loader.planning import Planned, PlannedDef, PlannedForOperator, PlannedImpl
from opreg.loader.unread import Unread, supplies_nothing
from opreg.model.assumptions import Assumption
from opreg.model.declarations import InputFile, NotRead
from opreg.project.extensions import shared_parts
from opreg.schema import OperatorName, namespace_of
from opreg.source.kinds import kind_of

MAX_SEARCHES = 100
"""Looking for a loosely similar name reads a whole namespace, so only so many findings get that advice."""

_MOST_SUGGESTED = 5
_TORCH_NAMESPACE = "aten"
_REGISTER_NOTHING = frozenset(
    {"numpy", "packaging", "pytest", "torch", "torchgen", "triton", "typing_extensions"}
)
"""Packages that nearly every file imports, and that add to no other project's namespace."""


class Inventory:
    """The inputs' defs, kernels and namespaces in all builds, and the code that was not read."""

    def __init__(
        self,
        base: Base,
        files: Sequence[InputFile],
        plan: list[Planned],
        external: Collection[str],
        exact_base: bool,
    ) -> None:
        self.base = base
        self.files = files
        self.plan = plan
        self.exact_base = exact_base
        """Whether the user chose this very PyTorch version."""
        self.defs: dict[OperatorName, list[PlannedDef]] = {}
        """Every def of each operator, in every build."""
        self.impls: dict[OperatorName, list[PlannedImpl]] = {}
        self.overloads: dict[OperatorName, list[OperatorName]] = {}
        """The operators that the inputs define, by their names without the overload."""
        for each in plan:
            if isinstance(each, PlannedDef):
                self.defs.setdefault(each.name, []).append(each)
            elif isinstance(each, PlannedImpl):
                self.impls.setdefault(each.name, []).append(each)
        for name in self.defs:
            self.overloads.setdefault(name.packet, []).append(name)

        libraries = [(library, each) for each in plan if (library := each.library)]
        defining = [lib for lib, each in libraries if lib.kind == "DEF" or isinstance(each, PlannedDef)]
        self.own_namespaces = {each.namespace for each in defining}
        self._imports = {file.path: file.reading.imports for file in files}
        imported = {package for packages in self._imports.values() for package in packages}
        self._imported = imported
        self.configured_external = frozenset(external)
        self.external = self.configured_external | (imported - self.own_namespaces)
        """Namespaces that other packages add to: by the configuration, or as one of that name is imported."""
        self.has_cpp = any(library.dialect == "c++" for library, _ in libraries)
        self._claimed = {each.namespace for each in defining if each.kind == "DEF"}
        """The namespaces that one of the inputs' libraries owns, and does not just add to."""
        self._defined_in_python = {each.namespace for each in defining if each.dialect == "python"}
        placeholders = {lib.origin.location: lib.namespace for lib, _ in libraries if lib.placeholder}
        self._placeholders = {namespace: place.path for place, namespace in placeholders.items()}
        """Each with a file that has it."""
        self.unread = Unread(files, placeholders)
        self._misspellings: dict[str | None, Misspellings] = {}
        self._suggestions: dict[OperatorName, list[str]] = {}

    def entries(self, name: OperatorName) -> list[PlannedForOperator]:
        """The defs and kernels under this very name."""
        return [*self.defs.get(name, ()), *self.impls.get(name, ())]

    def on(self, base: Base) -> "Inventory":
        """The same inputs on another base."""
        other = copy.copy(self)
        for derived in ("base_namespaces", "_overloads_by_namespace"):
            vars(other).pop(derived, None)
        other.base, other._misspellings, other._suggestions = base, {}, {}
        return other

    def with_new_budget(self) -> "Inventory":
        """For work that is done again after each edit, and must not use up MAX_SEARCHES over many runs."""
        other = copy.copy(self)
        other._suggestions = {}
        return other

    @property
    def not_read(self) -> list[NotRead]:
        return self.unread.listed

    @cached_property
    def base_namespaces(self) -> set[str]:
        """Also those that PyTorch's modules fill when they are imported."""
        return {namespace_of(name) for name in self.base.contents.operators} | self.base.outside.namespaces

    def in_base(self, name: OperatorName) -> bool:
        return str(name) in self.base.contents.operators

    def aliases(self, name: OperatorName) -> list[OperatorName]:
        """The inputs' other names that may be this operator's, as only the build knows some namespaces."""
        namesakes = self._by_local_name.get(name.local, ()) if self._placeholders else ()
        return [
            each for each in namesakes if each != name and self._may_be_one(name.namespace, each.namespace)
        ]

    def _may_be_one(self, one: str | None, other: str | None) -> bool:
        """Whether two namespaces may be the same once the build has filled in their placeholders.

        A placeholder without a DEF library goes with the nearest one that has such a library.
        """
        paths = self._placeholders
        if one not in paths or other not in paths:
            return one in paths or other in paths
        if (one in self._claimed) == (other in self._claimed):
            return one not in self._claimed and kind_of(paths[one]) != kind_of(paths[other])
        owner, path = (one, paths[other]) if one in self._claimed else (other, paths[one])
        nearness = {each: shared_parts(paths[each], path) for each in self._claimed & paths.keys()}
        return nearness[owner] == max(nearness.values())

    def defs_for(self, name: OperatorName, *, any_overload: bool = False) -> list[PlannedDef]:
        """Its own, else those that may be its own under a placeholder namespace."""
        for packets in ([name], self.aliases(name)):
            names = [n for each in packets for n in self.overloads.get(each, ())] if any_overload else packets
            if defs := [planned for each in names for planned in self.defs.get(each, ())]:
                return defs
        return []

    def impls_for(self, name: OperatorName) -> list[PlannedImpl]:
        """Every kernel that may be for this operator, also refused and implicit ones."""
        strays = (alias for alias in self.aliases(name) if alias not in self.defs)
        return [each for alias in (name, *strays) for each in self.impls.get(alias, ())]

    def is_defined(self, name: OperatorName) -> bool:
        """By the base, or by any build of the inputs."""
        return self.in_base(name) or bool(self.defs_for(name))

    def may_be_defined(self, name: OperatorName) -> bool:
        """Also by one of PyTorch's modules, or by a statement of which little but this name could be read."""
        if name.namespace in self.base.outside.open_namespaces or str(name) in self.base.outside.on_import:
            return True
        return self.is_defined(name) or any(each.operator for each in self.unread.reaching(name, "defs"))

    def is_certainly_undefined(self, name: OperatorName, path: str | None = None) -> bool:
        is_possible = self.may_be_defined(name) or name.namespace in self.external
        return not (is_possible or self.assumption_about_absence(name, path))

    def assumption_about_absence(self, name: OperatorName, path: str | None = None) -> Assumption | None:
        """What is assumed in calling an operator undefined. `path` is the file that names it."""
        namespace = name.namespace
        is_pytorchs = namespace in self.base_namespaces
        if (namespace in self.own_namespaces or not is_pytorchs) and (place := self._unread_def(name, path)):
            return supplies_nothing(place)
        if place := self._generated_def(name, path):
            return supplies_nothing(place)
        settle = f"if another package defines it, list {namespace} in `external-namespaces` in [tool.opreg]"
        packages = [each for each in self._imports.get(path or "", ()) if each not in _REGISTER_NOTHING]
        if packages and not (is_pytorchs or namespace in self._claimed or self.meant_by(name)):
            text = f"No package that the file imports defines it: {listed(packages[:_MOST_SUGGESTED], 'or')}."
            return Assumption("unread-code", text, settle)
        if namespace in self._imported - self._claimed and not (is_pytorchs or self.meant_by(name)):
            return Assumption("unread-code", f"The package {namespace} does not define it.", settle)
        if is_pytorchs and namespace == _TORCH_NAMESPACE:
            if self.exact_base:
                return None
        elif namespace in self.own_namespaces and not is_pytorchs:
            return None
        if is_pytorchs:
            settle += ", or name the PyTorch that does with `--torch`"
            return Assumption("self-contained", "No other package or PyTorch release defines it.", settle)
        return Assumption("self-contained", "No other package defines it.", settle)

    def _generated_def(self, name: OperatorName, path: str | None) -> NotRead | None:
        """A backend's own generator can add even to PyTorch's namespaces: by name, or from the same file."""
        for each in self.unread.reaching(name, "defs"):
            is_list = each.namespace is None and kind_of(each.location.path) == "yaml"
            if is_list and (each.pattern or each.location.path == path):
                return each
        return None

    def _unread_def(self, name: OperatorName, path: str | None) -> NotRead | None:
        """Unread code that may define the operator.

        C++ loads before Python. So for a C++ file, unread Python counts only if it names the namespace, or
        if other Python code defines operators there.
        """
        is_cpp = kind_of(path or "") == "c++" and name.namespace not in self._defined_in_python
        places = self.unread.reaching(name, "defs", path)
        return next(
            (
                e
                for e in places
                if not is_cpp or e.namespace or e.operator or kind_of(e.location.path) != "python"
            ),
            None,
        )

    def meant_by(self, name: OperatorName) -> list[OperatorName]:
        """The operators that an undefined name is one slip away from: in overload, namespace or spelling."""
        if overloads := self._overloads_by_namespace.get(name.namespace, {}).get(name.name):
            return overloads
        if elsewhere := [each for each in self._by_local_name.get(name.local, ()) if each in self.defs]:
            return elsewhere
        packets = self._overloads_by_namespace.get(name.namespace, {})
        if name.namespace not in self._misspellings:
            self._misspellings[name.namespace] = _misspellings_of(tuple(packets))
        return [
            each for near in self._misspellings[name.namespace].meant_by(name.name) for each in packets[near]
        ]

    def is_typo(self, orphan: PlannedImpl) -> bool:
        """Whether a similarly named operator lacks a kernel at this key, and so was probably meant."""
        return any(
            all(each.key != orphan.key or each.declaration.implicit for each in self.impls.get(name, ()))
            for name in self.meant_by(orphan.name)
        )

    def suggestion_for(self, name: OperatorName) -> str | None:
        matches = [str(each) for each in self.meant_by(name)]
        if not matches and name not in self._suggestions and len(self._suggestions) < MAX_SEARCHES:
            packets = self._overloads_by_namespace.get(name.namespace, {}).values()
            neighbours = tuple(each for overloads in packets for each in overloads)
            self._suggestions[name] = _most_similar(name, neighbours)
        matches = matches[:_MOST_SUGGESTED] or self._suggestions.get(name, [])
        return f"did you mean {listed(matches, 'or')}?" if matches else None

    @cached_property
    def _by_local_name(self) -> dict[str, list[OperatorName]]:
        names: dict[str, list[OperatorName]] = {}
        for name in {**self.defs, **self.overloads, **self.impls}:
            names.setdefault(name.local, []).append(name)
        return names

    @cached_property
    def _overloads_by_namespace(self) -> dict[str | None, dict[str, list[OperatorName]]]:
        """The inputs' and the base's."""
        names: dict[str | None, dict[str, list[OperatorName]]] = {}
        for name in dict.fromkeys((*self.defs, *map(OperatorName.split, self.base.contents.operators))):
            names.setdefault(name.namespace, {}).setdefault(name.name, []).append(name)
        return names


# Most edits leave the names as they are, so these outlast an inventory.
_misspellings_of = lru_cache(maxsize=8)(Misspellings)


@lru_cache(maxsize=MAX_SEARCHES)
def _most_similar(name: OperatorName, others: tuple[OperatorName, ...]) -> list[str]:
    return similar_operators(str(name), [*map(str, others)])[:1]
