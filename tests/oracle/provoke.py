"""Makes PyTorch raise or warn, and prints what it said as JSON. Runs in any PyTorch from 2.4 on."""

import inspect
import json
import sys
import traceback
import warnings

import torch
from torch.library import Library

C = torch._C
said = {}
alive = []


def library(namespace, kind="FRAGMENT", key=""):
    alive.append(Library(namespace, kind, key))
    return alive[-1]


def at_key(name, key):
    C._dispatch_find_schema_or_throw(name, "").redispatch_boxed(C.DispatchKeySet(C._dispatch_key_parse(key)))


def operator(schema, *keys):
    acme, name = library("acme"), schema.partition("(")[0]
    acme.define(schema)
    for key in keys:
        acme.impl(name, lambda *arguments: torch.ones(2), key)
    return getattr(torch.ops.acme, name.partition(".")[0])


def refuse_fake(name):
    can_override = "allow_override" in inspect.signature(torch.library.register_fake).parameters
    torch.library.register_fake(name, lambda x: x, **({"allow_override": False} if can_override else {}))


def case(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            action()
        except Exception:
            said[action.__name__] = traceback.format_exc()
            return
    texts = [warnings.formatwarning(w.message, w.category, w.filename, w.lineno) for w in caught]
    said[action.__name__] = "".join(texts)


@case
def missing_kernel():
    operator("scale(Tensor x) -> Tensor", "CUDA", "Meta")(torch.ones(2))


@case
def missing_sparse_kernel():
    operator("dense_only(Tensor x) -> Tensor", "CPU")(torch.ones(2).to_sparse())


@case
def missing_builtin_kernel():
    torch.ones(2).to_sparse().cumsum(0)


@case
def no_tensor_arguments():
    operator("make(int n) -> Tensor", "CPU")(2)


@case
def ambiguous():
    operator("either(Tensor x) -> Tensor", "SparseCPU", "CompositeImplicitAutograd")(
        torch.ones(2).to_mkldnn()
    )


@case
def no_attribute():
    return torch.ops.acme.scael


@case
def no_overload():
    return torch.ops.acme.scale.out


@case
def no_schema():
    C._dispatch_find_schema_or_throw("acme::absent", "out")


@case
def no_def():
    library("acme").impl("orphan", lambda x: x, "CPU")
    C._dispatch_find_schema_or_throw("acme::orphan", "")


@case
def fake_of_nothing():
    torch.library.register_fake("acme::nothing", lambda x: x)


@case
def second_library():
    library("twice", "DEF")
    library("twice", "DEF")


@case
def second_def():
    operator("again(Tensor x) -> Tensor")
    operator("again(Tensor x, int n) -> Tensor")


@case
def second_fallback():
    C._dispatch_library("IMPL", "_", "AutocastCPU", "mine.cpp", 7).fallback_fallthrough()


@case
def schema_mismatch():
    operator("typed(Tensor x, int n) -> Tensor")
    C._dispatch_library("IMPL", "acme", "CPU", "kernels.cpp", 9).impl_t_t("typed", "", "")


@case
def signature_mismatch():
    C._dispatch_library("IMPL", "aten", "XLA", "kernels.cpp", 5).impl_t_t("abs_", "", "")


@case
def overridden_kernel():
    torch.set_warn_always(True)
    operator("hidden(Tensor x) -> Tensor")
    for line in (3, 4):
        alive.append(C._dispatch_library("IMPL", "acme", "", "kernels.cpp", line))
        alive[-1].impl("hidden", C.DispatchKey.CPU, lambda x: x)


@case
def refused_override():
    operator("taken(Tensor x) -> Tensor", "CPU")
    options = {"allow_override": False} if "allow_override" in Library.impl.__code__.co_varnames else {}
    library("acme").impl("taken", lambda x: x, "CPU", **options)


@case
def no_meta():
    operator("real_only(Tensor x) -> Tensor", "CPU")(torch.ones(2, device="meta"))


@case
def no_fake():
    with torch._subclasses.FakeTensorMode():
        torch.ops.acme.real_only(torch.ones(2))


@torch.library.custom_op("acme::custom", mutates_args=())
def custom(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


@case
def custom_op_without_fake():
    with torch._subclasses.FakeTensorMode():
        custom(torch.ones(2))


@case
def compiled_without_fake():
    torch.compile(lambda x: torch.ops.acme.real_only(x), fullgraph=True, backend="eager")(torch.ones(2))


@case
def fake_not_imported():
    torch.ops.quantized.add(*[torch.ones(2, device="meta")] * 2, 1.0, 0)


@case
def custom_op_without_autograd():
    custom(torch.ones(2, requires_grad=True)).sum().backward()


@case
def no_autograd_kernel():
    torch.ops.acme.real_only(torch.ones(2, requires_grad=True)).sum().backward()


@case
def no_derivative():
    torch.special.zeta(torch.ones(2, requires_grad=True), torch.ones(2)).sum().backward()


@case
def not_differentiable():
    (torch.ones(2, requires_grad=True) // torch.ones(2)).sum().backward()


@case
def plain_tensor_for_quantized():
    torch.ops.quantized.relu6(torch.ones(2))


@case
def script_without_operator():
    """A saved model, loaded without its extension."""
    passing = Library("passing", "DEF")
    passing.define("f(Tensor x) -> Tensor")
    saved = torch._C.CompilationUnit("def g(x):\n  return torch.ops.passing.f(x)\n").g.save_to_buffer()
    passing._destroy()
    torch._C.import_ir_module_from_buffer(torch._C.CompilationUnit(), saved, None, {}, False)


@case
def second_fake():
    operator("shaped(Tensor x) -> Tensor", "Meta")
    refuse_fake("acme::shaped")


@case
def fake_of_composite():
    operator("built(Tensor x) -> Tensor", "CompositeImplicitAutograd")
    refuse_fake("acme::built")


@case
def no_autocast_fallback():
    operator("idle() -> ()", "CPU")
    at_key("acme::idle", "AutocastPrivateUse1")


@case
def renamed_backend():
    torch.utils.rename_privateuse1_backend("npu")
    at_key("acme::idle", "PrivateUse1")


json.dump(said, sys.stdout)
