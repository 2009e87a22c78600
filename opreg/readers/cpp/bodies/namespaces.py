"""Finds the declarations outside functions and classes that a name can mean."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from opreg.readers.cpp.bodies.definitions import Class, Constant, Function, Site
from opreg.readers.cpp.outline import ScopeName

D = TypeVar("D", Class, Constant, Function)

_LIBRARIES = frozenset({"std", "cub", "thrust", "cuda", "sycl"})


class Meaning(NamedTuple):
    """At most one of these is set."""

    classes: tuple[Class, ...] = ()
    functions: tuple[Function, ...] = ()
    constants: tuple[Constant, ...] = ()
    enumerator: int | None = None


def meaning_of(name: ScopeName, site: Site, aliases: Mapping[str, ScopeName]) -> Meaning:
    """`aliases` are those of namespaces that functions declare."""
    unit, word = site.unit, name[-1]
    if name[0] in _LIBRARIES and len(name) > 1:
        return Meaning()
    if unit.declares(word):
        qualifiers = unit.symbols.scope(name[:-1])
        if qualifiers and qualifiers[0] in aliases:
            qualifiers = aliases[qualifiers[0]] + qualifiers[1:]
        if classes := _nearest(unit.classes(word), qualifiers, site, lambda each: each.site.scope[:-1]):
            return Meaning(classes=classes)
        free = [each for each in unit.functions(word) if not each.is_member]
        if functions := _nearest(free, qualifiers, site, lambda each: each.site.scope):
            return Meaning(functions=functions)
        if constants := _nearest(unit.constants(word), qualifiers, site, lambda each: each.site.scope):
            return Meaning(constants=constants)
    return Meaning(enumerator=unit.enumerator(name))


def _nearest(
    found: Sequence[D], qualifiers: ScopeName, site: Site, scope_of: Callable[[D], ScopeName]
) -> tuple[D, ...]:
    """Those in the innermost scope. Failing that all, as `using namespace` or an argument may bring any."""
    if not found:
        return ()
    for depth in range(len(site.scope), -1, -1):
        if inside := tuple(each for each in found if scope_of(each) == site.scope[:depth] + qualifiers):
            return inside
    qualifiers = site.unit.symbols.without_alias(qualifiers)
    return tuple(each for each in found if _ends_in(scope_of(each), qualifiers, site))


def _ends_in(scope: ScopeName, qualifiers: ScopeName, site: Site) -> bool:
    """A macro that names a namespace, and has several definitions, stands for any."""
    macros = site.unit.translation.history
    pairs = zip(reversed(scope), reversed(qualifiers), strict=False)
    return len(scope) >= len(qualifiers) and all(own == given or own in macros for own, given in pairs)
