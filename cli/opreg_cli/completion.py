"""Values for Tab completion, from the project that the command line describes."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

from opreg.analysis.bases import bundled_versions
from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.dispatcher.contexts import CONTEXTS
from opreg.schema import local_name, namespace_of
from opreg_cli.session import Session

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _completer(separator: str = "") -> Callable[[Callable[[click.Context, str], Iterable[str]]], Completer]:
    """Offers the candidates that continue the typed word, or its last part after a separator."""

    def decorate(candidates: Callable[[click.Context, str], Iterable[str]]) -> Completer:
        def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
            cut = typed.rfind(separator) + 1 if separator else 0
            try:
                words = list(dict.fromkeys(candidates(context, typed[cut:])))
            except Exception:
                # Whatever is wrong, the command will say it; a message here would garble the line.
                return []
            return [CompletionItem(typed[:cut] + word) for word in _continuing(typed[cut:], words)]

        return complete

    return decorate


def _continuing(typed: str, words: list[str]) -> list[str]:
    exact = [word for word in words if word.startswith(typed)]
    matches = exact or [word for word in words if word.lower().startswith(typed.lower())]
    return [word for word in matches if word.isprintable()]


def _analysis(context: click.Context, *, for_targets: bool = False, or_here: bool = False) -> Analysis:
    given = context.params
    request = Request(
        inputs=tuple(given.get("inputs") or ()),
        torch=given.get("torch"),
        builtins=not given.get("no_builtins"),
        targets=() if for_targets else tuple(given.get("targets") or ()),
        config=given.get("config"),
    )
    session = context.find_object(Session) or Session()
    return session.analyse(
        session.or_loaded(request), default_inputs=(".",) if for_targets or or_here else ()
    )


@_completer()
def operators(context: click.Context, typed: str) -> Iterable[str]:
    return _operator_names(_analysis(context), typed)


@_completer()
def own_operators(context: click.Context, typed: str) -> Iterable[str]:
    """For a command that falls back on the current folder."""
    return _operator_names(_analysis(context, or_here=True), typed)


def _operator_names(analysis: Analysis, typed: str) -> list[str]:
    """Full names, bare ones, and the spellings of `torch.ops`; the inputs' own first."""
    dispatcher = analysis.dispatcher
    names = [*dispatcher.changed_names(), *dispatcher.operator_names()]
    bare = [local_name(name) for name in names] if typed else []
    dotted = [name.replace("::", ".") for name in names] if "." in typed else []
    return [*names, *bare, *dotted, *(f"torch.ops.{name}" for name in dotted)]


@_completer()
def namespaces(context: click.Context, typed: str) -> Iterable[str]:
    return (namespace_of(name) for name in _analysis(context).dispatcher.operator_names())


@_completer()
def tags(context: click.Context, typed: str) -> Iterable[str]:
    return _analysis(context).base.rules.tags


@_completer(",")
def keys(context: click.Context, typed: str) -> Iterable[str]:
    model = _analysis(context).base.keys
    return sorted([*model.slots, *model.aliases])


@_completer("-")
def tensor_kinds(context: click.Context, typed: str) -> Iterable[str]:
    from opreg.dispatcher.tensor_kinds import LAYOUTS, TRAITS

    devices = [backend.lower() for backend in _analysis(context).base.key_data.backends]
    prefixes = [word for word in (*LAYOUTS, *TRAITS) if typed or word in ("sparse", "nested", "fake")]
    return [*devices, *(f"{prefix}-{device}" for prefix in prefixes for device in devices)]


@_completer()
def contexts(context: click.Context, typed: str) -> Iterable[str]:
    return [name.removesuffix("NAME") for name in CONTEXTS]


@_completer(",")
def selectors(context: click.Context, typed: str) -> Iterable[str]:
    from opreg.lint import catalog, selection

    return selection.selectors(catalog.all_rules())


@_completer()
def targets(context: click.Context, typed: str) -> Iterable[str]:
    from opreg.analysis.target_list import list_targets

    return (each.name for each in list_targets(_analysis(context, for_targets=True)).targets)


def versions(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """A bundled version, else a file."""
    found = [CompletionItem(version) for version in _continuing(typed, bundled_versions())]
    return found or [CompletionItem(typed, type="file")]


def sides(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """A file, unless the word starts like a bundled version."""
    return versions(context, parameter, typed) if typed else [CompletionItem(typed, type="file")]
