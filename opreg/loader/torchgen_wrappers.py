"""The in-place and `out` kernels that torchgen writes around a backend's functional one."""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Kernel
from opreg.loader.planning import PlannedImpl
from opreg.readers.codegen.variants import grouped_with
from opreg.schema import OperatorName, Schema


def wrappers_around(
    functional: PlannedImpl, dispatcher: Dispatcher, ids: Iterator[int]
) -> Iterator[PlannedImpl]:
    """They depend on the base's operators, so the plan does not hold them."""

    def schemas(packet: str) -> list[Schema]:
        operators = map(dispatcher.find, dispatcher.base.overloads(packet))
        return [each.schema for each in operators if each and each.schema]

    own, declaration = dispatcher.find(str(functional.name)), functional.declaration
    if own is None or own.schema is None or own.schema.is_mutable:
        return
    for name in grouped_with(own.name, schemas)[1:]:
        if not dispatcher.operator(name).active_kernel(functional.key):
            variant = OperatorName.split(name)
            kernel = Kernel(name=f"wrapper of {declaration.kernel.name}")
            wrapper = replace(declaration, operator=variant.local, kernel=kernel, gets_wrappers=False)
            yield PlannedImpl(next(ids), wrapper, functional.file, variant, functional.key)
