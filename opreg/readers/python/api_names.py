"""The names under which PyTorch offers registration, and the words that make a file worth parsing."""

import re
from collections.abc import Mapping

from opreg.index.python.imports import ImportedName
from opreg.model.declarations import COMMENT_MARK

_FUNCTIONS = (
    "Library",
    "custom_op",
    "define",
    "impl",
    "infer_schema",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
    "register_torch_dispatch",
    "register_vmap",
    "triton_op",
)
API = {f"torch.library.{name}": name for name in _FUNCTIONS} | {
    "torch.library.impl_abstract": "register_fake",
    "torch.library._impl": "impl",
    "torch.library._scoped_library": "_scoped_library",
    "torch._library.custom_op": "custom_op",
    "torch._library.custom_ops.custom_op": "custom_op",
    "torch._library.triton_op": "triton_op",
    "torch._library.triton.triton_op": "triton_op",
    "torch._library.infer_schema.infer_schema": "infer_schema",
    "torch._custom_op.impl.infer_schema": "infer_schema",
}
"""Each qualified name, with the function that it stands for."""

UNMODELLED = {
    "torch._C._dispatch_library",
    "torch._custom_op.impl.custom_op",
    "torch._library.custom_ops.CustomOpDef",
    *(f"torch._custom_ops.{name}" for name in ("custom_op", "impl", "impl_abstract", "impl_backward")),
}
"""Private ways to register, which are reported as not read."""

PYTORCH_LIBRARIES = {"torch.ao.quantization.fx._decomposed.quantized_decomposed_lib": "quantized_decomposed"}
"""PyTorch's own `Library` objects that projects add to, each with its namespace."""

LIBRARY_METHODS = ("define", "impl", "fallback", "_register_fake")
OPERATOR_METHODS = (
    "register_fake",
    "register_kernel",
    "register_autograd",
    "register_autocast",
    "register_torch_dispatch",
    "register_vmap",
)
METHODS = frozenset(LIBRARY_METHODS + OPERATOR_METHODS)
CHECKED_METHODS = ("register_effect", "register_symm_mem_args", "set_kernel_enabled")
"""These give the dispatcher nothing, and only some releases have them."""


def is_only_checked(name: ImportedName) -> bool:
    """A function of `torch.library` that gives the dispatcher nothing, or that no release has."""
    module, _, last = name.dotted.rpartition(".")
    is_candidate = last.startswith(("register_", "impl_")) or last == "get_kernel"
    return module == "torch.library" and is_candidate and name.dotted not in API


_OWN_OPERATOR = re.compile(r"(?!(?:aten|prims?|quantized|onnx)::)\w+::\w")
_REGISTERING_ENDINGS = ("_op", "_operator", "define", "register")
QUOTING_CALLS = (
    *(f"{name}({quote}" for name in _REGISTERING_ENDINGS for quote in "'\""),
    '.op("',
    "_op(\n",
    "_op(name=",
)
WRAPPER_ENDINGS = ("custom_op", "triton_op", "register_fake")


def is_named_as_a_wrapper(name: ImportedName) -> bool:
    """Another package's function of such a name is listed as not read, whatever it is given."""
    return not name.dotted.startswith("torch.") and name.last.endswith(WRAPPER_ENDINGS)


def is_named_and_called_as_a_wrapper(name: ImportedName, first: object) -> bool:
    """As in `register_op("acme::scale")`. PyTorch's operators do not count: exporters name them so too."""
    is_own = isinstance(first, str) and _OWN_OPERATOR.match(first)
    is_named_so = name.last.endswith(_REGISTERING_ENDINGS) or name.last == "op"
    return bool(is_own) and is_named_so and not name.dotted.startswith(("torch.", "onnx"))


TriggerWords = Mapping[str, tuple[str, ...]]
"""Text to search all files for. If it has longer forms, a file must hold one of those too."""

API_WORDS: TriggerWords = {
    "library": (".library", "._library", "_dispatch_library"),
    "from torch import": tuple(
        form.format(name) for name in ("library", "_library") for form in ("import {}", ", {}", "({}", " {},")
    ),
}
"""A file that names `torch.library` may define a wrapper."""
CALLER_WORDS: TriggerWords = {
    "mutates_args": (),
    "custom_op": ("custom_op(", "custom_op\ndef", "custom_op as ", "torch._custom_op"),
    "register_": tuple(f"{name}{end}" for name in OPERATOR_METHODS for end in ("(", "\n", "\r")),
    "::": QUOTING_CALLS,
    "TORCH_LIBRARY": (),
    ".define(": (),
    ".impl(": (),
    ".fallback(": (),
    "DispatchKey.Meta": (),
    COMMENT_MARK: (),
}
"""These find the users of other files' libraries and operators, and of other packages' wrappers."""
USE_WORDS: TriggerWords = {
    "torch.ops": (),
    "import torch as": (),
    "from torch import": ("import ops", ", ops", " ops,"),
}
