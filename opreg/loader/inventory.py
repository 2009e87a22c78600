"""How much opreg has seen, which decides whether "it is not there" is certain."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from opreg.diagnostics import Location, listed
from opreg.dispatcher.base import Base
from opreg.loader.planning import Planned
from opreg.model.declarations import DefDecl, Dialect, Entry, ImplDecl, InputFile, LibraryDecl, NotRead

FLOOD = 10
"""So many faults of one kind are more likely one cause, such as sources that are not among the inputs."""

FEW = 5
"""So many are enough where something else points to that cause too."""

MAX_SUGGESTIONS = 100
"""Each search for a near name reads a whole namespace, so only so many are made."""

_TORCH_NAMESPACE = "aten"


class Inventory:
    def __init__(
        self,
        base: Base,
        files: Sequence[InputFile],
        plan: Sequence[Planned],
        external: Collection[str],
        exact_base: bool,
    ) -> None:
        self.base = base
        self.external = frozenset(external)
        """Namespaces that the configuration says other packages add to."""
        self.exact_base = exact_base
        """Whether the user chose this very PyTorch version."""
        self.not_read: list[NotRead] = [each for file in files for each in file.reading.not_read]
        self.defs: dict[str, list[Planned]] = {}
        """Every def of each operator, in every build."""
        self.overloads: dict[str, list[str]] = {}
        """The operators that the inputs define, by their names without the overload."""
        self.own_namespaces: set[str] = set()
        self.has_cpp = False
        self._claimed: set[str] = set()
        self._defined_in_python: set[str] = set()
        self._placeholders: dict[Location, str] = {}
        for planned in plan:
            self._note(planned)
        self._namespaces_with: dict[str, set[str]] = {}
        for name in self.defs:
            namespace, _, local = name.partition("::")
            self._namespaces_with.setdefault(local, set()).add(namespace)
            self.overloads.setdefault(name.partition(".")[0], []).append(name)
        self._open_namespaces = set(self._placeholders.values())
        self._unread: dict[tuple[str | None, bool], NotRead] = {}
        self.unread_operators = {each.operator: each for each in self.not_read if each.operator}
        """Those that may have a def or kernel which was not read."""
        for each in (*self.not_read, *_left_out_of_registries(files)):
            # Under a placeholder only the namespace is unknown, which `may_be_defined` allows for.
            if each.location not in self._placeholders and not each.operator:
                self._unread.setdefault((each.namespace, each.location.path.endswith(".py")), each)
        self._unread_at = {each.location for each in self.not_read} - self._placeholders.keys()
        self._plan = plan
        self._similar: dict[str, list[str]] = {}

    def _note(self, planned: Planned) -> None:
        declaration = planned.declaration
        library = declaration.library if isinstance(declaration, Entry) else declaration
        if not isinstance(library, LibraryDecl):
            return
        self.has_cpp |= library.dialect == "c++"
        if library.kind == "DEF":
            self._claimed.add(library.namespace)
        if library.placeholder:
            self._placeholders[library.origin.location] = library.namespace
        if library.kind == "DEF" or isinstance(declaration, DefDecl):
            self.own_namespaces.add(library.namespace)
            if library.dialect == "python":
                self._defined_in_python.add(library.namespace)
        if isinstance(declaration, DefDecl) and planned.operator:
            self.defs.setdefault(planned.operator, []).append(planned)

    @cached_property
    def partly_absent(self) -> set[str]:
        """The inputs' namespaces with so many orphans, not counting typos, that defs must be out of sight."""
        orphans: dict[str, dict[str, None]] = {}
        for planned in self._plan:
            is_written = isinstance(planned.declaration, ImplDecl) and planned.file.kind == "source"
            if (
                is_written
                and planned.operator
                and not (planned.tested_operators or self.may_be_defined(planned.operator))
            ):
                orphans.setdefault(planned.operator.partition("::")[0], {})[planned.operator] = None
        return {each for each in orphans.keys() & self.own_namespaces if self._are_many(each, orphans[each])}

    def _are_many(self, namespace: str, orphans: Collection[str]) -> bool:
        """It takes more in a namespace that one of the inputs' libraries owns."""
        outnumbering = len(self._local_names.get(namespace, ())) + 1
        many = FLOOD if namespace in self._claimed else min(FLOOD, max(FEW, outnumbering))
        unexplained = (name for name in orphans if not self.similar_to(name))
        return len(orphans) >= many and len(list(islice(unexplained, many))) == many

    @cached_property
    def base_namespaces(self) -> set[str]:
        return {name.partition("::")[0] for name in self.base.contents.operators}

    def unread_in(self, namespace: str, *, by_python: bool = True) -> NotRead | None:
        """Something that was not read and may register in this namespace.

        Without `by_python`, Python code counts only if it is known to be for this namespace.
        """
        kinds = [(namespace, False), (namespace, True), (None, False), *[(None, True)] * by_python]
        return next((self._unread[kind] for kind in kinds if kind in self._unread), None)

    def unread_for(self, operator: str) -> NotRead | None:
        """Something that was not read and may register for this operator."""
        return self.unread_operators.get(operator) or self.unread_in(operator.partition("::")[0])

    def is_fully_read(self, namespace: str) -> bool:
        return self.unread_in(namespace) is None

    def is_partly_read(self, planned: Planned) -> bool:
        """Whether its statement, such as the call of a wrapper, also registers something not read."""
        return planned.declaration.origin.location in self._unread_at

    def may_be_defined(self, operator: str) -> bool:
        return operator in self.unread_operators or self.is_defined(operator)

    def is_defined(self, operator: str) -> bool:
        """Whether the base or any build of the inputs defines it, perhaps under a placeholder namespace."""
        if operator in self.defs or operator in self.base.contents.operators:
            return True
        namespace, _, local = operator.partition("::")
        others, open_ones = self._namespaces_with.get(local), self._open_namespaces
        return bool(others and (namespace in open_ones or not open_ones.isdisjoint(others)))

    def is_certainly_undefined(self, operator: str, asked_from: Dialect = "python") -> bool:
        """Other packages and lazy imports define operators too, so absence alone proves nothing."""
        namespace = operator.partition("::")[0]
        if self.may_be_defined(operator) or namespace in self.external:
            return False
        if namespace == _TORCH_NAMESPACE and self.base.contents.operators:
            return self.exact_base and (namespace not in self.own_namespaces or self.is_fully_read(namespace))
        by_python = asked_from != "c++" or namespace in self._defined_in_python
        is_read = namespace in self.own_namespaces and not self.unread_in(namespace, by_python=by_python)
        return is_read and namespace not in self.partly_absent

    def flood_in(self, namespace: str) -> int:
        """How many operators must lack something before that is one finding."""
        is_foreign = namespace not in self.own_namespaces and namespace not in self.base_namespaces
        return FEW if is_foreign or namespace in self.partly_absent else FLOOD

    def is_typo(self, orphan: Planned) -> bool:
        """Whether a near name lacks just this kernel, which tells however many defs are out of sight."""
        return any((name, orphan.key) not in self._kernels for name in self.similar_to(orphan.operator or ""))

    @cached_property
    def _kernels(self) -> set[tuple[str | None, str | None]]:
        return {
            (planned.operator, planned.key)
            for planned in self._plan
            if isinstance(planned.declaration, ImplDecl) and not planned.declaration.implicit
        }

    def suggestion_for(self, operator: str) -> str | None:
        matches = self.similar_to(operator)[:FEW]
        return f"did you mean {listed(matches, 'or')}?" if matches else None

    def similar_to(self, operator: str) -> list[str]:
        """For an undefined operator: its other overloads, its like in another namespace, or a near name."""
        if operator not in self._similar and len(self._similar) < MAX_SUGGESTIONS:
            self._similar[operator] = self._search(operator)
        return self._similar.get(operator, [])

    def _search(self, operator: str) -> list[str]:
        namespace, _, local = operator.partition("::")
        neighbours = self._local_names.get(namespace, [])
        stem = local.partition(".")[0]
        overloads = [name for name in neighbours if name.partition(".")[0] == stem]
        if not overloads and (others := self._namespaces_with.get(local)):
            return [f"{other}::{local}" for other in sorted(others)]
        return [
            f"{namespace}::{name}" for name in overloads or get_close_matches(local[:200], neighbours, 1, 0.8)
        ]

    @cached_property
    def _local_names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in {**self.defs, **self.base.contents.operators}:
            namespace, _, local = name.partition("::")
            names.setdefault(namespace, []).append(local)
        return names


def _left_out_of_registries(files: Sequence[InputFile]) -> Iterator[NotRead]:
    """An entry, file or include with a fault is skipped, and could have registered anything."""
    for file in files:
        if file.kind == "registry" and file.reading.diagnostics:
            yield NotRead(location=file.reading.diagnostics[0].location, reason="it has an error")
