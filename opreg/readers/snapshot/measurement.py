"""The probe's answer, which holds PyTorch's dumps, as declarations."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from opreg.diagnostics import InputError, Location, Origin
from opreg.dispatcher.base import Rules
from opreg.dispatcher.facts import Facts
from opreg.dispatcher.kernels import Convention, Kernel
from opreg.dispatcher.records import LibraryKind
from opreg.dispatcher.registrar import WILDCARD
from opreg.keys import KeyData, names
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.snapshot.header import Layer, SnapshotHeader
from opreg.readers.snapshot.locations import PathTrimmer
from opreg.schema import local_name, namespace_of

_HEAD = r"name: [^\n]*\nschema: (?:\(none\)|(.*?)\ndebug: (.*?)\nalias analysis kind: ([^\n]*))\n"
_KERNEL = r"(\w+)(?:\[alias\])?(?: \(inactive\))?: (.*?) :: (\([^\n]*) \[ ([a-z ]+) \]\n"
_FALLBACK = r"(\w+): (fallthrough )?(.*?) \[backend fallback\]\n"


class DumpedOperator(Struct):
    dump: str
    tags: tuple[str, ...]
    python_module: str | None
    consistent: bool
    implicit: tuple[str, ...]
    """The keys at which `custom_op` has no function behind its kernel."""


class DumpedState(Struct):
    operators: dict[str, DumpedOperator]
    fallbacks: str
    owners: dict[str, str]
    classes: tuple[str, ...]


class Measurement(Struct):
    torch: str
    keys: KeyData
    rules: Rules
    layers: tuple[DumpedState, ...]
    facts: Facts
    structured_delegates: dict[str, str]
    import_roots: tuple[str, ...]


class _Group(Struct, frozen=True, order=True):
    """What the entries of one library share. Groups sort so that shadowed kernels precede active ones."""

    section: int
    depth: int
    namespace: str
    key: str
    debug: str
    python_module: str = ""


_OWNERS, _CLASSES, _DEFS, _KERNELS, _FALLBACKS = range(5)
_Item = tuple[_Group, str, tuple[str, ...]]
"""One registration, comparable between the two states: its group, its name and its details."""


def snapshot_of(measured: Measurement, imports: tuple[str, ...]) -> tuple[SnapshotHeader, list[Declaration]]:
    trimmer = PathTrimmer(measured.layers[0].fallbacks, measured.import_roots, imports)
    before, after = (set(_items(state, trimmer)) for state in (measured.layers[0], measured.layers[-1]))
    # What an import removed is left out of the first layer, so that the two add up to the live state.
    replaceable = measured.rules.replaceable_fallbacks
    kept = {
        item
        for item in before
        if item in after or (item[0].section == _FALLBACKS and item[0].key in replaceable)
    }
    layers, declarations = [], []
    for modules, state, items in zip(
        (("torch",), imports), measured.layers, (kept, after - kept), strict=False
    ):
        added = list(_declarations(items, measured.structured_delegates))
        inconsistent = tuple(name for name, operator in state.operators.items() if not operator.consistent)
        layers.append(Layer(modules, sum(isinstance(each, LibraryDecl) for each in added), inconsistent))
        declarations += added
    header = SnapshotHeader(measured.torch, measured.keys, measured.rules, tuple(layers), measured.facts)
    return header, declarations


def _items(state: DumpedState, trimmer: PathTrimmer) -> Iterator[_Item]:
    for namespace, debug in state.owners.items():
        yield _Group(_OWNERS, 0, namespace, "", trimmer.debug(debug)), "", ()
    for name in state.classes:
        namespace, _, local = name.partition(".")
        yield _Group(_CLASSES, 0, namespace, "", ""), local, ()
    for key, fallthrough, debug in re.findall(_FALLBACK, state.fallbacks, re.DOTALL):
        yield _Group(_FALLBACKS, 0, WILDCARD, key, trimmer.debug(debug)), "", ("", f"{fallthrough}boxed")
    for name, operator in state.operators.items():
        yield from _operator_items(name, operator, trimmer)


def _operator_items(name: str, operator: DumpedOperator, trimmer: PathTrimmer) -> Iterator[_Item]:
    namespace, local = namespace_of(name), local_name(name)
    head = re.match(_HEAD, operator.dump, re.DOTALL)
    kernels = list(re.finditer(_KERNEL, operator.dump[head.end() :], re.DOTALL)) if head else []
    if not head or head.end() + sum(len(kernel[0]) for kernel in kernels) != len(operator.dump):
        raise InputError(f"this PyTorch dumps {name} in a form that opreg cannot read", help="upgrade opreg")
    if head[1]:
        group = _Group(_DEFS, 0, namespace, "", trimmer.debug(head[2]), operator.python_module or "")
        yield group, head[1].partition("::")[2], (head[3], *operator.tags)
    for key, stack in groupby(reversed(kernels), lambda kernel: kernel[1]):
        for depth, kernel in enumerate(stack):
            signature = "" if kernel[3] == "(none)" else kernel[3]
            flags = kernel[4] + (" implicit" if key in operator.implicit and depth == 0 else "")
            yield (
                _Group(_KERNELS, depth, namespace, key, trimmer.debug(kernel[2])),
                local,
                (signature, flags),
            )


def _declarations(items: set[_Item], delegates: dict[str, str]) -> Iterator[Declaration]:
    for group, members in groupby(sorted(items), lambda item: item[0]):
        origin = Origin(Location(""), label=group.debug)
        kinds: dict[int, LibraryKind] = {_OWNERS: "DEF", _CLASSES: "FRAGMENT", _DEFS: "FRAGMENT"}
        library = LibraryDecl(
            kind=kinds.get(group.section, "IMPL"),
            namespace=group.namespace,
            origin=origin,
            dialect="registry",
            key=group.key or None,
        )
        yield library
        for _, name, details in members:
            if group.section == _CLASSES:
                yield ClassDecl(namespace=group.namespace, name=name, origin=origin)
            elif group.section == _DEFS:
                yield DefDecl(
                    library=library,
                    origin=origin,
                    schema=name,
                    tags=details[1:],
                    alias_analysis=None if details[0] == "FROM_SCHEMA" else details[0],
                    python_module=group.python_module or None,
                    structured_delegate=delegates.get(f"{group.namespace}::{name.partition('(')[0]}"),
                )
            elif group.section == _KERNELS:
                yield ImplDecl(library=library, origin=origin, operator=name, kernel=_kernel(group, *details))
            elif group.section == _FALLBACKS:
                yield FallbackDecl(library=library, origin=origin, kernel=_kernel(group, *details))


def _kernel(group: _Group, signature: str, flags: str) -> Kernel:
    convention: Convention = "boxed"
    if "fallthrough" in flags:
        convention = "fallthrough"
    elif signature or "unboxed" in flags:
        # `[ boxed ]` with an inferred schema is an unboxed kernel that takes a SymInt.
        convention = "unboxed"
    elif group.section == _FALLBACKS and group.key == names.NAMED:
        convention = "named-not-supported"
    return Kernel(convention=convention, signature=signature or None, implicit="implicit" in flags)
