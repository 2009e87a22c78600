"""The operators that a question about coverage is about."""

from collections.abc import Iterable, Sequence

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.lookup import bare_name, spellings
from opreg.dispatcher.operator import Operator
from opreg.schema import namespace_of


def select(
    dispatcher: Dispatcher, names: Iterable[str], namespaces: Sequence[str] = (), tags: Sequence[str] = ()
) -> list[Operator]:
    """Those of `names` that have a def, lie in any of the namespaces and have any of the tags."""
    wanted_namespaces = {namespace.removesuffix("::") for namespace in namespaces}
    wanted_tags = {tag.rpartition(".")[2] for tag in tags}
    if wanted_namespaces:
        known = {namespace_of(name) for name in dispatcher.operator_names()}
        _require_known("namespace", wanted_namespaces, known)
    _require_known("tag", wanted_tags, set(dispatcher.base.rules.tags))
    operators = (
        dispatcher.operator(name)
        for name in names
        if not wanted_namespaces or namespace_of(name) in wanted_namespaces
    )
    return [
        each
        for each in operators
        if each.definition and (not wanted_tags or wanted_tags.intersection(each.definition.tags))
    ]


class NameIndex:
    """Resolves many names as profilers, graphs and people write them."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._exact: dict[str, list[str]] = {}
        self._overloads: dict[str, list[str]] = {}
        for name in dispatcher.operator_names():
            stem = name.partition(".")[0]
            for index, spelling in ((self._exact, name), (self._overloads, stem)):
                for each in spellings(spelling):
                    index.setdefault(each, []).append(name)

    def meanings(self, typed: str) -> list[str]:
        """All overloads for a name without one, as a profiler prints it; else one. Empty if unknown."""
        bare, is_schema = bare_name(typed), "(" in typed
        exact, overloads = self._exact.get(bare, []), self._overloads.get(bare, [])
        is_exact = is_schema or typed.strip().endswith(".default")
        found = (exact or overloads) if is_exact else (overloads or exact)
        namespaces = {namespace_of(name) for name in found}
        # Without a namespace a name is aten's, if other namespaces have it too.
        return found if len(namespaces) == 1 else [name for name in found if name.startswith("aten::")]


def _require_known(noun: str, wanted: set[str], known: set[str]) -> None:
    for name in sorted(wanted - known):
        choices = f"choose {listed(sorted(known), 'or')}" if known else None
        raise InputError(f"there is no {noun} named {name!r}", help=did_you_mean(name, known) or choices)
