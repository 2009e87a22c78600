"""The part of a tensor that knows nothing of autograd: its array, its sizes and its keys."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from opreg.dispatcher.contexts import autograd_bits
from opreg.keys import KeySet, names
from opreg.runtime.errors import CallError
from opreg.runtime.thread import Local

Array = NDArray[Any]
AnyData = TypeVar("AnyData", bound="TensorData")

_CHANNELS_LAST_RANKS = {"channels_last": 4, "channels_last_3d": 5}


class Policy(Enum):
    """How a tensor answers `sizes()` or `is_contiguous()`: from its array, by refusing, or by its class."""

    DEFAULT = "default"
    NOT_SUPPORTED = "not supported"
    CUSTOM = "custom"


class TensorData:
    sizes_policy = Policy.DEFAULT
    contiguity_policy = Policy.DEFAULT
    _is_alias = False
    """PyTorch lets a detached inference tensor be changed anywhere."""
    _layout_autograd_keys: tuple[str, ...] = ()

    def __init__(self, local: Local, array: Array, device: str, bits: int, has_data: bool) -> None:
        self.device = device
        self.has_data = has_data
        self._local = local
        self._array = array
        self._bits = bits
        self._writes = [0]  # Shared with every alias, so that a saved tensor notices a change through any.

    @property
    def keys(self) -> KeySet:
        return KeySet(self._local.thread.keys, self._bits)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes()

    @property
    def ndim(self) -> int:
        return len(self.sizes())

    @property
    def size(self) -> int:
        """The number of elements, as for an array."""
        return math.prod(self.sizes())

    def sizes(self) -> tuple[int, ...]:
        if self.sizes_policy is Policy.DEFAULT:
            return self._array.shape
        if self.sizes_policy is Policy.CUSTOM:
            return tuple(self.sizes_custom())
        raise CallError(f"a {type(self).__name__} has no sizes")

    def is_contiguous(self, memory_format: str = "contiguous_format") -> bool:
        if self.contiguity_policy is Policy.CUSTOM:
            return self.is_contiguous_custom(memory_format)
        if self.contiguity_policy is Policy.NOT_SUPPORTED:
            raise CallError(f"a {type(self).__name__} cannot say whether it is contiguous")
        if memory_format == "contiguous_format":
            return not self.has_data or self._array.flags.c_contiguous
        if memory_format not in _CHANNELS_LAST_RANKS:
            raise CallError(f"there is no memory format named {memory_format!r}")
        is_of_rank = self._array.ndim == _CHANNELS_LAST_RANKS[memory_format]
        return is_of_rank and np.moveaxis(self._array, 1, -1).flags.c_contiguous

    def sizes_custom(self) -> Sequence[int]:
        """What `sizes()` answers under `Policy.CUSTOM`. A subclass overrides it."""
        raise CallError(f"this {type(self).__name__} has custom sizes, but does not define sizes_custom")

    def is_contiguous_custom(self, memory_format: str) -> bool:
        """What `is_contiguous()` answers under `Policy.CUSTOM`. A subclass overrides it."""
        name = type(self).__name__
        raise CallError(f"this {name} has custom contiguity, but does not define is_contiguous_custom")

    def describe(self) -> str:
        """Such as `cpu float64[2, 3]`."""
        return f"{self.device} {self.dtype}{list(self._array.shape)}"

    @property
    def _is_inference(self) -> bool:
        return not self._local.thread.keys.has(self._bits, names.INPLACE_OR_VIEW)

    def _data(self) -> Array:
        if not self.has_data:
            raise CallError(f"{self.describe()} has sizes and no data")
        return self._array

    def _alias(self, cls: type[AnyData]) -> AnyData:
        alias = cls.__new__(cls)
        vars(alias).update(vars(self), _is_alias=True)
        return alias

    def _holding(self, array: Array) -> Self:
        """A new tensor like this one in all but its data."""
        other = self._alias(type(self))
        other._array = array if self.has_data else placeholder(array.shape, array.dtype)
        other._writes, other._is_alias = [0], False
        return other

    def _bits_of_a_copy(self) -> int:
        """A copy is an inference tensor just if it is made in inference mode."""
        base = self._local.thread.base
        keys, bits = base.keys, self._bits
        if self._local.thread.is_inference:
            return bits & ~(autograd_bits(keys) | keys.bits[names.INPLACE_OR_VIEW])
        if not self._is_inference:
            return bits
        backend = keys.highest_backend(bits)
        autograd = base.autograd_key[backend] if bits & keys.backend_bits else names.AUTOGRAD_OTHER
        return bits | keys.bits_of([names.INPLACE_OR_VIEW, autograd, *self._layout_autograd_keys])

    def __repr__(self) -> str:
        data = f", {np.array2string(self._array, separator=', ')}" if self.has_data else ""
        return f"{type(self).__name__}({self.describe()}{data})"

    def __len__(self) -> int:
        if not self.sizes():
            raise TypeError("a tensor with no dimensions has no length")
        return self.sizes()[0]

    def __bool__(self) -> bool:
        return bool(self._data().item())

    def __int__(self) -> int:
        return int(self._data().item())

    def __float__(self) -> float:
        return float(self._data().item())


def placeholder(sizes: Sequence[int], dtype: DTypeLike) -> Array:
    """An array of these sizes that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), tuple(sizes))


def copied_array(data: Any, dtype: DTypeLike | None) -> Array:
    try:
        return np.array(data, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        help = "use a wider dtype" if isinstance(error, OverflowError) else None
        if "sequence" in str(error):
            help = "give numbers in rows of equal length; the parts of a nested tensor may differ"
        raise CallError(f"this data makes no tensor: {error}", help=help) from None
