"""Key sets as kernels and users see them."""

from collections.abc import Iterator

from msgspec import Struct

from opreg.diagnostics import InputError
from opreg.keys import names
from opreg.keys.model import KeyModel


class KeySet(Struct, frozen=True, gc=False):
    """An immutable `DispatchKeySet`. Get one from `Dispatcher.keyset`.

    It is one bit mask, so its members are a cross product: {CPU, AutogradCUDA} also holds CUDA and
    AutogradCPU.
    """

    model: KeyModel
    bits: int

    @property
    def highest(self) -> str:
        """The key whose kernel a call with this set runs."""
        return self.model.highest(self.bits)

    def add(self, key: str) -> "KeySet":
        return KeySet(self.model, self.bits | self.model.bits_of([key]))

    def remove(self, key: str) -> "KeySet":
        """The set without the key's functionality, for every backend."""
        return KeySet(self.model, self.model.without(self.bits, self.model.bits_of([key])))

    def after(self, key: str) -> "KeySet":
        """What a kernel at `key` redispatches with: PyTorch's `keys & full_after(key)`.

        `after("Autograd")` drops every Autograd key.
        """
        lowest = self.model.aliases.get(self.model.exact(key), (key,))[0]
        kept = self.model.below(lowest) | self.model.bits[names.PYTHON_DISPATCHER]
        return KeySet(self.model, self.bits & kept)

    def __contains__(self, key: str) -> bool:
        return self.model.has(self.bits, self.model.exact(key))

    def __iter__(self) -> Iterator[str]:
        return self.model.members(self.bits)

    def __or__(self, other: "KeySet") -> "KeySet":
        return KeySet(self.model, self.bits | self._bits_of(other))

    def __and__(self, other: "KeySet") -> "KeySet":
        return KeySet(self.model, self.bits & self._bits_of(other))

    def __sub__(self, other: "KeySet") -> "KeySet":
        return KeySet(self.model, self.model.without(self.bits, self._bits_of(other)))

    def _bits_of(self, other: "KeySet") -> int:
        if other.model is not self.model and other.model.data != self.model.data:
            raise InputError(
                "these key sets are of two PyTorch releases, which number their keys differently",
                help="make both with the `keyset` of one dispatcher",
            )
        return other.bits

    def __repr__(self) -> str:
        return f"DispatchKeySet({', '.join(self)})"
