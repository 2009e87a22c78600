"""What Triton's built-in functions do with a pointer into an argument."""

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.readers.python.bodies.effects import Effects
from opreg.readers.python.bodies.paths import either_way, mapped, one_of
from opreg.readers.python.bodies.values import Arguments, Items, Memory, Unknown, Value, holds_memory

_STORES = {"store", "buffer_store", "scatter", "store_tensor_descriptor", "_experimental_descriptor_store"}
_LOADS = {"load", "buffer_load", "gather", "load_tensor_descriptor", "_experimental_descriptor_load"}
_LOADS |= {"static_assert", "static_print", "device_assert", "device_print", "assume", "prefetch"}
_SAME_POINTER = {
    *("advance", "broadcast_to", "cast", "constexpr", "expand_dims", "max_constancy", "max_contiguous"),
    *("multiple_of", "permute", "ravel", "reshape", "to", "trans", "view"),
    *("make_block_ptr", "make_tensor_descriptor", "_experimental_make_tensor_descriptor"),
}
_POINTER_KEYWORDS = ("pointer", "base", "ptr", "input")
DESCRIPTORS = ("TensorDescriptor", "TensorDescriptor.from_tensor", "triton.reinterpret")
"""The ends of the names of the host's functions that wrap a tensor for a launch."""


def as_pointer(value: Value) -> Value:
    """What a kernel receives for a value at its launch."""
    if isinstance(value, Items):
        return replace(value, values=tuple(map(as_pointer, value.values)))
    return mapped(value, lambda each: replace(each, kind="pointer") if isinstance(each, Memory) else each)


def as_tensor(value: Value) -> Value:
    return replace(value, kind="tensor") if isinstance(value, Memory) else value


def builtin(name: str, arguments: Arguments, where: Location, effects: Effects) -> Value:
    """A function of `triton.language`, or a method, whose receiver is the first argument."""
    pointer = arguments.get(0) or next(filter(None, map(arguments.get, _POINTER_KEYWORDS)), None)
    if name in _STORES or name.startswith(("atomic_", "buffer_atomic_")):
        effects.write(pointer, where, "stored to here")
    elif name in _SAME_POINTER and pointer:
        return pointer
    elif name == "where" and holds_memory(arguments.all):
        return one_of(list(zip(either_way("data"), arguments.positional[1:], strict=False)))
    elif name in ("data_ptr", "nbytes", "size") and pointer:
        return pointer if name == "data_ptr" else Unknown("data", "int")
    elif name not in _LOADS:
        effects.escape(arguments.all, where, f"passed to `{name}`")
    return Unknown("data")
