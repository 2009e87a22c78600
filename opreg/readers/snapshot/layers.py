"""A snapshot's declarations as a base. PyTorch accepted them all, so none is checked again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from opreg.diagnostics import InputError, Location, Origin
from opreg.dispatcher.base import Base, Contents, encoded
from opreg.dispatcher.records import Definition, OperatorState, Registered
from opreg.keys import KeyModel, names
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.snapshot.header import SnapshotHeader

# Where PyTorch 2.4 says that every Python library was made.
_PYTHON_PLACES = (".py", "dev/null")


def whole_base(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Base:
    return _base(header, declarations, header.layers[-1].inconsistent)


def first_layer_base(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Base:
    return _base(header, first_layer(header, declarations), header.layers[0].inconsistent)


def first_layer(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Sequence[Declaration]:
    return declarations[: _boundary(header, declarations)]


def imported_layer(header: SnapshotHeader, declarations: Sequence[Declaration]) -> tuple[Declaration, ...]:
    """What `--import` added, to be loaded as an input."""
    added = declarations[_boundary(header, declarations) :]
    return tuple(replace(each, printed=True) if isinstance(each, DefDecl) else each for each in added)


def _boundary(header: SnapshotHeader, declarations: Sequence[Declaration]) -> int:
    starts = [index for index, each in enumerate(declarations) if isinstance(each, LibraryDecl)]
    return [*starts, len(declarations)][header.layers[0].libraries]


def _base(header: SnapshotHeader, declarations: Iterable[Declaration], inconsistent: tuple[str, ...]) -> Base:
    keys = KeyModel(header.keys)
    operators: defaultdict[str, OperatorState] = defaultdict(OperatorState)
    fallbacks, owners, classes = {}, {}, set()
    for each in declarations:
        origin = _builtin_origin(each.origin.debug)
        match each:
            case ImplDecl():
                registered = _registered(each, origin, keys)
                stacks = operators[f"{each.library.namespace}::{each.operator}"].kernels
                stacks.setdefault(registered.key, []).append(registered)
            case DefDecl():
                schema = f"{each.library.namespace}::{each.schema}"
                analysis = each.alias_analysis or "FROM_SCHEMA"
                operators[schema.partition("(")[0]].definition = Definition(
                    schema,
                    origin,
                    each.tags,
                    analysis,
                    each.python_module,
                    each.structured_delegate,
                    builtin=True,
                )
            case FallbackDecl():
                registered = _registered(each, origin, keys)
                fallbacks[registered.key] = registered
            case ClassDecl():
                classes.add(f"{each.namespace}.{each.name}")
            case LibraryDecl(kind="DEF"):
                owners[each.namespace] = origin
    for name in operators.keys() & inconsistent:
        operators[name].inconsistent = True
    stored = {name: encoded(state) for name, state in operators.items()}
    return Base(
        header.torch, header.keys, header.rules, Contents(stored, fallbacks, owners, frozenset(classes))
    )


def _registered(entry: ImplDecl | FallbackDecl, origin: Origin, keys: KeyModel) -> Registered:
    key = entry.key or entry.library.key or names.COMPOSITE_IMPLICIT
    if key not in keys.enum_order:
        raise InputError(f"{entry.origin.location}: the snapshot is damaged: it has no key {key!r}")
    from_python = origin.location.path.endswith(_PYTHON_PLACES)
    return Registered(key, entry.kernel, origin, builtin=True, python_key=key if from_python else None)


@lru_cache(maxsize=4096)
def _builtin_origin(debug: str) -> Origin:
    """PyTorch's own place, without the snapshot's path: the base is the same wherever its file lies."""
    if place := re.fullmatch(r"registered at (.+):(0|[1-9][0-9]{0,8})", debug):
        return Origin(Location(place[1], int(place[2])))
    return Origin(Location("PyTorch"), label=debug)
