"""A base plus the user's inputs: what every command asks."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from types import GenericAlias
from typing import TYPE_CHECKING, TypeVar, cast

from msgspec import Struct

from opreg import cache
from opreg.analysis.base_choice import base_of_inputs, configured_base, pinned_base, requested_base
from opreg.analysis.bases import (
    BaseChoice,
    base_identity,
    bundled_versions,
    choose_base,
    open_base,
    spelled_releases,
)
from opreg.analysis.enclosing import Consulted, EnclosingReader
from opreg.analysis.inputs import Inputs, InternalError, Progress
from opreg.analysis.registry_files import Registry, unsaved_registry
from opreg.analysis.request import Request
from opreg.diagnostics import Diagnostic, counted
from opreg.dispatcher.base import Base, Contents
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.memo import Memo
from opreg.project.config import find_config
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.analysis.bodies import Bodies
    from opreg.lint.context import LintContext
    from opreg.lint.inputs import EnclosingProject, LintInputs
    from opreg.loader import Build, Inventory
    from opreg.model.bodies import Body, KernelFunction
    from opreg.schema import OperatorName
    from opreg.whatif import Edit

T = TypeVar("T")

MEMO_SIZE = 2
"""Enough for before and after an edit, and for the two sides of a comparison."""


class _Outcome(Struct, frozen=True):
    """As much of a load as a query needs."""

    changes: Contents | None
    errors: int
    not_read: int
    unread_aten: tuple[str, ...] = ()


class Analysis:
    """Answers for the files as they were when it was made or last refreshed, and works on demand.

    Each result is kept under the identity of what it came from: in `memo`, which several analyses can
    share, or in the cache. So after a refresh, what is still true is found again.
    """

    def __init__(
        self,
        request: Request,
        store: FileStore | None = None,
        progress: Progress | None = None,
        *,
        memo: Memo | None = None,
        default_inputs: tuple[str, ...] = (),
        default_base: BaseChoice | None = None,
        use_configured_sources: bool = True,
    ) -> None:
        self.request = request
        self.store = store or FileStore()
        self.edits: tuple[Edit, ...] = ()
        self._memo = self._memo_of_whole = memo or Memo(MEMO_SIZE)
        self._part: frozenset[OperatorName] | None = None
        self._default_inputs = default_inputs
        self._default_base = default_base
        self._use_configured_sources = use_configured_sources
        self._look_at_files(progress)

    def refresh(self, progress: Progress | None = None) -> bool:
        """Takes in edits on disk and in buffers, and says whether they change what is loaded.

        After an InputError it answers as before.
        """
        before = self.identity
        self._look_at_files(progress)
        return self.identity != before

    def with_edits(self, edits: Sequence[Edit]) -> Analysis:
        """The same files with what-if edits on top, as one more registry that registers last."""
        other = copy.copy(self)
        other.edits = tuple(edits)
        return other

    def on(self, choice: BaseChoice) -> Analysis:
        """The same files, read once, on another base."""
        other = copy.copy(self)
        other.base_choice, other._base_identity = choice, (base_identity(choice), self.builtins)
        return other

    def about(self, operators: Collection[OperatorName]) -> Analysis:
        """The same files, with only these operators loaded. Its results displace none of the whole's."""
        other = copy.copy(self)
        other._part, other._memo = frozenset(operators), Memo(MEMO_SIZE)
        return other

    def _look_at_files(self, progress: Progress | None) -> None:
        request, store = self.request, self.store
        config = find_config(store, request.config)
        configured = config.sources if self._use_configured_sources else ()
        paths = request.inputs or configured or self._default_inputs
        inputs = Inputs(store, paths, config, request.targets, progress)
        registries = inputs.registries
        own = requested_base(store, request.torch, registries) if request.torch else None
        own = own or base_of_inputs(store, registries)
        named = own or self._default_base or configured_base(store, config)
        named, pin_notices = (named, []) if named else pinned_base(store, inputs.paths)
        choice = named or choose_base(None)
        builtins = request.builtins and all(each.header.builtins is not False for each in registries)
        self._base_identity = base_identity(choice), builtins
        self.config, self.inputs, self.base_choice, self.builtins = config, inputs, choice, builtins
        self.own_base = own
        """The base that the request or the inputs name, if any does."""
        self.named_base = named
        """The same, else the default, the configured or the pinned one."""
        self._pin_notices = pin_notices
        self._faults_in_bodies: set[InternalError] = set()
        self._enclosing = EnclosingReader(store, inputs, config, request.targets)

    @property
    def identity(self) -> str:
        """Changes whenever loading would give another build."""
        settings = self.base_choice.is_exact, self.config.external_namespaces
        parts = self._base_identity, self.inputs.fingerprint, self.edits, settings
        return cache.digest(ascii(parts).encode())

    @property
    def base(self) -> Base:
        return self._memo_of_whole.get("base", self._base_identity, lambda: self._opened(self.base_choice))

    @property
    def version(self) -> str:
        """`2.16` for a bundled base; a snapshot's full version."""
        return ".".join(self.base.torch.split(".")[:2]) if self.base_choice.is_bundled else self.base.torch

    @property
    def title(self) -> str:
        """The base and the inputs, in one line."""
        origin = self.base_choice.origin
        return self._title(self.version, f"newest {origin}" if self.base_choice.older else origin)

    @property
    def title_of_all_releases(self) -> str:
        """The same for `lint`, which checks each release that was named."""
        choice = self.base_choice
        versions = [each.path for each in (*choice.older, choice)]
        return self._title(spelled_releases(versions) if choice.older else self.version, choice.origin)

    def _title(self, version: str, origin: str) -> str:
        choice = self.base_choice
        notes = [] if choice.is_bundled or choice.layers == "first" else [self.store.shown(choice.path)]
        notes += [origin] if origin else []
        notes += [] if self.builtins else ["no built-ins"]
        notes += (f"target {name}" for name in self.request.targets)
        base = f"PyTorch {version}" + (f" ({', '.join(notes)})" if notes else "")
        edits = [counted(len(self.edits), "edit")] if self.edits else []
        return " + ".join([base, *self.inputs.paths, *edits])

    @property
    def notices(self) -> list[str]:
        """What the user should know beside any answer."""
        return [*filter(None, [self.base_choice.notice]), *self._pin_notices, *self.inputs.notices]

    @property
    def query_notices(self) -> list[str]:
        """The same, for an answer that comes from `dispatcher`."""
        if not (errors := self.error_count):
            return self.notices
        return [
            *self.notices,
            f"the inputs have {counted(errors, 'error')}, and what PyTorch would refuse is left out; "
            "`opreg load` lists them",
        ]

    @property
    def internal_errors(self) -> list[InternalError]:
        """opreg's own faults: in the inputs, and in any body or enclosing project that an answer has read."""
        around = (error for each in self._enclosing.consulted for error in each.internal_errors)
        return sorted({*self.inputs.internal_errors, *around, *self._faults_in_bodies})

    @property
    def inventory(self) -> Inventory:
        """Every declaration, before any is registered."""
        return self._memo_of_whole.get("inventory", self.identity, self._take_inventory)

    @property
    def loaded(self) -> Build:
        """The whole result of loading, with every declaration and diagnostic."""
        return self._memo.get("build", self.identity, self._load)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """What loading found, in order, with the severities that `lint` gives it."""
        return self.cached("diagnostics", list[Diagnostic], self._diagnose)

    @property
    def error_count(self) -> int:
        return self._outcome().errors

    @property
    def not_read_count(self) -> int:
        return self._outcome().not_read

    @property
    def unread_aten(self) -> tuple[str, ...]:
        """The places that were not read, and may register kernels for any of aten's operators."""
        return self._outcome().unread_aten

    @property
    def dispatcher(self) -> Dispatcher:
        """A new one each time, which its user may change."""
        return Dispatcher(self.base, self._outcome().changes)

    def backend_names(self) -> set[str]:
        from opreg.analysis.backend_names import backend_names

        return backend_names(self.store, self.inputs.sources) if self.inputs.sources else set()

    def lint_inputs(self) -> LintInputs:
        """What decides a finding's severity, for every command."""
        from opreg.lint.inputs import LintInputs

        return LintInputs(
            self.loaded,
            lambda: self.inputs.uses,
            other_bases=self._other_bases,
            outside=self.enclosing_project,
            bodies=self._read_bodies,
        )

    def lint_context(self, inputs: LintInputs | None = None) -> LintContext:
        """`inputs` are `lint_inputs` with more added. What is known about the build is worked out once."""
        from opreg.lint.context import LintContext

        inputs = inputs or self.lint_inputs()
        known = self._memo.get("context", self.identity, lambda: LintContext(inputs))
        context = known.given(inputs) if known.build is inputs.build else LintContext(inputs)
        self._memo.put("context", self.identity, context)
        return context

    def all_bodies(self, *, trusts_marks: bool = False) -> Bodies:
        """The bodies of all the inputs' kernels. A warm run gets them without loading the inputs.

        It takes less time with `trusts_marks`, which may leave an argument with a `!` unknown.
        """
        from opreg.analysis.bodies import all_bodies
        from opreg.model.bodies import KernelFunction

        def kernels() -> list[KernelFunction]:
            from opreg.lint.bodies import kernel_functions

            return kernel_functions(self.lint_context())

        wanted = partial(self.cached, "kernels", list[KernelFunction], kernels)
        bodies = all_bodies(self.inputs, self.base_choice, wanted, self.identity, self._part, trusts_marks)
        self._faults_in_bodies.update(bodies.internal_errors)
        return bodies

    def findings_about(self, operator: str | None, rules: Collection[str]) -> list[Diagnostic]:
        """What these rules find on an operator's overloads, or with None on all operators."""
        from opreg.lint.engine import check_operator

        return check_operator(self.lint_inputs(), operator, rules)

    def enclosing_project(self) -> EnclosingProject:
        """Costly. Whatever `cached` is computing then depends on it too."""
        return self._enclosing.read()

    def cached(self, kind: str, shape: type[T], compute: Callable[[], T], *key: object) -> T:
        """`compute()`, or its stored result if the inputs and what it read around them are the same."""
        if self._part is not None:
            return compute()
        full_key = ascii((kind, self.identity, key))
        entry_shape = cast(type[tuple[T, Consulted | None]], GenericAlias(tuple, (shape, Consulted | None)))
        known = self._memo.get(kind, full_key, lambda: cache.fetch(full_key, entry_shape, series=kind))
        if known is not None and (known[1] is None or self._enclosing.is_still(known[1])):
            return known[0]
        earlier = len(self._enclosing.consulted)
        value = compute()
        entry = value, next(iter(self._enclosing.consulted[earlier:]), None)
        self._memo.put(kind, full_key, entry)
        cache.store(full_key, entry, series=kind)
        return value

    def _read_bodies(self, kernels: Sequence[KernelFunction]) -> list[Body]:
        from opreg.analysis.bodies import some_bodies

        bodies = some_bodies(self.inputs, self.base_choice, kernels)
        self._faults_in_bodies.update(bodies.internal_errors)
        return bodies.of(kernels)

    def _outcome(self) -> _Outcome:
        def compute() -> _Outcome:
            from opreg.loader.all_builds import changes_of_all_builds

            errors = sum(each.severity == "error" for each in self.diagnostics)
            not_read = self.loaded.inventory.not_read
            for_aten = dict.fromkeys(
                f"{each.location.path}:{each.location.line}"
                for each in not_read
                if each.namespace == "aten" and not each.operator and "kernels" in each.supplies
            )
            return _Outcome(changes_of_all_builds(self.loaded), errors, len(not_read), tuple(for_aten))

        has_nothing = not (self.inputs.paths or self.edits)
        return _Outcome(None, 0, 0) if has_nothing else self.cached("outcome", _Outcome, compute)

    def _take_inventory(self) -> Inventory:
        from opreg.analysis.input_files import registry_file
        from opreg.loader import take_inventory

        files = [*self.inputs.files, *map(registry_file, self._edits_as_registries())]
        return take_inventory(self.base, files, self.config.external_namespaces, self.base_choice.is_exact)

    def _load(self) -> Build:
        from opreg.analysis.input_files import mark_inconsistent
        from opreg.loader import load_all, load_part

        build = load_all(self.inventory) if self._part is None else load_part(self.inventory, self._part)
        mark_inconsistent(build.dispatcher, self.inputs.registries)
        return build

    def _edits_as_registries(self) -> list[Registry]:
        from opreg import whatif

        content = whatif.registry_content(self.edits)
        return [unsaved_registry(whatif.PATH, len(self.inputs.paths), content)] if self.edits else []

    def _diagnose(self) -> list[Diagnostic]:
        from opreg.lint.engine import load_diagnostics

        return load_diagnostics(self.lint_inputs()) if self.loaded.findings else []

    def _other_bases(self) -> Iterator[Base]:
        others = (each for each in map(choose_base, bundled_versions()) if each.path != self.base_choice.path)
        return map(self._opened, others)

    def _opened(self, choice: BaseChoice) -> Base:
        return open_base(choice) if self.builtins else open_base(choice).emptied()
