"""Which base the request, the inputs, the configuration or the project's pin name."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from opreg.analysis.bases import BaseChoice, base_identity, choose_base, nearest_base
from opreg.analysis.registry_files import Registry
from opreg.diagnostics import InputError, listed
from opreg.project.config import Config
from opreg.project.pin import Pin, find_inner_pin, find_pin
from opreg.project.walk import project_around
from opreg.source.store import FileStore


def requested_base(store: FileStore, torch: str, registries: list[Registry]) -> BaseChoice:
    asked = replace(choose_base(torch, store.folder), origin="from --torch")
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
    if not (config.torch and config.path):
        return None
    try:
        return replace(choose_base(config.torch, store.folder), origin=f"from {store.shown(config.path)}")
    except InputError as error:
        raise _at(config.place_of(store, "torch"), error) from None


def pinned_base(store: FileStore, paths: Sequence[str]) -> tuple[BaseChoice | None, list[str]]:
    """The release that the first input's project pins, or with no inputs this folder's; and notices."""
    notices = []
    for pin in _pins(store, [store.absolute(path) for path in paths]):
        notices += [
            f"{path} cannot be parsed, so a pin of PyTorch in it is not seen" for path in pin.unparsed
        ]
        if pin.release:
            return replace(nearest_base(pin.release), origin=f"pinned at {pin.place}"), notices
    return None, notices


def _pins(store: FileStore, paths: list[str]) -> Iterator[Pin]:
    """Those of the projects' roots, of the folders between them and the inputs, and of packages within."""
    folders = dict.fromkeys(path if store.is_folder(path) else os.path.dirname(path) for path in paths)
    roots = {each: project_around(store, each) or each for each in folders or [store.folder]}
    between = (up for each, root in roots.items() for up in store.upwards(each) if up.startswith(f"{root}/"))
    yield from (find_pin(store, each) for each in dict.fromkeys([*roots.values(), *between]))
    yield from (find_inner_pin(store, path) for path in paths if roots.get(path) == path)


def _base_named_by(store: FileStore, registry: Registry) -> BaseChoice | None:
    path = store.absolute(registry.path)
    if registry.header.is_snapshot:
        return BaseChoice(path, layers="first", origin="from the snapshot")
    if registry.header.torch is None:
        return None
    text, location = registry.header.torch
    try:
        return replace(choose_base(text, os.path.dirname(path)), origin=f"from {location}")
    except InputError as error:
        raise _at(str(location), error) from None


def _claim(registry: Registry) -> str:
    torch = registry.header.torch
    return f"{torch[0]} ({torch[1]})" if torch else f"the first layer of {registry.path}"


def _at(place: str, error: InputError) -> InputError:
    return InputError(f"{place}: {error.message}", help=error.help)
