"""Small uses of `torch.library` that a release may refuse. Each runs after the prelude."""

PRELUDE = """
import enum, torch
from collections import abc
from typing import Any, List, Optional, Sequence, Tuple, Union
from torch import Generator, Size, Stream, SymBool, SymFloat, SymInt, Tag, Tensor
from torch import _C as C, device, dtype, layout, library, memory_format
from torch.types import Number

if torch.distributed.is_available():
    c10d = torch.distributed.distributed_c10d
    globals().update((name, vars(c10d)[name]) for name in ("GroupName", "ProcessGroup") if name in vars(c10d))
Enum = enum.Enum("Enum", "a b")
Alias = Tensor
kept = []
VIEW, MUTATING, KEYWORD = "(Tensor(a) x) -> Tensor(a)", "(Tensor(a!) x) -> ()", "(*, Tensor x) -> Tensor"
FACTORY = "(Device device) -> Tensor"
OUT = "(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"

def k(*args): pass

def new(kind="FRAGMENT", namespace=NS, key=""):
    kept.append(library.Library(namespace, kind, key))
    return kept[-1]

def defined(schema="(Tensor x) -> Tensor", **options):
    lib = new()
    lib.define(NAME + schema, **options)
    return lib

def custom(schema="(Tensor x) -> Tensor", mutates_args=(), **options):
    kept.append(library.custom_op(OP, k, mutates_args=mutates_args, schema=schema, **options))
    return kept[-1]

def inferred(function, mutates_args=(), **options):
    return library.custom_op(OP, function, mutates_args=mutates_args, **options)

def packet():
    return getattr(getattr(torch.ops, NS), NAME)
"""

_F = "def f(x: Tensor) -> None: pass\n"

PROGRAMS = {
    # Overriding
    "second-kernel": "defined().impl(NAME, k, 'CPU'); new().impl(NAME, k, 'CPU')",
    "second-kernel-by-impl": "defined(); library.impl(OP, 'cpu', k); library.impl(OP, 'cpu', k)",
    "second-fake": "defined(); library.register_fake(OP, k); library.register_fake(OP, k)",
    "second-fake-by-method": "lib = defined(); lib._register_fake(NAME, k); lib._register_fake(NAME, k)",
    "second-autograd": "defined(); library.register_autograd(OP, k); library.register_autograd(OP, k)",
    "second-vmap": "defined(); library.register_vmap(OP, k); library.register_vmap(OP, k)",
    "fake-after-meta": "defined().impl(NAME, k, 'Meta'); library.register_fake(OP, k)",
    "meta-after-fake": "lib = defined(); library.register_fake(OP, k); lib.impl(NAME, k, 'Meta')",
    "fake-after-composite": "defined().impl(NAME, k); library.register_fake(OP, k)",
    "fake-in-library-for-cpu": "defined(); library.register_fake(OP, k, lib=new('IMPL', key='CPU'))",
    "fake-before-def": "library.register_fake(OP, k)",
    "second-custom-op": "custom(); custom()",
    "custom-op-for-meta": "custom(device_types='meta')",
    "custom-op-second-kernel": "custom(device_types='cpu').register_kernel('cpu', k)",
    "custom-op-second-fake": "op = custom(); op.register_fake(k); op.register_fake(k)",
    "custom-op-second-vmap": "op = custom(); op.register_vmap(k); op.register_vmap(k)",
    "custom-op-second-autocast": "op = custom()\nfor _ in 'ab': op.register_autocast('cpu', torch.half)",
    "custom-op-autograd-kernel": "custom(); new().impl(NAME, k, 'Autograd')",
    "factory-second-device": "custom(FACTORY, device_types='cpu').register_kernel('cuda', k)",
    # Schemas
    "define-without-namespace": "library.define(NAME, '(Tensor x) -> Tensor')",
    "define-with-name-in-schema": "library.define(OP, NAME + '(Tensor x) -> Tensor')",
    "define-on-two-lines": "library.define(OP, '(Tensor x,\\n int n) -> Tensor')",
    "define-without-spaces": "library.define(OP, '(Tensor x)->Tensor')",
    "define-with-one-tag": "defined(tags=Tag.pointwise)",
    "define-with-tags-none": "defined(tags=None)",
    "define-pure-function": "defined(alias_analysis='PURE_FUNCTION')",
    "custom-op-with-overload": "library.custom_op(OP + '.a', k, mutates_args=(), schema='(Tensor x) -> ()')",
    "custom-op-with-one-tag": "custom(tags=Tag.pointwise)",
    "custom-op-keyword-tensor": "custom(KEYWORD)",
    "custom-op-keyword-tensor-list": "custom('(*, Tensor[] x) -> Tensor')",
    "custom-op-keyword-optional-tensor": "custom('(*, Tensor? x) -> Tensor')",
    "custom-op-out": "custom(OUT, ['out'], tags=[Tag.out])",
    "custom-op-view": "custom(VIEW)",
    "custom-op-returns-mutated": "custom('(Tensor(a!) x) -> Tensor(a!)', ['x'])",
    "schema-against-mutates-args": "custom(MUTATING)",
    "schema-with-unknown-mutates-args": "custom(MUTATING, 'unknown')",
    "triton-op-with-schema": "library.triton_op(OP, k, mutates_args=(), schema='(Tensor x) -> Tensor')",
    "factory-without-device": "custom('(int n) -> Tensor')",
    "factory-for-cpu-without-device": "custom('(int n) -> Tensor', device_types='cpu')",
    # Inference
    "mutates-unknown": _F + "inferred(f, 'unknown')",
    "mutates-string": _F + "inferred(f, 'x')",
    "mutates-empty-string": _F + "inferred(f, '')",
    "mutates-none": _F + "inferred(f, None)",
    "no-return-annotation": "def f(x: Tensor): pass\ninferred(f)",
    "string-annotation": "def f(x: 'torch.Tensor') -> None: pass\ninferred(f)",
    "string-return": "def f(x: Tensor) -> 'None': pass\ninferred(f)",
    "string-annotation-of-own-name": "def f(x: 'Alias') -> None: pass\ninferred(f)",
    "string-inside-list": "def f(x: list['Tensor']) -> None: pass\ninferred(f)",
    "string-inside-typing-list": "def f(x: List['Tensor']) -> None: pass\ninferred(f)",
    "string-inside-optional": "def f(x: Optional['Tensor']) -> None: pass\ninferred(f)",
    "string-inside-returned-tuple": "def f(x: Tensor) -> tuple['Tensor', 'Tensor']: pass\ninferred(f)",
    "partial-function": "import functools\n" + _F + "inferred(functools.partial(f))",
    "union-of-numbers": "def f(x: Union[int, float, bool]) -> None: pass\ninferred(f)",
    "union-of-int-and-float": "def f(x: Union[int, float]) -> None: pass\ninferred(f)",
    "inferred-inplace": "def f(x: Tensor) -> Tensor: pass\ninferred(f, ['x'], tags=[Tag.inplace])",
    "inferred-out": "def f(*, out: Tensor) -> Tensor: pass\ninferred(f, ['out'], tags=[Tag.out])",
    # Autograd and vmap
    "autograd-before-def": "library.register_autograd(OP, k)",
    "autograd-for-mutating": "defined(MUTATING); library.register_autograd(OP, k)",
    "autograd-for-view": "defined(VIEW); library.register_autograd(OP, k)",
    "autograd-without-returns": "defined('(Tensor x) -> ()'); library.register_autograd(OP, k)",
    "autograd-for-keyword-tensor": "defined(KEYWORD); library.register_autograd(OP, k)",
    "custom-op-autograd-for-mutating": "custom(MUTATING, ['x']).register_autograd(k)",
    "custom-op-autograd-for-view": "custom(VIEW).register_autograd(k)",
    "custom-op-autograd-without-returns": "custom('(Tensor x) -> ()').register_autograd(k)",
    "vmap-before-def": "library.register_vmap(OP, k)",
    "vmap-for-keyword-tensor": "defined(KEYWORD); library.register_vmap(OP, k)",
    "autocast-before-def": "library.register_autocast(OP, 'cpu', torch.half)",
    # Naming the operator and the key
    "impl-of-packet": "defined().impl(packet(), k, 'CPU')",
    "impl-of-overload": "defined().impl(packet().default, k, 'CPU')",
    "fake-of-packet": "defined(); library.register_fake(packet(), k)",
    "fake-of-overload": "defined(); library.register_fake(packet().default, k)",
    "fake-of-default-by-name": "defined(); library.register_fake(OP + '.default', k)",
    "library-impl-with-device": "defined().impl(NAME, k, 'cpu')",
    "library-impl-with-key-object": "defined().impl(NAME, k, C.DispatchKey.CPU)",
    "custom-op-with-key": "custom(device_types='CPU')",
    "custom-op-with-default-device": "custom(device_types='default')",
    "custom-op-with-device-index": "custom(device_types='cuda:0')",
    "kernel-with-key": "defined(); library.register_kernel(OP, 'CPU', k)",
    "kernel-not-callable": "defined().impl(NAME, None, 'CPU')",
    "fallback-outside-wildcard": "new('IMPL').fallback(k, 'FPGA')",
}
