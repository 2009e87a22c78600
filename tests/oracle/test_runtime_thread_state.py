"""Random operations on the mode stack and the saved-tensor hooks, against PyTorch's."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch

import opreg

C = torch._C
SLOTS = {name: getattr(C._TorchDispatchModeKey, name.upper()) for name in ("fake", "proxy", "functional")}


class Mode(opreg.DispatchMode):
    """Sits on either stack."""

    def __init__(self, slot):
        self.slot = slot
        if slot:
            self._mode_key = SLOTS[slot]


def outcome(action):
    try:
        return action()
    except RuntimeError:
        return "raises"


def in_new_thread(function):
    """PyTorch's state goes with the thread, whatever the sequence leaves behind."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


def mode_operation(rng, modes):
    slot, index = rng.choice(list(SLOTS)), rng.randrange(5)
    user, infra = Mode(None), Mode(slot)
    return rng.choice(
        [
            (partial(modes.push, user), partial(C._push_on_torch_dispatch_stack, user)),
            (partial(modes.push, infra), partial(C._push_on_torch_dispatch_stack, infra)),
            (partial(modes.push, infra), partial(C._set_dispatch_mode, infra)),
            (modes.pop, partial(C._pop_torch_dispatch_stack, None)),
            (modes.pop, partial(C._pop_torch_dispatch_stack, None)),
            (partial(modes.unset, slot), partial(C._unset_dispatch_mode, SLOTS[slot])),
            (partial(modes.get, slot), partial(C._get_dispatch_mode, SLOTS[slot])),
            (partial(modes.at, index), partial(C._get_dispatch_stack_at, index)),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_mode_stack(live_base, seed):
    def play():
        rng, runtime = random.Random(seed), opreg.Runtime(opreg.Dispatcher(live_base))
        for _ in range(150):
            ours, real = mode_operation(rng, runtime.modes)
            assert outcome(ours) == outcome(real)
            assert list(runtime.modes) == list(
                map(C._get_dispatch_stack_at, range(C._len_torch_dispatch_stack()))
            )
            assert str(runtime.included) == str(C._dispatch_tls_local_include_set())
        while C._len_torch_dispatch_stack():
            C._pop_torch_dispatch_stack(None)

    in_new_thread(play)


def hook_operation(rng, hooks, packed):
    real, name, flag = C._autograd, str(rng.random()), rng.random() < 0.4
    pair = (lambda tensor: packed.append(name), lambda _: None)
    return rng.choice(
        [
            (partial(hooks.push, *pair), partial(real._push_saved_tensors_default_hooks, *pair)),
            (lambda: hooks.pop() and None, real._pop_saved_tensors_default_hooks),
            (partial(hooks.disable, name, flag), partial(real._saved_tensors_hooks_disable, name, flag)),
            (hooks.enable, real._saved_tensors_hooks_enable),
            (hooks.enable, real._saved_tensors_hooks_enable),
            (partial(hooks.set_tracing, flag), partial(real._saved_tensors_hooks_set_tracing, flag)),
            (partial(hooks.top, flag), partial(real._top_saved_tensors_default_hooks, flag)),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_saved_tensor_hooks(live_base, seed):
    runtime = opreg.Runtime(opreg.Dispatcher(live_base))
    opreg.Library(runtime.dispatcher, "t", "DEF").define(
        "sin(Tensor x) -> Tensor", kernel=abs, dispatch_key="CPU"
    )
    runtime.register_autograd(
        "t::sin", abs, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
    )

    def play():
        rng, packed = random.Random(seed), []
        x, real_x = runtime.tensor([1.0], requires_grad=True), torch.ones(1, requires_grad=True)
        for _ in range(150):
            ours, real = hook_operation(rng, runtime.hooks, packed)
            assert outcome(ours) == outcome(real)
            assert runtime.hooks.is_enabled() == C._autograd._saved_tensors_hooks_is_enabled()
            message = C._autograd._saved_tensors_hooks_get_disabled_error_message()
            assert runtime.hooks.disabled_message == message
            runtime.ops.t.sin(x)
            by_us = packed[:]
            real_x.sin()
            assert packed == by_us * 2
            packed.clear()
        while C._autograd._top_saved_tensors_default_hooks(True):
            C._autograd._pop_saved_tensors_default_hooks()

    in_new_thread(play)
