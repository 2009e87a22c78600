"""What PyTorch's context managers do to a thread's include and exclude sets."""

from collections.abc import Iterable

from msgspec import Struct

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.keys import KeyModel, names

INFRA_MODES = ("fake", "proxy", "functional")
"""The slots beneath the user's modes, from the bottom."""
TRANSFORMS = ("vmap", "functionalize")
COMPILE = "compile"
"""It traces a call under all the infra modes."""
CONTEXTS = ("inference", "no-grad", "autocast", *INFRA_MODES, *TRANSFORMS, COMPILE, "mode:NAME")
MODE_PREFIX = "mode:"
_SYNONYMS = {"inference-mode": "inference", "nograd": "no-grad", "torch.compile": COMPILE}


class ThreadKeys(Struct, frozen=True, gc=False):
    included: int = 0
    excluded: int = 0


def default_thread(keys: KeyModel) -> ThreadKeys:
    return ThreadKeys(keys.bits_of(keys.data.included), keys.bits_of(keys.data.excluded))


def autograd_bits(keys: KeyModel) -> int:
    """The Autograd functionalities, for no backend in particular."""
    return keys.bits_of(keys.aliases[names.AUTOGRAD]) & ~keys.backend_bits


def python_bits(keys: KeyModel) -> int:
    """What a thread includes while any dispatch mode is on its stack."""
    return keys.bits[names.PYTHON] | keys.bits[names.PYTHON_SNAPSHOT]


def in_inference_mode(thread: ThreadKeys, keys: KeyModel) -> ThreadKeys:
    included = keys.without(thread.included, keys.bits[names.INPLACE_OR_VIEW])
    return ThreadKeys(included, thread.excluded | autograd_bits(keys))


def in_autocast(thread: ThreadKeys, backend: str, keys: KeyModel) -> ThreadKeys:
    key = keys.autocast_key(backend)
    if key is None:
        raise InputError(f"this PyTorch has no autocast for the device {backend.lower()}")
    return ThreadKeys(thread.included, keys.without(thread.excluded, keys.bits[key]))


def context_name(text: str) -> str:
    """One of CONTEXTS, from any spelling of it."""
    if text.lower().startswith(MODE_PREFIX) and text[len(MODE_PREFIX) :]:
        return MODE_PREFIX + text[len(MODE_PREFIX) :]
    word = text.strip().lower().replace("_", "-")
    word = _SYNONYMS.get(word, word)
    if word not in CONTEXTS:
        help = did_you_mean(word, CONTEXTS) or f"use {listed(CONTEXTS, 'or')}"
        raise InputError(f"there is no context named {text!r}", help=help)
    return word


def mode_stack(contexts: Iterable[str]) -> list[str]:
    """The modes among these contexts, from the bottom of the stack. Infra modes sink, however they nest."""
    entered = list(contexts)
    return [
        *(mode for mode in INFRA_MODES if mode in entered or COMPILE in entered),
        *(c for c in entered if c.startswith(MODE_PREFIX)),
    ]
