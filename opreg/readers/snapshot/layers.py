"""A snapshot's declarations as a base. PyTorch accepted them all, so none is checked again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from opreg.diagnostics import InputError, Origin
from opreg.dispatcher.base import Base, Contents
from opreg.dispatcher.facts import Facts
from opreg.dispatcher.packing import PackedFacts, packed, packed_tables, tables_of
from opreg.dispatcher.records import Definition, OperatorState, Registered
from opreg.keys import KeyModel, names
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.snapshot import bundle
from opreg.readers.snapshot.builtins import builtin_kernel, builtin_origin
from opreg.readers.snapshot.header import SnapshotHeader


def whole_base(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Base:
    return _with_facts(bare_base(header, declarations, header.layers[-1].inconsistent), header.facts)


def first_layer_base(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Base:
    base = bare_base(header, first_layer(header, declarations), header.layers[0].inconsistent)
    return _with_facts(base, header.facts)


def first_layer(header: SnapshotHeader, declarations: Sequence[Declaration]) -> Sequence[Declaration]:
    return declarations[: _boundary(header, declarations)]


def imported_layer(header: SnapshotHeader, declarations: Sequence[Declaration]) -> tuple[Declaration, ...]:
    """What `--import` added, to be loaded as an input."""
    added = declarations[_boundary(header, declarations) :]
    return tuple(replace(each, printed=True) if isinstance(each, DefDecl) else each for each in added)


def _boundary(header: SnapshotHeader, declarations: Sequence[Declaration]) -> int:
    starts = [index for index, each in enumerate(declarations) if isinstance(each, LibraryDecl)]
    return [*starts, len(declarations)][header.layers[0].libraries]


def bare_base(
    header: SnapshotHeader, declarations: Iterable[Declaration], inconsistent: tuple[str, ...]
) -> Base:
    """A base without the release's facts."""
    keys = KeyModel(header.keys)
    operators: defaultdict[str, OperatorState] = defaultdict(OperatorState)
    fallbacks, owners, classes = {}, {}, set()
    for each in declarations:
        origin = builtin_origin(each.origin.debug)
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
    stored = {name: packed(state) for name, state in operators.items()}
    contents = Contents(stored, fallbacks, owners, frozenset(classes))
    return Base(header.torch, header.keys, header.rules, contents)


def _registered(entry: ImplDecl | FallbackDecl, origin: Origin, keys: KeyModel) -> Registered:
    key = entry.key or entry.library.key or names.COMPOSITE_IMPLICIT
    if key not in keys.enum_order:
        raise InputError(f"{entry.origin.location}: the snapshot is damaged: it has no key {key!r}")
    return builtin_kernel(key, entry.kernel, origin)


def _with_facts(base: Base, own: Facts) -> Base:
    """The snapshot's own tables, and the bundled release's in place of those that it lacks."""
    bundled = bundle.open_release(bundle.nearest(base.release))
    tables = tables_of(Facts(bundled.cpp, bundled.outside, bundled.python, bundled.observed)) | tables_of(own)
    facts = PackedFacts(packed_tables([tables]))
    return replace(base, facts=facts, facts_are_exact=bundled.release == base.release)
