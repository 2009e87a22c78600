"""`dispatch` through delegates, functional forms, transforms and compilation, against PyTorch."""

import random
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import torch
import torchgen
from torch.utils._python_dispatch import TorchDispatchMode
from torchgen.gen import get_grouped_by_view_native_functions, get_grouped_native_functions, parse_native_yaml
from torchgen.model import NativeFunctionsGroup, NativeFunctionsViewGroup

import opreg
from tests.oracle.runtime_sides import both_sides

aten = torch.ops.aten


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if not op.name().startswith(("aten::empty", "aten::clone")) and not getattr(
            args[0], "is_meta", False
        ):
            self.names.append(op.name())
        return op(*args, **kwargs or {})


def overload(name):
    packet, _, rest = name.removeprefix("aten::").partition(".")
    return getattr(getattr(aten, packet), rest or "default")


def next_operator(dispatcher, name, **options):
    steps = opreg.dispatch(dispatcher, name, **options).steps
    return next((step.continues_in for step in steps if step.continues_in), None)


def test_a_structured_operator_goes_on_in_what_its_generated_kernel_calls(live_base):
    dispatcher, compared = opreg.Dispatcher(live_base), 0
    key = torch._C.DispatchKey.CompositeExplicitAutogradNonFunctional
    for name in dispatcher.operator_names():
        if not dispatcher.operator(name).active_kernel(key.name):
            continue
        trace = opreg.dispatch(dispatcher, name, tensors="npu")
        if delegate := next((step.continues_in for step in trace.steps if step.continues_in), None):
            is_served = torch._C._dispatch_has_computed_kernel_for_dispatch_key(delegate, "PrivateUse1")
            assert trace.outcome == ("ok" if is_served else "missing-kernel")
            required = [each for each in overload(name)._schema.arguments if not each.has_default_value()]
            arguments = [torch.eye(2) if str(each.type) == "Tensor" else 1 for each in required]
            with suppress(RuntimeError, IndexError, TypeError), Calls() as calls:
                overload(name)._op_dk(key, *arguments)
                assert calls.names[-1] == delegate
                compared += 1
    assert compared > 250


def test_functional_forms_are_those_of_torchgens_groups(live_base):
    folder = Path(torchgen.__file__).parent / "packaged/ATen/native"
    functions = parse_native_yaml(folder / "native_functions.yaml", folder / "tags.yaml").native_functions
    wanted = []
    for group in get_grouped_native_functions(functions):
        if isinstance(group, NativeFunctionsGroup):
            wanted += [(each, group.functional) for each in group.functions() if each is not group.functional]
    for group in get_grouped_by_view_native_functions(functions):
        if isinstance(group, NativeFunctionsViewGroup):
            wanted += [(each, group.view_copy) for each in (group.view, group.view_inplace) if each]
    dispatcher, ours, theirs = opreg.Dispatcher(live_base), {}, {}
    for function, form in wanted:
        name = f"aten::{function.func.name}"
        kernel = dispatcher.operator(name).active_kernel("Functionalize")
        if kernel and "RegisterFunctionalization" in kernel.origin.place:
            ours[name] = next_operator(dispatcher, name, keys="Functionalize,CPU")
            is_composite = function.has_composite_implicit_autograd_kernel
            theirs[name] = None if is_composite else f"aten::{form.func.name}"
    assert ours == theirs
    assert len(ours) > 1000


@pytest.mark.parametrize("way", ["tensor", "transform"])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("aten::add_.Tensor", lambda x: x.add_(x)),
        ("aten::sin.out", lambda x: torch.sin(x, out=x)),
        ("aten::t", lambda x: x.t()),
        ("aten::unsqueeze_", lambda x: x.clone().unsqueeze_(0)),
        ("aten::cos", lambda x: x.cos()),
    ],
)
def test_what_functionalization_really_calls(live_base, way, name, call):
    x = torch.eye(2)
    functional = torch._to_functional_tensor(x)
    with Calls() as calls:
        call(functional) if way == "tensor" else torch.func.functionalize(call)(x)
    options = {"tensors": "functional-cpu"} if way == "tensor" else {"under": "functionalize"}
    assert opreg.dispatch(opreg.Dispatcher(live_base), name, **options).steps[-1].operator == calls.names[0]


SCHEMAS = {
    "(Tensor x) -> Tensor": lambda x: x.clone(),
    "(Tensor x) -> (Tensor, Tensor)": lambda x: (x.clone(), x.clone()),
    "(Tensor x) -> Tensor[]": lambda x: [x.clone()],
    "(Tensor[] x) -> Tensor": lambda x: x[0].clone(),
    "(Tensor x) -> ()": lambda x: None,
    "(Tensor(a!) x) -> ()": lambda x: None,
    "(Tensor(a!) x) -> Tensor": lambda x: x.clone(),
    "(Tensor(a!) x) -> Tensor(a!)": lambda x: x,
    "(Tensor(a) x) -> Tensor(a)": lambda x: x.view(x.shape),
}
WRAPPERS = ("Autograd", "FuncTorchBatched", "ADInplaceOrView", "AutocastCPU")


def register(ours, real, schema, keys):
    """The real kernels log their key, and the wrappers among them pass the call on."""
    op, body = real.define(f"f{schema}"), SCHEMAS[schema]
    ours.library.define(f"f{schema}")

    def compute(key, x):
        real.note(key)
        return body(x)

    def wrap(key, keyset, x):
        real.note(key)
        if key in ("Autograd", "ADInplaceOrView"):
            return op.redispatch(real.after(keyset, key), x)
        with real.exclude(key):
            return op(x)

    def rule(info, dims, x):
        real.note("FuncTorchBatched")
        result = op(x)
        return result, torch.utils._pytree.tree_map(lambda each: None if each is None else 0, result)

    for key in keys:
        ours.library.impl("f", opreg.Kernel(print, fake=key == "Meta"), key)
        if key == "FuncTorchBatched":
            torch.library.register_vmap(op, rule, lib=real.library)
        elif key == "Meta":
            torch.library.register_fake(op, partial(compute, key), lib=real.library)
        else:
            real.impl("f", partial(wrap if key in WRAPPERS else compute, key), key, key in WRAPPERS)

    def call(x):
        return op([x] if "[] x" in schema else x), x + 1

    return lambda x: call(x)[1]


def succeeds(function, *arguments):
    with warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore")
        function(*arguments)
        return True
    return False


def test_transforms_reach_the_same_kernels_in_the_same_order(live_base):
    outcomes, differences = [], []
    for seed in range(400):
        rng = random.Random(seed)
        schema = rng.choice([*SCHEMAS, *["(Tensor x) -> Tensor"] * 4])
        keys = rng.sample(["CPU", "CPU", "CUDA", "CompositeExplicitAutograd", "CompositeImplicitAutograd"], 1)
        keys += rng.sample(WRAPPERS, rng.randint(0, 3))
        layers = rng.sample(["vmap", "vmap", "functionalize"], rng.randint(1, 2))
        outer = rng.sample(["autocast", "no-grad"], rng.randint(0, 1))
        with both_sides(live_base) as (ours, real):
            function = register(ours, real, schema, keys)
            for layer in reversed(layers):
                function = getattr(torch.func, layer)(function)
            with torch.autocast("cpu", enabled="autocast" in outer):
                works = succeeds(function, torch.ones(1, 1, 2))
            trace = opreg.dispatch(ours.dispatcher, f"{ours.namespace}::f", under=outer + layers)
        seen = [(step.registered_at,) for step in trace.steps if step.then and "fallback" not in step.label]
        if (trace.outcome == "ok", seen) != (works, real.log):
            differences.append(f"{schema} {keys} {outer + layers}: {works} {real.log}, not {seen}")
        outcomes.append(works)
    assert not differences, "\n".join(differences)
    assert 100 < sum(outcomes) < 300


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("sin", torch.sin),
        ("linear", lambda x: torch.nn.functional.linear(x, x)),
        ("randn_like", torch.randn_like),
        ("sin.out", lambda x: torch.sin(x, out=x)),
        ("equal", lambda x: x + torch.equal(x, x)),
    ],
)
def test_pytorchs_own_operators_under_vmap(live_base, name, call):
    trace = opreg.dispatch(opreg.Dispatcher(live_base), name, under="vmap")
    assert (trace.outcome == "ok") == succeeds(torch.vmap(call), torch.ones(2, 2, 2))


@pytest.mark.parametrize("schema", SCHEMAS)
def test_what_compiles(live_base, schema):
    for keys in (["CPU"], ["CPU", "Meta"], ["CUDA", "Meta"], ["CompositeImplicitAutograd"]):
        with both_sides(live_base) as (ours, real):
            register(ours, real, schema, keys)
            op, is_list = real.ops.f.default, "[] x" in schema
            torch.compiler.reset()
            compiled = torch.compile(lambda x, op=op: op(x), backend="aot_eager", fullgraph=True)
            works = succeeds(compiled, [torch.ones(2)] if is_list else torch.ones(2))
            trace = opreg.dispatch(ours.dispatcher, f"{ours.namespace}::f", under="compile")
        assert (trace.outcome == "ok") == works, (keys, trace.message)
