"""Makes PyTorch raise or warn, and prints what it said as JSON. Runs in any PyTorch from 2.4 on."""

import inspect
import json
import sys
import traceback
import warnings
import zlib
from unittest import mock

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
def missing_on_a_new_backend():
    keys = C.DispatchKeySet(C.DispatchKey.PrivateUse1)
    C._dispatch_find_schema_or_throw("aten::relu", "").redispatch_boxed(keys, torch.ones(2))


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
def function_without_backward():
    class Forward(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)

    Forward.apply(torch.ones(2, requires_grad=True)).sum().backward()


@case
def missing_on_the_cpu():
    torch.ops.aten.cudnn_affine_grid_generator(torch.ones(1, 2, 3), 1, 1, 2, 2)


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


def compiled(function, *arguments, backend="aot_eager", fullgraph=True):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=fullgraph)(*arguments or [torch.ones(2)])


def with_fake(schema, fake, kernel=None):
    name = schema.partition("(")[0]
    op = operator(schema, *["CPU"] * (kernel is None))
    if kernel:
        library("acme").impl(name, kernel, "CPU")
    torch.library.register_fake(f"acme::{name}", fake)
    return op


def written_in_python(name, schema, kernel, key="CompositeImplicitAutograd"):
    op = operator(name + schema)
    library("acme").impl(name, kernel, key)
    return op


@case
def data_pointer():
    op = written_in_python("peek", "(Tensor x) -> Tensor", lambda x: x + x.data_ptr())
    compiled(lambda x: op(x))


@case
def data_pointer_in_fake_mode():
    with torch._subclasses.FakeTensorMode():
        torch.ones(2).data_ptr()


@case
def data_pointer_under_vmap():
    torch.vmap(lambda x: x + x.data_ptr())(torch.ones(2))


@case
def aliased_result():
    op = with_fake("bump(Tensor(a!) x) -> Tensor(a!)", lambda x: x)
    compiled(lambda x: op(x) + 1)


@case
def mutation_under_functionalize():
    op = operator("fill(Tensor(a!) x) -> ()", "CPU")
    torch.func.functionalize(lambda x: op(x))(torch.ones(2))


@case
def output_is_input():
    @torch.library.custom_op("acme::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x

    same(torch.ones(2))


def inferred(function):
    torch.library.custom_op(f"acme::{function.__name__}", function, mutates_args=())


@case
def unsupported_parameter():
    @inferred
    def table(x: torch.Tensor, options: dict) -> torch.Tensor: ...


@case
def unsupported_list():
    @inferred
    def words(x: torch.Tensor, names: list[str]) -> torch.Tensor: ...


@case
def unsupported_result():
    @inferred
    def text(x: torch.Tensor) -> str: ...


@case
def no_annotation():
    @inferred
    def bare(x: torch.Tensor, n) -> torch.Tensor: ...


@case
def unresolved_annotation():
    @inferred
    def late(x: "Missing") -> torch.Tensor: ...  # noqa: F821


@case
def unsupported_default():
    @inferred
    def padded(x: torch.Tensor, n: int = ()) -> torch.Tensor: ...


@case
def missing_argument():
    operator("axpy(Tensor x, float k) -> Tensor", "CPU")(torch.ones(2))


@case
def extra_argument():
    torch.ops.acme.axpy(torch.ones(2), 1.0, 2.0)


@case
def wrong_argument():
    torch.ops.acme.axpy(torch.ones(2), "two")


@case
def unknown_keyword():
    operator("lerp(Tensor x, *, float k=1, int n=2) -> Tensor", "CPU")(torch.ones(2), alpha=2)


@case
def keyword_by_position():
    torch.ops.acme.lerp(torch.ones(2), 1.0)


@case
def no_overload_fits():
    operator("axpy.out(Tensor x, float k, Tensor(a!) out) -> ()", "CPU")
    torch.ops.acme.axpy(torch.ones(2), "two")


@case
def wrong_argument_when_compiled():
    op = with_fake("shift(Tensor x, int n) -> Tensor", lambda x, n: torch.empty_like(x))
    compiled(lambda x: op(x))


@case
def kernel_takes_fewer():
    written_in_python("narrow", "(Tensor x, int n) -> Tensor", lambda x: x, "CPU")(torch.ones(2), 1)


@case
def fake_takes_fewer():
    op = with_fake("repeat(Tensor x, int times) -> Tensor", lambda x: torch.empty_like(x))
    compiled(lambda x: op(x, 3))


@case
def fake_raises():
    op = with_fake("picky(Tensor x) -> Tensor", lambda x: x.new_empty(x.shape[3]))
    compiled(lambda x: op(x))


@case
def fake_has_other_sizes():
    op = with_fake("shorter(Tensor x) -> Tensor", torch.empty_like, lambda x: x[:, :3].clone())
    compiled(lambda x: op(x), torch.ones(2, 4), backend="inductor")


@case
def fake_has_other_strides():
    op = with_fake("turned(Tensor x) -> Tensor", torch.empty_like, lambda x: x.t().contiguous().t())
    compiled(lambda x: op(x), torch.ones(2, 4), backend="inductor")


@case
def fake_has_other_rank():
    op = with_fake("flat(Tensor x) -> Tensor", torch.empty_like, lambda x: x.flatten().clone())
    compiled(lambda x: op(x), torch.ones(2, 4), backend="inductor")


@case
def fake_fails_opcheck():
    torch.library.opcheck(torch.ops.acme.shorter.default, (torch.ones(2, 4),), test_utils="test_faketensor")


@case
def mutation_fails_opcheck():
    op = written_in_python("sly", "(Tensor x) -> Tensor", lambda x: x.add_(1).clone(), "CPU")
    torch.library.opcheck(op.default, (torch.ones(2),), test_utils="test_schema")


@case
def too_few_gradients():
    op = operator("product(Tensor x, Tensor y, float k) -> Tensor", "CPU")
    torch.library.register_autograd("acme::product", lambda ctx, gradient: (gradient, gradient))
    op(*[torch.ones(2, requires_grad=True)] * 2, 2.0).sum().backward()


@case
def too_many_gradients():
    class Twice(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, gradient: (gradient, gradient))

    Twice.apply(torch.ones(2, requires_grad=True)).sum().backward()


@case
def backward_for_mutation():
    torch.library.register_autograd("acme::fill", print)


@case
def meta_on_composite():
    operator("made(Tensor x) -> Tensor", "CompositeImplicitAutograd", "Meta")


@case
def not_for_this_dtype():
    torch.ones(2, 2, dtype=torch.bool) @ torch.ones(2, 2, dtype=torch.bool)


@case
def only_overrideable():
    x = torch.ones(1, 1, 2, 2)
    torch.ops.aten.convolution_overrideable(x, x, None, [1], [0], [1], False, [0], 1)


@case
def untraceable_extension():
    compiled(lambda x: x + zlib.crc32(b"a"))


@case
def graph_break_at_extension():
    compiled(lambda x: x + zlib.adler32(b"a"), fullgraph=False)


@case
def auto_functionalized_left():
    from torch._inductor.pattern_matcher import PatternMatcherPass

    op = with_fake("store(Tensor(a!) x) -> ()", lambda x: None, lambda x: None)
    with mock.patch.object(PatternMatcherPass, "apply", return_value=0):
        compiled(lambda x: op(x), backend="inductor")


@case
def no_batching_rule():
    torch.vmap(lambda x: torch.ops.acme.fill(x))(torch.ones(2))


@case
def invalid_schema():
    operator("typo(Tensr x) -> Tensor")


@case
def misspelt_api():
    return torch.library.register_fakes


@case
def no_class():
    torch.classes.acme.Bag()


@case
def pytorchs_own_on_meta():
    torch.ones(2, device="meta").unique()


@case
def library_not_loaded():
    try:
        torch.ops.load_library("libabsent.so")
    except OSError:
        return torch.ops.absent.f


@case
def no_autocast_fallback():
    operator("idle() -> ()", "CPU")
    at_key("acme::idle", "AutocastPrivateUse1")


@case
def renamed_backend():
    torch.utils.rename_privateuse1_backend("npu")
    at_key("acme::idle", "PrivateUse1")


json.dump(said, sys.stdout)
