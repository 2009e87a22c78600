"""The places of PyTorch's own defs and kernels."""

from msgspec.structs import replace

from opreg.dispatcher.base import Base
from opreg.places.records import DefPlace, KernelPlace, OperatorPlaces


def with_builtins(own: OperatorPlaces, base: Base) -> OperatorPlaces:
    """The inputs' places, and then the base's."""
    if own.name not in base.contents.operators:
        return own
    state = base.contents.operator(own.name)
    defs = [
        DefPlace(d.origin.location, d.as_written, is_builtin=True) for d in filter(None, [state.definition])
    ]
    kernels = (
        KernelPlace(key, each.origin.location, each.kernel.name, is_fake=each.kernel.fake, is_builtin=True)
        for key in sorted(state.kernels, key=base.keys.enum_order.__getitem__)
        for each in state.kernels[key]
    )
    return replace(own, defs=(*own.defs, *defs), kernels=(*own.kernels, *kernels))
