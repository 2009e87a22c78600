"""The names under which PyTorch offers registration."""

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
    "register_vmap",
    "triton_op",
)
API = {f"torch.library.{name}": name for name in _FUNCTIONS} | {
    "torch.library.impl_abstract": "register_fake",
    "torch.library._impl": "impl",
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
    "torch.library._scoped_library",
    *(f"torch._custom_ops.{name}" for name in ("custom_op", "impl", "impl_abstract", "impl_backward")),
}
"""Private ways to register, which are reported as not read."""

LIBRARY_METHODS = ("define", "impl", "fallback", "_register_fake")
OPERATOR_METHODS = (
    "register_fake",
    "register_kernel",
    "register_autograd",
    "register_autocast",
    "register_vmap",
)
METHODS = frozenset(LIBRARY_METHODS + OPERATOR_METHODS)

LIBRARY_LEADS = (".impl(", ".define(")
"""What a file without a seed must hold to use another file's library, whatever it calls it."""
