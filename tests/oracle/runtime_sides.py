"""opreg and real PyTorch behind one interface, so that a scenario is written once."""

import itertools
import warnings
from contextlib import contextmanager

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import opreg

C = torch._C
_namespaces = (f"opreg_runtime_{number}" for number in itertools.count())


def fresh_namespace():
    return next(_namespaces)


class Side:
    def __init__(self, namespace):
        self.namespace = namespace
        self.log = []

    def define(self, schema, **kernels):
        """Each keyword is a dispatch key."""
        self.library.define(schema)
        name = schema.partition("(")[0]
        for key, kernel in kernels.items():
            self.impl(name, kernel, key)
        base, _, overload = name.partition(".")
        return getattr(getattr(self.ops, base), overload or "default")

    def impl(self, name, kernel, key, with_keyset=False):
        self.library.impl(name, self.fallthrough if kernel is None else kernel, key, with_keyset=with_keyset)

    def note(self, *what):
        self.log.append(what)

    def attempt(self, action):
        """Logs the result, or that it raised, and the number of warnings."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                self.note("gives", self.plain(action()))
            except (RuntimeError, AssertionError, OverflowError, TypeError) as error:
                self.note("raises", isinstance(error, NotImplementedError))
        if caught:
            self.note("warnings", len(caught))

    def plain(self, value):
        if isinstance(value, self.Tensor):
            return (str(value.dtype).removeprefix("torch."), value.tolist(), value.requires_grad)
        if isinstance(value, list | tuple):
            return [self.plain(each) for each in value]
        if isinstance(value, dict):
            return {name: self.plain(each) for name, each in value.items()}
        return type(value).__name__, value

    def logging_mode(self, name, declines=False):
        side = self

        class Logging(self.Mode):
            def __torch_dispatch__(self, op, types, args=(), kwargs=None):
                if side.namespace not in str(op):
                    return op(*args, **kwargs or {})
                side.note("mode", name, len(types), len(args), sorted(kwargs or {}), side.mode_count())
                return NotImplemented if declines else op(*args, **kwargs or {})

        return Logging()


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner, side):
        wrapper = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        wrapper.inner, wrapper.side = inner, side
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        side = next(each.side for each in args if isinstance(each, cls))
        if side.namespace in str(op):
            side.note("subclass")
        return op(*tree_map_only(cls, lambda each: each.inner, args), **kwargs or {})


class Real(Side):
    Tensor = torch.Tensor
    Mode = TorchDispatchMode
    fallthrough = staticmethod(torch.library.fallthrough_kernel)
    float16, float64 = torch.float16, torch.float64
    no_grad, inference_mode, autocast = torch.no_grad, torch.inference_mode, torch.autocast
    saved_tensors_hooks = torch.autograd.graph.saved_tensors_hooks
    disable_saved_tensors_hooks = staticmethod(torch.autograd.graph.disable_saved_tensors_hooks)
    mode_count = staticmethod(C._len_torch_dispatch_stack)

    def __init__(self, namespace):
        super().__init__(namespace)
        self.library = torch.library.Library(namespace, "DEF")
        self.ops = getattr(torch.ops, namespace)

    def close(self):
        self.library._destroy()

    def tensor(self, data, kind="cpu", requires_grad=False):
        if kind == "inference-cpu":
            with torch.inference_mode():
                return self.tensor(data)
        dense = torch.tensor(np.array(data), requires_grad=requires_grad)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {
                "cpu": lambda: dense,
                "meta": lambda: dense.to("meta"),
                "sparse-cpu": dense.to_sparse,
                "mkldnn-cpu": lambda: dense.float().to_mkldnn(),
                "nested-cpu": lambda: torch.nested.nested_tensor(list(dense)),
                "conj-cpu": lambda: dense.cfloat().conj(),
                "neg-cpu": lambda: torch._neg_view(dense),
                "functional-cpu": lambda: torch._to_functional_tensor(dense),
                "subclass-cpu": lambda: Wrapper(dense, self),
            }[kind]()

    def register_autograd(self, name, backward, setup_context=None):
        name = f"{self.namespace}::{name}"
        torch.library.register_autograd(name, backward, setup_context=setup_context, lib=self.library)

    def after(self, keys, key):
        lowest = "AutogradOther" if key.startswith("Autograd") else key
        return keys & C._dispatch_keyset_full_after(C._dispatch_key_parse(lowest))

    def include(self, key):
        return C._IncludeDispatchKeyGuard(C._dispatch_key_parse(key))

    def exclude(self, key):
        return C._ExcludeDispatchKeyGuard(C.DispatchKeySet(C._dispatch_key_parse(key)))

    def thread_keys(self):
        return str(C._dispatch_tls_local_include_set()), str(C._dispatch_tls_local_exclude_set())

    def under(self, mode):
        return mode

    def fake_mode(self):
        return FakeTensorMode()

    def is_fake(self, tensor):
        return isinstance(tensor, FakeTensor)


class Ours(Side):
    Tensor = opreg.Tensor
    Mode = opreg.DispatchMode
    fallthrough = opreg.FALLTHROUGH
    float16, float64 = np.float16, np.float64

    def __init__(self, namespace, base):
        super().__init__(namespace)
        self.runtime = opreg.Runtime(opreg.Dispatcher(base))
        self.library = opreg.Library(self.runtime.dispatcher, namespace, "DEF")
        self.ops = getattr(self.runtime.ops, namespace)

    def __getattr__(self, name):
        return getattr(self.runtime, name)

    def tensor(self, data, kind="cpu", requires_grad=False):
        if kind != "subclass-cpu":
            return self.runtime.tensor(data, kind, requires_grad=requires_grad)
        side = self

        class Logged(opreg.Tensor):
            @classmethod
            def __torch_dispatch__(cls, op, types, args, kwargs):
                side.note("subclass")
                return op(*(x.as_subclass(opreg.Tensor) if isinstance(x, cls) else x for x in args), **kwargs)

        return self.runtime.tensor(data).as_subclass(Logged)

    def register_autograd(self, name, backward, setup_context=None):
        self.runtime.register_autograd(f"{self.namespace}::{name}", backward, setup_context=setup_context)

    def after(self, keys, key):
        return keys.after("Autograd" if key.startswith("Autograd") else key)

    def thread_keys(self):
        return str(self.runtime.included), str(self.runtime.excluded)

    def mode_count(self):
        return len(self.runtime.modes)

    def fake_mode(self):
        return opreg.FakeMode()

    def is_fake(self, tensor):
        return not tensor.has_data and "Python" in tensor.keys


@contextmanager
def both_sides(base):
    namespace = fresh_namespace()
    real = Real(namespace)
    try:
        yield Ours(namespace, base), real
    finally:
        real.close()
