"""The fallback at the Python key: it hands the call to the top mode, else to a tensor's class."""

from typing import Any

from opreg.dispatcher.continuation import above_python
from opreg.runtime.errors import CallError
from opreg.runtime.operators import Route
from opreg.runtime.signature import Values
from opreg.runtime.tensor import tensors_in


def run_handlers(route: Route, values: Values) -> Any:
    """A handler that returns `NotImplemented` leaves the call to the next."""
    op = route.op
    thread = op._local.thread
    types = _handling_classes(values)
    args, kwargs = route.signature.abridged(values)
    with thread.excluding(above_python(thread.keys)):
        if thread.modes:
            mode = thread.modes.pop()
            try:
                if thread.recorder:
                    thread.recorder.name_handler(mode.name, None)
                returned = mode.__torch_dispatch__(op, types, args, kwargs)
            finally:
                thread.modes.push(mode)
            if returned is not NotImplemented:
                return route.result(returned, f"the mode {mode.name}, for {op.name},")
        for cls in types:
            if thread.recorder:
                thread.recorder.name_handler(None, cls.__name__)
            returned = cls.__torch_dispatch__(op, types, args, kwargs)
            if returned is not NotImplemented:
                return route.result(returned, f"the handler of {cls.__name__}, for {op.name},")
    raise CallError(f"the call of {op.name} has the Python key, and no mode or tensor subclass handles it")


def _handling_classes(values: Values) -> tuple[Any, ...]:
    """In the order of the arguments, but each before the classes that it derives from."""
    classes: list[type] = []
    for cls in map(type, tensors_in(values)):
        if hasattr(cls, "__torch_dispatch__") and cls not in classes:
            bases = (index for index, other in enumerate(classes) if issubclass(cls, other))
            classes.insert(next(bases, len(classes)), cls)
    return tuple(classes)
