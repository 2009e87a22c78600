"""Which base the request, the inputs or the configuration name."""

import os

from msgspec.structs import replace

from opreg.analysis.bases import BaseChoice, base_identity, choose_base
from opreg.analysis.registry_files import Registry
from opreg.diagnostics import InputError, listed
from opreg.project.config import Config
from opreg.source.store import FileStore


def requested_base(store: FileStore, torch: str, registries: list[Registry]) -> BaseChoice:
    asked = choose_base(torch, store.folder)
    # A snapshot that is an input too gives its second layer there, and not twice.
    inputs = {each.identity for each in registries if each.header.is_snapshot}
    return replace(asked, layers="first") if inputs and base_identity(asked)[0] in inputs else asked


def base_of_inputs(store: FileStore, registries: list[Registry]) -> BaseChoice | None:
    named = {each.path: choice for each in registries if (choice := _base_named_by(store, each))}
    if len({base_identity(choice) for choice in named.values()}) > 1:
        claims = [_claim(each) for each in registries if each.path in named]
        help = "make them agree, or choose one with `--torch`"
        raise InputError(f"the inputs name different bases: {listed(claims)}", help=help)
    return next(iter(named.values()), None)


def configured_base(store: FileStore, config: Config) -> BaseChoice | None:
    try:
        return choose_base(config.torch, store.folder) if config.torch else None
    except InputError as error:
        raise _at(config.place_of(store, "torch"), error) from None


def _base_named_by(store: FileStore, registry: Registry) -> BaseChoice | None:
    path = store.absolute(registry.path)
    if registry.header.is_snapshot:
        return BaseChoice(path, layers="first")
    if registry.header.torch is None:
        return None
    text, location = registry.header.torch
    try:
        return choose_base(text, os.path.dirname(path))
    except InputError as error:
        raise _at(str(location), error) from None


def _claim(registry: Registry) -> str:
    torch = registry.header.torch
    return f"{torch[0]} ({torch[1]})" if torch else f"the first layer of {registry.path}"


def _at(place: str, error: InputError) -> InputError:
    return InputError(f"{place}: {error.message}", help=error.help)
