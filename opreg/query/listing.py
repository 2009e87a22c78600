"""Lists of operators and keys."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.lookup import spellings
from opreg.dispatcher.operator import Operator
from opreg.keys import names


class ListedKey(Struct, frozen=True):
    name: str
    kind: str
    """`backend`, `autograd`, `autocast`, `functionality`, or `alias`."""
    members: tuple[str, ...] = ()
    fallback: str | None = None
    """The convention of its fallback."""
    fallback_debug: str | None = None
    thread: str | None = None
    """`included` or `excluded`, if a new thread has it so."""


def matching(operators: Iterable[str], pattern: str | None) -> list[str]:
    """With `*`, `?` or `[` the pattern is a glob, with or without the namespace; else part of a name."""
    wanted = (pattern or "").lower().removeprefix("torch.ops.").removesuffix(".default")
    is_glob = any(char in wanted for char in "*?[")

    def matches(name: str) -> bool:
        return any(fnmatchcase(each, wanted) if is_glob else wanted in each for each in spellings(name))

    return [name for name in operators if matches(name.lower())]


def kernel_keys(operator: Operator) -> list[str]:
    """The keys at which it has a kernel, in the order of PyTorch's dump."""
    return sorted(operator.state.kernels, key=operator.base.keys.enum_order.__getitem__)


def own_kernel_keys(operator: Operator) -> list[str]:
    """Those at which the inputs have a kernel; if there are none, all."""
    keys = kernel_keys(operator)
    return [key for key in keys if not all(each.builtin for each in operator.state.kernels[key])] or keys


def undefined_names(dispatcher: Dispatcher) -> list[str]:
    """The operators to which the inputs give kernels, and that have no def."""
    return [name for name in dispatcher.changed_names() if not dispatcher.operator(name).definition]


def list_keys(dispatcher: Dispatcher) -> list[ListedKey]:
    """The runtime keys, highest priority first, then the aliases."""
    keys = dispatcher.keys
    threads = dict.fromkeys(keys.data.included, "included") | dict.fromkeys(keys.data.excluded, "excluded")
    listed = []
    for key in reversed(keys.slots[1:]):
        fallback = dispatcher.fallbacks.get(key)
        convention, debug = (fallback.kernel.convention, fallback.origin.debug) if fallback else (None, None)
        listed.append(ListedKey(key, _kind(dispatcher, key), (), convention, debug, threads.get(key)))
    return listed + [ListedKey(alias, "alias", members) for alias, members in keys.aliases.items()]


def _kind(dispatcher: Dispatcher, key: str) -> str:
    if dispatcher.keys.is_backend(key):
        return "backend"
    if dispatcher.keys.is_autograd(key):
        return "autograd"
    return "autocast" if key.startswith(names.AUTOCAST_PREFIX) else "functionality"
