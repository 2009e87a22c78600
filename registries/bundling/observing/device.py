"""Builds and loads `backend.cpp`, and gives the CPU the kernels that only devices are asked for."""

import ctypes
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

torch: Any = import_module("torch")

DEVICE = "outside"


def build(folder: Path) -> Path:
    home, library = Path(torch.__file__).parent, folder / "backend.so"
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
    options = ["-std=c++20", "-DNDEBUG", "-w", "-shared", "-fPIC", abi, f"-I{home}/include", f"-L{home}/lib"]
    source = Path(__file__).with_name("backend.cpp")
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, *options, source, "-lc10", "-ltorch_cpu", "-o", library], check=True)
    return library


class Backend:
    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self._library.take_events.restype = ctypes.c_char_p
        torch.utils.rename_privateuse1_backend(DEVICE)
        module = sys.modules[f"torch.{DEVICE}"] = ModuleType(DEVICE)
        vars(module).update(is_available=lambda: True, device_count=lambda: 1, current_device=lambda: 0)
        torch._register_device_module(DEVICE, module)
        # The log is one sequence, and a process with threads cannot fork.
        torch.autograd.set_multithreading_enabled(False)
        torch.set_num_threads(1)
        self._on_cpu = torch.library.Library("aten", "IMPL", "CPU")
        for kernel in _HOST_KERNELS:
            self._on_cpu.impl(kernel.__name__, kernel)

    def take_over(self, operator: str) -> None:
        self._library.take_over(operator.encode())

    def log_calls(self) -> None:
        """Without this the log has only the kernels."""
        self._library.log_calls()

    def take_events(self) -> list[list[str]]:
        return [line.split() for line in self._library.take_events().decode().splitlines()]


def _copy_from(source: Any, target: Any, non_blocking: bool = False) -> Any:
    return target.copy_(source)


def convolution_overrideable(*arguments: Any) -> Any:
    return torch.convolution(*arguments)


def convolution_backward_overrideable(gradient: Any, input: Any, weight: Any, *rest: Any) -> Any:
    return torch.ops.aten.convolution_backward(gradient, input, weight, [gradient.shape[1]], *rest)


# The cells' values decide no later call, so these four give only the right sizes.
def _thnn_fused_lstm_cell(gates: Any, hidden_gates: Any, state: Any, *biases: Any) -> Any:
    return state.clone(), state.clone(), gates.clone()


def _thnn_fused_lstm_cell_backward_impl(
    _: Any, __: Any, state: Any, ___: Any, gates: Any, biased: bool
) -> Any:
    return gates.clone(), state.clone(), gates.sum(0) if biased else None


def _thnn_fused_gru_cell(gates: Any, hidden_gates: Any, state: Any, *biases: Any) -> Any:
    return state.clone(), state.repeat(1, 5)


def _thnn_fused_gru_cell_backward(gradient: Any, workspace: Any, biased: bool) -> Any:
    gates = gradient.repeat(1, 3)
    return gates, gates.clone(), gradient.clone(), *(gates.sum(0) if biased else None for _ in range(2))


_HOST_KERNELS = (
    _copy_from,
    convolution_overrideable,
    convolution_backward_overrideable,
    _thnn_fused_lstm_cell,
    _thnn_fused_lstm_cell_backward_impl,
    _thnn_fused_gru_cell,
    _thnn_fused_gru_cell_backward,
)
