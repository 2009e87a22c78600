"""Kinds of tensor, such as `sparse-cuda`, and the keys that PyTorch gives each."""

from collections.abc import Callable, Collection

from msgspec import Struct

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.dispatcher.base import Base
from opreg.keys import names
from opreg.keys.renaming import KNOWN_NAMES, RENAMEABLE_BACKEND

_PYTHON_KEYS = (names.PYTHON, names.PYTHON_SNAPSHOT)
LAYOUTS = {
    "dense": "",
    "sparse": "Sparse",
    "csr": "SparseCsr",
    "quantized": "Quantized",
    "nested": names.NESTED,
    "jagged": names.NESTED,
    "mkldnn": "Mkldnn",
}
"""Each layout's prefix to the name of the backend."""
TRAITS = {
    "conj": (names.CONJUGATE,),
    "neg": (names.NEGATIVE,),
    "zero": (names.ZERO_TENSOR,),
    "functional": (names.FUNCTIONALIZE,),
    "fake": _PYTHON_KEYS,
    "subclass": _PYTHON_KEYS,
    "inference": (),
}
"""The keys that each trait adds."""
_SYNONYMS = {"sparse-csr": "csr", "sparse-coo": "sparse", "coo": "sparse", "strided": "dense"}


class TensorKind(Struct, frozen=True):
    name: str
    backend: str
    layout: str
    traits: frozenset[str]
    backend_key: str
    """The key of the kernel that computes on it, such as `SparseCUDA`."""
    bits: int

    @property
    def has_python_handler(self) -> bool:
        return self.layout == "jagged" or bool(self.traits & {"fake", "subclass"})


def tensor_kind(text: str, base: Base, backend_names: Callable[[], Collection[str]] = tuple) -> TensorKind:
    """`[TRAIT-]...[LAYOUT-]DEVICE`; the device defaults to the CPU, and the 0 of `cuda:0` is ignored.

    `backend_names` gives further names of PrivateUse1. It is asked only about a word that is not known.
    """
    backend, layout, traits = _words(text, base, backend_names)
    keys = base.keys
    backend_key = LAYOUTS[layout] + backend
    if backend_key not in keys.bits:
        raise InputError(f"PyTorch has no {layout} tensors on {backend.lower()}")
    members = [backend_key, *(key for trait in traits for key in TRAITS[trait])]
    has_backend_bit = keys.backend_of(backend_key) is not None
    if has_backend_bit and (autocast := keys.autocast_key(backend)):
        members.append(autocast)
    if layout == "jagged":
        members += [backend, *_PYTHON_KEYS]
    if "inference" not in traits:
        members += [names.INPLACE_OR_VIEW, base.autograd_key[backend if has_backend_bit else backend_key]]
        members += [names.AUTOGRAD_NESTED] if LAYOUTS[layout] == names.NESTED else []
    return TensorKind(text, backend, layout, traits, backend_key, keys.bits_of(members))


def _words(
    text: str, base: Base, backend_names: Callable[[], Collection[str]]
) -> tuple[str, str, frozenset[str]]:
    devices = {backend.lower(): backend for backend in base.key_data.backends}
    spelled = text.strip().lower().replace("_", "-").partition(":")[0]
    for synonym, word in _SYNONYMS.items():
        spelled = spelled.replace(synonym, word)
    devices |= dict.fromkeys(KNOWN_NAMES, RENAMEABLE_BACKEND)
    if not {*devices, *LAYOUTS, *TRAITS}.issuperset(spelled.split("-")):
        for name in backend_names():
            spelled = spelled.replace(name.lower().replace("_", "-"), name.lower())
            devices.setdefault(name.lower(), RENAMEABLE_BACKEND)
    words = spelled.split("-")
    for word in words:
        if word not in (*devices, *LAYOUTS, *TRAITS):
            help = did_you_mean(word, (*devices, *LAYOUTS, *TRAITS)) or (
                f"a kind is a device ({listed(devices, 'or')}), after any of {listed((*LAYOUTS, *TRAITS))}"
            )
            raise InputError(f"{word!r} in the tensor kind {text!r} is no device, layout or trait", help=help)
    backends = [devices[word] for word in words if word in devices] or [names.CPU]
    layouts = [word for word in words if word in LAYOUTS] or ["dense"]
    if len(backends) > 1 or len(layouts) > 1:
        raise InputError(f"the tensor kind {text!r} has two devices or layouts", help="repeat `--tensor`")
    return backends[0], layouts[0], frozenset(TRAITS).intersection(words)
