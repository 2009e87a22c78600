"""A base plus the user's inputs: what every command works on."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.bases import BaseChoice, base_identity, choose_base, open_base
from opreg.analysis.registry_files import Registry, is_known_registry, with_includes
from opreg.diagnostics import Diagnostic, InputError, counted, in_order, listed
from opreg.dispatcher.base import Base, Contents
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.project import remembered
from opreg.project.config import find_config
from opreg.source.files import shown_path
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.analysis.sources import Gathered
    from opreg.loader import Build

Progress = Callable[[int, int], None]


class Request(Struct, frozen=True, kw_only=True):
    """What the user asked for. Whatever is left open comes from the inputs or the configuration."""

    inputs: tuple[str, ...] = ()
    torch: str | None = None
    builtins: bool = True
    target: str | None = None
    config: str | None = None

    def or_remembered(self) -> Request:
        """With no inputs of its own, those of the last `load`, and its options unless they are given anew."""
        last = None if self.inputs else remembered.recall()
        if last is None:
            return self
        for path in last.inputs:
            if not os.path.exists(path):
                help = "`opreg load` something else, or `opreg unload`"
                raise InputError(f"{shown_path(path)}, which `opreg load` remembered, is gone", help=help)
        return Request(
            inputs=last.inputs,
            torch=self.torch or last.torch,
            builtins=self.builtins and last.builtins,
            target=self.target or last.target,
            config=self.config or last.config,
        )

    def remember(self) -> None:
        remembered.remember(self.inputs, self.torch, self.builtins, self.target, self.config)


class _Outcome(Struct, frozen=True):
    """As much of a load as a query needs."""

    changes: Contents
    errors: int
    notices: tuple[str, ...]


class Project:
    """Finds the inputs and the base at once, and loads them when a dispatcher is asked for."""

    def __init__(
        self,
        request: Request,
        progress: Progress | None = None,
        *,
        default_inputs: tuple[str, ...] = (),
        default_base: BaseChoice | None = None,
        use_configured_sources: bool = True,
    ) -> None:
        self.request = request
        self.store = FileStore()
        self.config = find_config(request.config)
        configured = self.config.sources if use_configured_sources else ()
        self.inputs = tuple(dict.fromkeys(map(shown_path, request.inputs or configured or default_inputs)))
        self.sources: Gathered | None = None
        named = list(enumerate(self.inputs))
        if request.target or not all(
            path.endswith((".yaml", ".yml")) and is_known_registry(path) for _, path in named
        ):
            from opreg.analysis.sources import gather

            self.sources = gather(self.store, self.inputs, self.config, request.target, progress)
            named = self.sources.registries
        self.registries = with_includes(named)
        self.own_base = self._own_base()
        """The base that the request or the inputs name, if any does."""
        self.named_base = self.own_base or default_base or self._configured_base()
        self.base_choice = self.named_base or choose_base(None)
        self.builtins = request.builtins and all(
            each.outline.builtins is not False for each in self.registries
        )
        self.notices = [self.base_choice.notice] if self.base_choice.notice else []
        """What the user should know beside the answer. Loading adds to it."""

    @cached_property
    def base(self) -> Base:
        base = open_base(self.base_choice)
        return base if self.builtins else base.emptied()

    @property
    def version(self) -> str:
        """`2.16` for a bundled base; a snapshot's full version."""
        return ".".join(self.base.torch.split(".")[:2]) if self.base_choice.is_bundled else self.base.torch

    @property
    def title(self) -> str:
        """The base and the inputs, in one line."""
        choice = self.base_choice
        notes = [] if choice.is_bundled or choice.layers == "first" else [shown_path(choice.path)]
        notes += [] if self.builtins else ["no built-ins"]
        notes += [f"target {self.request.target}"] if self.request.target else []
        base = f"PyTorch {self.version}" + (f" ({', '.join(notes)})" if notes else "")
        return " + ".join([base, *self.inputs])

    @cached_property
    def identity(self) -> object:
        """Changes whenever loading would give another result."""
        sources = self.sources.fingerprint if self.sources and self.sources.file_count else None
        registries = [(each.path, each.input, each.identity, each.include_faults) for each in self.registries]
        settings = self.builtins, self.base_choice.is_exact, self.config.external_namespaces
        return base_identity(self.base_choice), sources, registries, settings

    @cached_property
    def loaded(self) -> Build:
        """The whole result of loading, with every declaration and diagnostic."""
        from opreg.analysis.units import input_units, mark_inconsistent
        from opreg.loader import load

        units, notices = input_units(self.registries, self.sources)
        self.notices += notices
        loaded = load(self.base, units, self.config.external_namespaces, exact_base=self.base_choice.is_exact)
        mark_inconsistent(loaded.dispatcher, self.registries)
        return loaded

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """What loading found, in order, allowing for defs that lie beside the inputs or in compiled code."""
        from opreg.analysis.surroundings import Surroundings
        from opreg.lint.inputs import LintInputs
        from opreg.lint.outside import lowered_by_outside

        evidence = LintInputs(self.loaded, outside=Surroundings(self).outside)
        return lowered_by_outside(in_order(self.loaded.diagnostics), evidence)

    @property
    def error_count(self) -> int:
        return sum(each.severity == "error" for each in self.diagnostics)

    @cached_property
    def dispatcher(self) -> Dispatcher:
        """For a query: from the cache if it can be, with one notice if the inputs have errors."""
        if not self.inputs:
            return Dispatcher(self.base)
        key = ("loaded", self.identity)
        outcome = cache.fetch(key, _Outcome)
        if outcome is None:
            outcome = self.store_outcome()
        self.notices += (notice for notice in outcome.notices if notice not in self.notices)
        if outcome.errors:
            self.notices.append(
                f"the inputs have {counted(outcome.errors, 'error')}, and what PyTorch would refuse is left "
                "out; `opreg load` lists them"
            )
        return Dispatcher(self.base, outcome.changes)

    def store_outcome(self) -> _Outcome:
        """Loads the inputs, and keeps in the cache what later queries need."""
        errors = self.error_count
        notices = tuple(notice for notice in self.notices if notice != self.base_choice.notice)
        outcome = _Outcome(self.loaded.dispatcher.changes(), errors, notices)
        cache.store(("loaded", self.identity), outcome)
        return outcome

    def _own_base(self) -> BaseChoice | None:
        if self.request.torch:
            asked = choose_base(self.request.torch)
            # A snapshot that is an input too gives its second layer there, and not twice.
            inputs = {each.identity for each in self.registries if each.outline.is_snapshot}
            return replace(asked, layers="first") if inputs and base_identity(asked)[0] in inputs else asked
        named = {each.path: choice for each in self.registries if (choice := _base_named_by(each))}
        if len({base_identity(choice) for choice in named.values()}) > 1:
            claims = [_claim(each) for each in self.registries if each.path in named]
            help = "make them agree, or choose one with `--torch`"
            raise InputError(f"the inputs name different bases: {listed(claims)}", help=help)
        return next(iter(named.values()), None)

    def _configured_base(self) -> BaseChoice | None:
        if self.config.torch:
            return _located(self.config.place_of("torch"), lambda: choose_base(self.config.torch))
        return None


def _base_named_by(registry: Registry) -> BaseChoice | None:
    if registry.outline.is_snapshot:
        return BaseChoice(registry.path, layers="first")
    if registry.outline.torch is None:
        return None
    text, location = registry.outline.torch
    return _located(str(location), lambda: choose_base(text, os.path.dirname(registry.path)))


def _claim(registry: Registry) -> str:
    torch = registry.outline.torch
    return f"{torch[0]} ({torch[1]})" if torch else f"the first layer of {registry.path}"


def _located(place: str, choose: Callable[[], BaseChoice]) -> BaseChoice:
    try:
        return choose()
    except InputError as error:
        raise InputError(f"{place}: {error.message}", help=error.help) from None
