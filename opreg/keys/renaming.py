"""A backend can rename PrivateUse1. Its keys then go by that name too: `npu`, `Sparsenpu`, `AutogradNPU`."""

from typing import NamedTuple

from opreg.diagnostics import near_names
from opreg.keys import names
from opreg.keys.model import KeyModel

RENAMEABLE_BACKEND = "PrivateUse1"
KNOWN_NAMES = ("privateuseone", "npu", "mlu", "musa")
"""Its device type until it is renamed, and the names that well-known backends give it."""
_MISNOMERS = ("GPU", "ROCM", "DEFAULT")
"""What people write for CUDA, or for all devices. No backend has these names."""
_COMMON = ("CPU", "CUDA", "HIP", "Lazy", "Meta", "MPS", "XLA", "XPU")
"""A name like one of these is a slip. One like a rare backend's, as MACA is like MAIA, need not be."""


class RenamedKey(NamedTuple):
    backend: str
    """The name that would stand for PrivateUse1."""
    key: str


def as_renamed(spelling: str, keys: KeyModel) -> RenamedKey | None:
    """What a spelling that is no key would mean after such a renaming."""
    prefixes = (*keys.data.per_backend.values(), names.AUTOCAST_PREFIX)
    prefix = max((each for each in prefixes if spelling.startswith(each)), key=len, default="")
    key = prefix + RENAMEABLE_BACKEND
    is_possible = spelling not in keys.enum_order and key in keys.enum_order
    return RenamedKey(spelling.removeprefix(prefix), key) if is_possible else None


def key_meant(spelling: str, keys: KeyModel) -> str:
    """As `forgiving`, and under the well-known names too."""
    renamed = as_renamed(spelling, keys)
    return renamed.key if renamed and renamed.backend.lower() in KNOWN_NAMES else keys.forgiving(spelling)


def may_name_a_backend(name: str) -> bool:
    """Whether a name in capitals may be a backend's own, rather than a slip for one of PyTorch's."""
    return name.isalpha() and name.isupper() and name not in _MISNOMERS and not near_names(name, _COMMON)
