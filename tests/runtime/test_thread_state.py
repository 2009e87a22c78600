from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import opreg


class Proxy(opreg.DispatchMode):
    slot = "proxy"


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def state_of(runtime):
    stacks = runtime.modes.get_state(), runtime.hooks.get_state()
    return runtime.included, runtime.excluded, runtime.is_grad_enabled, stacks


def every_guard(runtime):
    return [
        runtime.include("Conjugate"),
        runtime.exclude("Autograd"),
        runtime.no_grad(),
        runtime.inference_mode(),
        runtime.autocast("cuda"),
        runtime.under(opreg.LoggingMode()),
        runtime.under(Proxy()),
        runtime.saved_tensors_hooks(id, id),
    ]


def test_each_guard_restores_the_state_when_a_kernel_raises(runtime, define):
    op, before = define("f(Tensor x) -> ()", CPU=lambda x: 1 / 0), state_of(runtime)
    for guard in [*every_guard(runtime), runtime.disable_saved_tensors_hooks("no")]:
        with pytest.raises(ZeroDivisionError), guard:
            assert state_of(runtime) != before
            op(runtime.tensor(1))
        assert state_of(runtime) == before


def test_threads_do_not_see_each_others_state(runtime):
    before = state_of(runtime)
    with ExitStack() as stack:
        for guard in every_guard(runtime):
            stack.enter_context(guard)
        assert in_new_thread(lambda: state_of(runtime)) == before
    in_new_thread(lambda: runtime.modes.push(Proxy()))
    assert state_of(runtime) == before


def test_modes_and_hooks_can_be_carried_to_another_thread(runtime, define):
    op, mode = define("f(Tensor x) -> ()", CPU=lambda x: None), opreg.LoggingMode()
    empty = runtime.modes.get_state()
    with runtime.under(mode), runtime.under(Proxy()), runtime.saved_tensors_hooks(id, repr):
        runtime.hooks.set_tracing(True)
        modes, hooks = runtime.modes.get_state(), runtime.hooks.get_state()

    def continue_there():
        runtime.modes.set_state(modes)
        runtime.hooks.set_state(hooks)
        op(runtime.tensor(1))
        seen = [each.name for each in runtime.modes], runtime.hooks.set_tracing(False), runtime.hooks.top()
        runtime.modes.set_state(empty)
        return seen, "Python" in runtime.included

    assert in_new_thread(continue_there) == ((["proxy", "logging"], True, (id, repr)), False)
    assert [name for name, _, _ in mode.calls] == ["t::f"]


def test_the_slots_lie_beneath_the_users_modes(runtime):
    modes, user, proxy, fake = runtime.modes, opreg.LoggingMode(), Proxy(), opreg.FakeMode()
    assert not modes.any_set()
    modes.push(proxy)
    assert (modes.any_set(), modes.any_set(skip_slots=True), modes.is_enabled()) == (True, False, True)
    modes.push(user)
    modes.push(fake)
    with runtime.exclude("Python"):
        assert not modes.is_enabled()
    assert list(modes) == [fake, proxy, user]
    assert [modes.pop_highest_slot(), modes.pop_highest_slot()] == [proxy, fake]
    with pytest.raises(opreg.CallError, match="no slot holds a mode"):
        modes.pop_highest_slot()
    assert "Python" in runtime.included
    assert modes.pop() is user
    assert "Python" not in runtime.included


def test_a_nested_fake_mode_takes_the_place_of_the_outer_one(runtime):
    with runtime.under(opreg.FakeMode()) as outer:
        with runtime.under(opreg.FakeMode()) as inner:
            assert list(runtime.modes) == [inner]
            assert runtime.tensor([1.0], "cuda").describe() == "fake-cuda float64[1]"
        assert list(runtime.modes) == [outer]


def test_a_mode_that_declines_leaves_the_call_to_the_most_derived_class(runtime, define):
    class Declining(opreg.DispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            return NotImplemented

    class Parent(opreg.Tensor):
        @classmethod
        def __torch_dispatch__(cls, op, types, args, kwargs):
            return f"{cls.__name__} with {len(runtime.modes)} mode"

    class Child(Parent):
        pass

    op, x = define("f(Tensor a, Tensor b) -> str"), runtime.tensor(1)
    with runtime.under(Declining()):
        assert op(x.as_subclass(Parent), x.as_subclass(Child)) == "Child with 1 mode"
        with pytest.raises(opreg.CallError, match="no mode or tensor subclass handles it"):
            op(x, x)


@pytest.mark.parametrize(("version", "packs"), [("2.4", 1), ("2.16", 0)])
def test_whether_disabled_hooks_run_follows_the_base(version, packs):
    runtime, packed = opreg.Runtime(opreg.load(torch=version)), []
    opreg.Library(runtime.dispatcher, "t", "DEF").define(
        "f(Tensor x) -> Tensor", kernel=abs, dispatch_key="CPU"
    )
    runtime.register_autograd(
        "t::f",
        lambda ctx, gradient: gradient,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    with runtime.saved_tensors_hooks(packed.append, packed.pop):
        runtime.hooks.disable("disabled", fail_if_non_empty=False)
        runtime.ops.t.f(runtime.tensor([1.0], requires_grad=True))
    assert len(packed) == packs
