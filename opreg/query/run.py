"""Runs one call whose arguments are given as text, and says what happened."""

import math
import re
import traceback
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np
from msgspec import Struct

from opreg.diagnostics import InputError, OpregError
from opreg.dispatcher import contexts
from opreg.dispatcher.operator import Operator
from opreg.query.call_arguments import read_arguments
from opreg.query.call_context import CallContext
from opreg.query.trace import Outcome
from opreg.runtime import errors
from opreg.runtime.backward import run_backward
from opreg.runtime.modes import FakeMode, FunctionalMode, LoggingMode, ProxyMode
from opreg.runtime.recording import Event
from opreg.runtime.runtime import Runtime
from opreg.runtime.tensor import Tensor, tensors_in


class Run(Struct):
    """What a call did."""

    operator: str
    events: list[Event] = []
    outcome: Outcome = "ok"
    result: Any = None
    written: dict[str, Any] = {}
    """The arguments that the schema says are changed in place, as the call left them."""
    gradients: dict[str, Any] = {}
    """By argument, after a backward pass."""
    message: str | None = None
    help: str | None = None
    warnings: list[str] = []


def run_call(
    runtime: Runtime,
    operator: Operator,
    texts: Sequence[str],
    call_context: CallContext,
    *,
    backward: bool = False,
    hooks: bool = False,
) -> Run:
    """A call that fails is an answer. Bad arguments, and a kernel that opreg cannot run, are raised."""
    op = runtime.op(operator.name)
    schema = operator.schema
    values = read_arguments(runtime, schema, texts, call_context, backward) if schema else ()
    run = Run(operator.name)
    with runtime.record() as run.events, warnings.catch_warnings(record=True) as caught, ExitStack() as stack:
        warnings.simplefilter("always")
        for guard in _guards(runtime, call_context, hooks):
            stack.enter_context(guard)
        try:
            run.result = op._call(values)
            run.written = op._signature.written(values)
            if backward:
                names = (each.name for each in op._signature.schema.arguments)
                run.gradients = _gradients(run.result, dict(zip(names, values, strict=False)))
        except errors.NotRunnableError:
            raise
        except (Exception, SystemExit) as error:
            _note_failure(run, error)
    run.warnings = list(dict.fromkeys(str(each.message) for each in caught))
    return run


def plain(value: Any) -> Any:
    """For JSON: a tensor as nested lists, or None if it has no data; what JSON has no number for, as text."""
    if isinstance(value, Tensor):
        return plain(value.tolist()) if value.has_data else None
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {str(name): plain(each) for name, each in value.items()}
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or value is None else str(value)


def _guards(runtime: Runtime, call_context: CallContext, hooks: bool) -> list[AbstractContextManager[Any]]:
    keys = runtime.dispatcher.keys
    device = max((kind.backend for kind in call_context.tensors), key=keys.data.backends.index)
    guards = [_guard(runtime, context, device) for context in call_context.contexts]
    requested = keys.bits_of(kind.backend_key for kind in call_context.tensors)
    guards.append(runtime._local.thread.setting(default_device=requested))
    if hooks:
        guards.append(runtime.saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor))
    return guards


def _guard(runtime: Runtime, context: str, device: str) -> AbstractContextManager[Any]:
    match context:
        case "inference":
            return runtime.inference_mode()
        case "no-grad":
            return runtime.no_grad()
        case "autocast":
            return runtime.autocast(device)
        case "fake":
            return runtime.under(FakeMode(allow_non_fake_inputs=True))
        case "proxy":
            return runtime.under(ProxyMode())
        case "functional":
            return runtime.under(FunctionalMode())
    if not context.startswith(contexts.MODE_PREFIX):
        help = f"`opreg dispatch OP --under {context}` shows what PyTorch would do"
        raise InputError(f"`call` cannot run a call under {context}", help=help)
    return runtime.under(LoggingMode(context.removeprefix(contexts.MODE_PREFIX)))


def _gradients(result: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The inputs' gradients of the sum of all results."""
    outputs = [tensor for tensor in tensors_in(result) if tensor.requires_grad]
    if not outputs:
        raise errors.CallError(
            "no result requires a gradient, so there is no backward pass to run.",
            help="autograd records nothing under no-grad or inference, or for integer results.",
        )
    run_backward([(output, np.ones_like(output._array)) for output in outputs], retain_graph=False)
    return {
        name: value.grad if isinstance(value, Tensor) else [each.grad for each in tensors_in(value)]
        for name, value in arguments.items()
        if any(tensor.requires_grad and not tensor._edge for tensor in tensors_in(value))
    }


def _note_failure(run: Run, error: BaseException) -> None:
    run.outcome = "error"
    if isinstance(error, errors.MissingKernelError | errors.AmbiguousKernelError):
        run.outcome = "missing-kernel" if isinstance(error, errors.MissingKernelError) else "ambiguous"
    if isinstance(error, OpregError):
        run.message, run.help = error.message, error.help
        return
    run.message = f"a kernel raised {type(error).__name__}: {error}"
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("opreg", "numpy")
    ]
    if places:
        run.help = f"see {places[-1]}"
    elif isinstance(error, TypeError) and re.search(r"\(\) (takes|missing|got) ", str(error)):
        run.help = (
            "an unboxed kernel takes the schema's arguments, a boxed one (op, keyset, stack), and a backward "
            "function ctx and a gradient for each return."
        )
