"""A dispatcher's runtime: its operators to call, its tensors, and each thread's guards, modes and hooks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from numpy.typing import DTypeLike

from opreg.dispatcher import contexts
from opreg.dispatcher.continuation import has_aliases
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.library import Library
from opreg.dispatcher.registrar import Registration
from opreg.dispatcher.tensor_kinds import tensor_kind
from opreg.keys import KeySet, names
from opreg.runtime.autograd import Formula
from opreg.runtime.dispatch_mode import DispatchMode
from opreg.runtime.errors import CallError
from opreg.runtime.hooks import Hook, HookStack
from opreg.runtime.kernels import prepare
from opreg.runtime.namespaces import Namespaces, OpTable
from opreg.runtime.operators import Op
from opreg.runtime.recording import Event, Recorder
from opreg.runtime.tensor import RuntimeState, Tensor, running
from opreg.runtime.tensor_classes import class_for
from opreg.runtime.thread import ModeStack


class Runtime:
    """Runs a dispatcher's operators: `Runtime(dispatcher).ops.acme.scale(x)`.

    A dispatcher has one runtime, however often it is asked for. Guards, modes and hooks belong to one thread.
    """

    def __new__(cls, dispatcher: Dispatcher) -> Self:
        runtime = super().__new__(cls)
        runtime._set_up(dispatcher)
        kept: Self = dispatcher._attached.setdefault(Runtime, runtime)
        return kept

    def _set_up(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self._state = RuntimeState(self, dispatcher, class_for)
        self._local = self._state.local
        self._ops = OpTable(self._state, prepare)
        self.ops = Namespaces(self._ops)
        """`ops.acme.scale(x)`, as with `torch.ops`."""

    def op(self, name: str) -> Op:
        """One overload, by any name that the command line accepts."""
        return self._ops.get(name)

    def tensor(
        self, data: Any, kind: str = "cpu", *, dtype: DTypeLike | None = None, requires_grad: bool = False
    ) -> Tensor:
        """A copy of the data as a tensor of a kind such as `cuda` or `meta`. For `nested`, give its parts."""
        return self._state.from_data(data, kind, dtype, requires_grad)

    def empty(self, sizes: Sequence[int], kind: str = "cpu", *, dtype: DTypeLike = float) -> Tensor:
        """A tensor of these sizes: of zeros, if its kind has data."""
        return self._state.empty(sizes, kind, dtype)

    def register_autograd(
        self, name: str | Op, backward: Callable[..., Any], *, setup_context: Callable[..., Any] | None = None
    ) -> Registration:
        """Gives an operator an Autograd kernel, as `torch.library.register_autograd` does."""
        op = name if isinstance(name, Op) else self.op(name)
        schema = op._signature.schema
        if has_aliases(op._entry.operator) or not schema.returns:
            raise CallError(f"{op.name} must return new values and change none to have a backward function")
        if any(each.keyword_only and each.type.mentions_tensor for each in schema.arguments):
            raise CallError(f"{op.name} cannot have a backward function, as it takes a keyword-only tensor")
        label = getattr(backward, "__name__", type(backward).__name__)
        kernel = Kernel(Formula(backward, setup_context), None, "boxed", then="redispatch", backward=label)
        return Library(self.dispatcher, schema.name.namespace or "", "IMPL").impl(
            op.name, kernel, names.AUTOGRAD
        )

    @property
    def modes(self) -> ModeStack:
        """This thread's dispatch modes."""
        return self._local.thread.modes

    @property
    def hooks(self) -> HookStack:
        """This thread's saved-tensor hooks."""
        return self._local.thread.hooks

    @property
    def included(self) -> KeySet:
        """The keys that this thread adds to every call."""
        return KeySet(self.dispatcher.keys, self._local.thread.included)

    @property
    def excluded(self) -> KeySet:
        return KeySet(self.dispatcher.keys, self._local.thread.excluded)

    @property
    def is_grad_enabled(self) -> bool:
        return self._local.thread.records_gradients

    @contextmanager
    def include(self, *keys: str) -> Iterator[None]:
        with self._local.thread.including(self.dispatcher.keys.bits_of_a_call(keys)):
            yield

    @contextmanager
    def exclude(self, *keys: str) -> Iterator[None]:
        """Keeps these keys' functionalities from fresh calls, on every backend. An alias is its members."""
        with self._local.thread.excluding(self.dispatcher.keys.bits_to_exclude(keys)):
            yield

    @contextmanager
    def no_grad(self) -> Iterator[None]:
        """Autograd kernels still run, and record nothing."""
        with self._local.thread.no_grad():
            yield

    @contextmanager
    def inference_mode(self, enabled: bool = True) -> Iterator[None]:
        """Skips the Autograd keys, and new tensors lack them. `enabled=False` undoes that for a while."""
        thread, model = self._local.thread, self.dispatcher.keys
        keys = contexts.in_inference_mode(contexts.ThreadKeys(thread.included, thread.excluded), model)
        included, excluded = keys.included, keys.excluded
        if not enabled:
            included |= model.bits[names.INPLACE_OR_VIEW]
            excluded &= ~contexts.autograd_bits(model)
        with thread.setting(
            included=included, excluded=excluded, is_inference=enabled, records_gradients=not enabled
        ):
            yield

    @contextmanager
    def autocast(self, device: str = "cpu", enabled: bool = True) -> Iterator[None]:
        """Lets calls reach the device's Autocast key."""
        thread, model = self._local.thread, self.dispatcher.keys
        backend = tensor_kind(device, self.dispatcher.base).backend
        bit = ~contexts.in_autocast(contexts.ThreadKeys(0, -1), backend, model).excluded
        with thread.admitting(bit) if enabled else thread.excluding(bit):
            yield

    @contextmanager
    def under(self, mode: DispatchMode) -> Iterator[DispatchMode]:
        """Holds a mode on the stack. One with a slot takes the place of the mode there, for the time."""
        with self._local.thread.under(mode):
            yield mode

    @contextmanager
    def saved_tensors_hooks(self, pack: Hook, unpack: Hook) -> Iterator[None]:
        """`pack` gets each tensor that autograd saves; `unpack` gets its result in the backward pass."""
        hooks = self.hooks
        hooks.push(pack, unpack)
        try:
            yield
        finally:
            hooks.pop()

    @contextmanager
    def disable_saved_tensors_hooks(self, message: str) -> Iterator[None]:
        """Installing hooks raises this message, and so does entering while there are any."""
        hooks = self.hooks
        before = hooks.disabled_message
        try:
            hooks.disable(message)
            yield
        finally:
            if before is None:
                hooks.enable()
            else:
                hooks.disable(before, fail_if_non_empty=False)

    @contextmanager
    def record(self) -> Iterator[list[Event]]:
        """A list that grows by each step, backward function and hook that this thread runs."""
        recorder = Recorder()
        with self._local.thread.setting(recorder=recorder):
            yield recorder.events


def current_runtime() -> Runtime:
    """In a kernel, a mode or a backward function: the runtime that called it. It has the `dispatcher`."""
    state = running.get(None)
    if state is None:
        raise CallError("no kernel is running in this thread", help="use `opreg.Runtime(dispatcher)`")
    runtime: Runtime = state.dispatcher._attached[Runtime]
    return runtime
