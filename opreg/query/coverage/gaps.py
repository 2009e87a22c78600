"""What a backend needs before single operators matter, and what keeps it from being judged."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from opreg.diagnostics import counted, listed
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.needs import ALLOCATORS, autograd_key_of, own_status

# PyTorch's own tree binds the kernels of these, in the builds that have the device.
_BOUND_BY_PYTORCH = ("CUDA", "MPS", "XPU", "MTIA")


class CoverageGap(Struct, frozen=True):
    key: str
    message: str
    help: str


def gaps_of(dispatcher: Dispatcher, key: str) -> Iterator[CoverageGap]:
    autograd, autocast = autograd_key_of(dispatcher.base, key), autocast_key_of(dispatcher.base, key)
    for wrapper, when, what in (
        (autograd, "outside inference mode", "fallback"),
        (autocast, "under autocast", "fallthrough"),
    ):
        if wrapper and wrapper not in dispatcher.fallbacks:
            operators = map(dispatcher.operator, dispatcher.operator_names())
            failing = sum(bool(each.definition and not each.stored_slot(wrapper)) for each in operators)
            if not failing:
                continue
            yield CoverageGap(
                wrapper,
                f"{wrapper} has no fallback: {when}, calls of {counted(failing, 'operator')} fail there, "
                f"before they reach {key}.",
                f"register a {what} for the namespace `_` at {wrapper}.",
            )
    fallback = dispatcher.fallbacks.get(key)
    if fallback and fallback.kernel.is_fallthrough:
        message = f"the fallback at {key} is a fallthrough, which skips the backend and computes nothing."
        yield CoverageGap(
            key, message, "register a boxed fallback, such as one that runs the operator on the CPU."
        )
    if key in dispatcher.keys.data.backends and (lacking := _lacking_allocators(dispatcher, key)):
        message = f"{key} has no kernel for {listed(lacking, 'or')}, with which composites make tensors."
        yield CoverageGap(key, message, "start there.")


def out_of_sight(dispatcher: Dispatcher, key: str, unread: Sequence[str]) -> CoverageGap | None:
    """`unread` has the places that were not read and may register kernels for any of aten's operators."""
    device = dispatcher.keys.backend_of(key) or key
    lacking = _lacking_allocators(dispatcher, device)
    snapshot = "run `opreg snapshot --python PYTHON -o torch.yaml` on {}, and pass `--torch torch.yaml`."
    if device in _BOUND_BY_PYTORCH and len(lacking) == len(ALLOCATORS):
        message = (
            f"{key} cannot be judged: PyTorch's own tree registers its kernels, "
            f"and {dispatcher.base.torch} was built without them."
        )
        return CoverageGap(key, message, snapshot.format(f"a build for {device}"))
    if not unread:
        return None
    others = f" and {counted(len(unread) - 1, 'other place')}" if unread[1:] else ""
    message = f"what {key} lacks cannot be judged: {unread[0]}{others} may register more kernels for aten."
    built = snapshot.format("the built backend, with `--import MODULE`")
    return CoverageGap(key, message, f"`opreg load --not-read` says why. For the whole answer {built}")


def autocast_key_of(base: Base, key: str) -> str | None:
    backend = base.keys.backend_of(key)
    return base.keys.autocast_key(backend) if backend else None


def _lacking_allocators(dispatcher: Dispatcher, key: str) -> list[str]:
    allocators = filter(None, map(dispatcher.find, ALLOCATORS))
    return [each.name for each in allocators if own_status(each, key) != "kernel"]
