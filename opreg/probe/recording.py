"""Runs a script on the CPU, and counts the kernels that a new backend would be asked for.

The thread's include set sends each call through PrivateUse1's slots, so the dispatcher itself picks the
composites. A dispatch mode would not do: composites and derivatives take other branches under one.
"""

from __future__ import annotations

import os
import runpy
import sys
import threading
import traceback
import warnings
from collections import Counter
from functools import partial
from typing import Any

_BACKEND = "PrivateUse1"
_OTHER_LAYOUTS = ("Sparse", "SparseCsr", "Quantized", "NestedTensor")
# Above autograd and BackendSelect, where a call can be seen before its device is looked at.
_EARLY = "TESTING_ONLY_GenericMode"
# The tensors are still the CPU's, so these composites would not take their branch for other devices.
_CONVOLUTIONS = {
    "aten::_convolution": "aten::convolution_overrideable",
    "aten::convolution_backward": "aten::convolution_backward_overrideable",
}
_RECURRENT = {
    "aten::_thnn_fused_lstm_cell_backward_impl": ("lstm.input", "lstm.data", "lstm_cell"),
    "aten::_thnn_fused_gru_cell_backward": ("gru.input", "gru.data", "gru_cell"),
}
_COPY = "aten::_copy_from"
_DRAWN_BY = "_opreg_drawn_by"
_KEPT: list[CallRecorder] = []


class CallRecorder:
    def __init__(self, torch: Any) -> None:
        self.torch, self.core = torch, torch._C
        self.calls: Counter[str] = Counter()
        self._ordinary = self.core._dispatch_tls_local_include_set()
        self._implicit = self.core.DispatchKey.CompositeImplicitAutograd
        self._libraries: dict[str, Any] = {}

    def register(self) -> None:
        torch, core = self.torch, self.core
        # Only the CPU has these.
        torch.backends.mkldnn.enabled = False
        torch.backends.cuda.enable_flash_sdp(False)
        for key in (_EARLY, f"Autograd{_BACKEND}"):
            if not core._dispatch_has_backend_fallback(core._dispatch_key_parse(key)):
                self._libraries[key] = core._dispatch_library("IMPL", "_", key)
                self._libraries[key].fallback_fallthrough()
        lacking = [name for name in core._dispatch_get_all_op_names() if self._lacks(name, _BACKEND)]
        for name in lacking:
            if core._dispatch_has_kernel_for_dispatch_key(name, "BackendSelect"):
                self._impl(name, _EARLY, self._factory)
        for key, kernel in {
            _BACKEND: self._kernel,
            **{f"{each}{_BACKEND}": self._on_cpu for each in _OTHER_LAYOUTS},
        }.items():
            if hasattr(torch.library.Library, "fallback"):
                self._library("_").fallback(kernel, key)
            else:
                for name in filter(partial(self._lacks, key=key), lacking):
                    self._impl(name, key, kernel)
        for name in _CONVOLUTIONS:
            self._impl(name, _BACKEND, self._kernel)
        for backward, names in _RECURRENT.items():
            for name in names:
                self._impl(f"aten::{name}", _EARLY, partial(self._recurrent, backward))
        self._impl("aten::copy_", _EARLY, self._copy)
        for name in ("aten::to.device", "aten::to.dtype_layout"):
            self._impl(name, _EARLY, self._move)
        self._impl("aten::dropout", _EARLY, self._dropout)

    def enter_thread(self, *_: object) -> None:
        sys.setprofile(None)
        for key in (_BACKEND, _EARLY):
            self.core._dispatch_tls_set_dispatch_key_included(self.core._dispatch_key_parse(key), True)

    def _lacks(self, name: str, key: str) -> bool:
        return not self.core._dispatch_has_computed_kernel_for_dispatch_key(name, key)

    def _library(self, namespace: str) -> Any:
        if namespace not in self._libraries:
            self._libraries[namespace] = self.torch.library.Library(namespace, "IMPL")
        return self._libraries[namespace]

    def _impl(self, name: str, key: str, kernel: Any) -> None:
        namespace, _, local = name.partition("::")
        packet, _, overload = local.partition(".")
        operator = getattr(getattr(getattr(self.torch.ops, namespace), packet), overload or "default")
        self._library(namespace).impl(local, partial(kernel, operator), key)

    def _kernel(self, operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self.calls[_CONVOLUTIONS.get(operator.name(), operator.name())] += 1
        if operator._schema.name.endswith("_") and self.torch.Tag.nondeterministic_seeded in operator.tags:
            setattr(arguments[0], _DRAWN_BY, operator.name())
        return self._on_cpu(operator, *arguments, **keywords)

    def _move(self, operator: Any, tensor: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Random weights and data that the script moves to its device were drawn on the host."""
        if (arguments or keywords.get("device")) and _DRAWN_BY in vars(tensor):
            self.calls[vars(tensor).pop(_DRAWN_BY)] -= 1
        return operator._op_dk(self._implicit, tensor, *arguments, **keywords)

    def _on_cpu(self, operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
        core = self.core
        included = core._dispatch_tls_local_include_set() & self._ordinary
        with core._ForceDispatchKeyGuard(included, core._dispatch_tls_local_exclude_set()):
            return operator(*self._with_tensors(operator, arguments), **keywords)

    def _with_tensors(self, operator: Any, arguments: tuple[Any, ...]) -> list[Any]:
        """A number that PyTorch had wrapped in a tensor arrives unwrapped, and few operators take it so."""
        schema = operator._schema
        if self.core._should_allow_numbers_as_tensors(schema.name.partition("::")[2]):
            return list(arguments)
        return [
            self.torch.tensor(value, dtype=self.torch.float64 if isinstance(value, float) else None)
            if isinstance(value, (int, float, complex)) and str(parameter.type) == "Tensor"
            else value
            for parameter, value in zip(schema.arguments, arguments)  # noqa: B905
        ]

    def _factory(self, operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """BackendSelect goes by the device alone, past the thread's keys."""
        device, layout = keywords.get("device"), keywords.get("layout")
        is_ours = (device is None or device.type == "cpu") and layout in (None, self.torch.strided)
        return (self._kernel if is_ours else self._on_cpu)(operator, *arguments, **keywords)

    def _copy(self, operator: Any, /, *arguments: Any) -> Any:
        self.calls[_COPY] += 1
        return self._on_cpu(operator, *arguments)

    def _dropout(self, operator: Any, input: Any, probability: float, training: bool) -> Any:
        if training and 0 < probability < 1 and input.numel():
            return self.torch.native_dropout(input, probability, training)[0]
        return operator._op_dk(self._implicit, input, probability, training)

    def _recurrent(self, backward: str, operator: Any, /, *arguments: Any) -> Any:
        """The CPU lacks the fused cells, so the list names the composite, and `coverage` what that needs."""
        if self.torch.is_grad_enabled():
            self.calls[backward] += 1
        return self._kernel(operator, *arguments)


def record(torch: Any, command: list[str]) -> dict[str, Any]:
    recorder = CallRecorder(torch)
    # Its kernels must outlive the script's exit handlers.
    _KEPT.append(recorder)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        recorder.register()
    recorder.enter_thread()
    threading.setprofile(recorder.enter_thread)
    try:
        _run(command)
    except SystemExit as exit:
        if exit.code:
            return {"failure": f"ended with {'status ' if isinstance(exit.code, int) else ''}{exit.code!r}"}
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals["__name__"] in (__name__, "runpy"):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return {"failure": f"failed with {type(error).__name__}"}
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    if recorder.calls:
        # Even a script that copies nothing needs its data on the device.
        recorder.calls.setdefault(_COPY, 1)
    return {"calls": dict(+recorder.calls)}


def _run(command: list[str]) -> None:
    """As `python SCRIPT ARG...` or `python -m MODULE ARG...` would."""
    if command[0] == "-m":
        sys.argv = command[1:]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        sys.path[0] = os.path.dirname(os.path.realpath(command[0]))
        # Python makes `__file__` absolute, and scripts go to its folder.
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")
