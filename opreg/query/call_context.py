"""The circumstances of a call: its tensors' keys, the thread's state, and where each came from."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import Struct

from opreg.diagnostics import InputError, listed
from opreg.dispatcher import contexts
from opreg.dispatcher.base import Base
from opreg.dispatcher.contexts import ThreadKeys
from opreg.dispatcher.tensor_kinds import TensorKind, tensor_kind
from opreg.keys import KeyModel, names


class KeySource(Struct, frozen=True):
    """Keys that one thing brings to a call, or keeps from it."""

    name: str
    bits: int


class CallContext(Struct, frozen=True):
    tensors: tuple[TensorKind, ...]
    """Empty when the keys were given."""
    given: int
    """The key set taken as given."""
    thread: ThreadKeys
    contexts: tuple[str, ...] = ()
    included_by: tuple[KeySource, ...] = ()
    excluded_by: tuple[KeySource, ...] = ()


def call_context_of(
    base: Base,
    *,
    keys: Sequence[str] | None = None,
    tensors: Sequence[str] = (),
    under: Sequence[str] = (),
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    backend_names: Callable[[], Collection[str]] = tuple,
) -> CallContext:
    """Each of `keys`, `include` and `exclude` holds key names, or comma-separated lists of them."""
    model = base.keys
    if keys is not None and (tensors or under):
        help = "adjust the set with `--include` and `--exclude`, or describe the call with `--tensor` alone"
        raise InputError(
            "`--keys` is the whole key set, so it does not mix with `--tensor` or `--under`", help=help
        )
    kinds = (
        ()
        if keys is not None
        else tuple(tensor_kind(each, base, backend_names) for each in tensors or ["cpu"])
    )
    entered = tuple(map(contexts.context_name, under))
    states = [] if keys is not None else _thread_states(entered, kinds, model)
    last = states[-1][1] if states else ThreadKeys()
    thread = ThreadKeys(
        last.included | model.bits_of_a_call(_listed_keys(include, model)),
        last.excluded | model.bits_to_exclude(_listed_keys(exclude, model)),
    )
    states.append(("--include", ThreadKeys(thread.included, last.excluded)))
    states.append(("--exclude", thread))
    return CallContext(
        kinds,
        model.bits_of_a_call(_listed_keys(keys or (), model)),
        thread,
        entered,
        _first_sources([(name, state.included) for name, state in states]),
        _first_sources([(name, state.excluded) for name, state in states]),
    )


def at_run_time(call_context: CallContext, model: KeyModel) -> CallContext:
    """Compiled code calls an operator with real tensors, once autograd and autocast have been traced away."""
    below = model.below(names.FUNCTIONALIZE) & ~model.bits[names.PYTHON]
    thread = contexts.default_thread(model)
    traced = KeySource("compilation", model.all_bits & ~below & ~model.backend_bits)
    return CallContext(call_context.tensors, call_context.given, thread, excluded_by=(traced,))


def mixed_devices(tensors: Sequence[TensorKind], model: KeyModel) -> Iterator[str]:
    backends = sorted({each.backend for each in tensors}, key=model.data.backends.index)
    if len(backends) > 1:
        yield (
            f"the tensors are on {listed(backends)}. The dispatcher does not mind, and goes by the highest, "
            f"{backends[-1]}; most kernels then refuse a tensor on another device, unless it is a CPU scalar."
        )


def _thread_states(
    entered: tuple[str, ...], kinds: tuple[TensorKind, ...], model: KeyModel
) -> list[tuple[str, ThreadKeys]]:
    thread = contexts.default_thread(model)
    states = [("the thread", thread)]
    for context in entered:
        if context == "inference":
            thread = contexts.in_inference_mode(thread, model)
        elif context == "autocast":
            device = max((kind.backend for kind in kinds), key=model.data.backends.index)
            thread = contexts.in_autocast(thread, device, model)
        elif context in contexts.TRANSFORMS:
            layered = model.bits_of((names.LAYER_FRONT, names.LAYER_BACK))
            thread = ThreadKeys(thread.included | layered, thread.excluded)
        elif context != "no-grad":
            thread = ThreadKeys(thread.included | contexts.python_bits(model), thread.excluded)
        states.append(("inference mode" if context == "inference" else context, thread))
    return states


def _first_sources(states: list[tuple[str, int]]) -> tuple[KeySource, ...]:
    """For each key of the final state, the context or option that first set it."""
    sources, unclaimed = [], states[-1][1]
    for name, bits in states:
        if bits & unclaimed:
            sources.append(KeySource(name, bits & unclaimed))
            unclaimed &= ~bits
    return tuple(sources)


def _listed_keys(texts: Sequence[str], model: KeyModel) -> list[str]:
    return [key for text in texts for key in model.parse_list(text)]
