"""What a release's headers and its stable ABI offer to a C++ extension. No compiler is needed."""

from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

from . import wheel
from .trying import NAMESPACE, succeeds

# For each name that only some releases have: a header, and what that holds if the release has it.
_NAMES = {
    "TORCH_BOX": ("torch/csrc/stable/library.h", "#define TORCH_BOX"),
    "c10::string_view": ("c10/util/string_view.h", "using string_view ="),
    "std::string_view": ("ATen/core/jit_type.h", "getTypePtr_<std::string_view>"),
    "at::Dimname": ("ATen/core/jit_type.h", "getTypePtr_<at::Dimname>"),
}
_BOXED_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint64)


def measure(torch: Any) -> dict[str, Any]:
    signatures = wheel.cpp_signatures(torch)
    names = {name: mark in wheel.header(torch, path) for name, (path, mark) in _NAMES.items()}
    # Without its headers, an installation would seem to lack every name.
    return {
        "signatures": signatures,
        "names": names if signatures else {},
        "stable_types": _stable_types(torch),
    }


def _stable_types(torch: Any) -> dict[str, bool]:
    """Registers a kernel that does nothing through the ABI's C functions, and calls it with each type."""
    path = next((Path(torch.__file__).parent / "lib").glob("libtorch_cpu.*"), None)
    abi = ctypes.CDLL(str(path)) if path else None
    if abi is None or not hasattr(abi, "aoti_torch_library_impl"):
        return {}
    namespace, library, kernel = f"{NAMESPACE}_stable", ctypes.c_void_p(), _BOXED_KERNEL(lambda *_: None)
    abi.aoti_torch_library_init_fragment(namespace.encode(), b"", 0, ctypes.byref(library))
    passes = {}
    for kind, (written, value) in _samples(torch).items():
        schema = f"takes_{kind}({written} x) -> ()"
        if succeeds(lambda: torch._C.parse_schema(schema)):  # noqa: B023
            abi.aoti_torch_library_def(library, schema.encode())
            abi.aoti_torch_library_impl(library, f"takes_{kind}".encode(), kernel)
            operator = getattr(getattr(torch.ops, namespace), f"takes_{kind}")
            passes[kind] = succeeds(lambda: operator(value))  # noqa: B023
    abi.aoti_torch_delete_library_object(library)
    return passes


def _samples(torch: Any) -> dict[str, tuple[str, Any]]:
    """By the kind of a schema type: a type of that kind, and a value for it."""
    plain = {
        "Any": 1,
        "Device": torch.device("cpu"),
        "Generator": torch.Generator(),
        "Layout": torch.strided,
        "MemoryFormat": torch.contiguous_format,
        "Scalar": 1.5,
        "ScalarType": torch.float32,
        "Storage": torch.ones(1).untyped_storage(),
        "Stream": torch.Stream(device="cpu"),
        "SymBool": True,
        "SymInt": 1,
        "Tensor": torch.ones(1),
        "bool": True,
        "complex": 1j,
        "float": 1.5,
        "int": 1,
        "str": "a",
    }
    containers = {
        "Dict": ("Dict(int, int)", {1: 1}),
        "List": ("int[]", [1]),
        "Optional": ("int?", 1),
        "Tuple": ("(int, int)", (1, 1)),
    }
    return {**{kind: (kind, value) for kind, value in plain.items()}, **containers}
