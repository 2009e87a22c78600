import functools

import torch
from torch.library import Library

LIB = Library("acme_py", "FRAGMENT")


def add_operator(name, function, mutates=None, fake=None, key="CPU", tags=()):
    LIB.define(name + torch.library.infer_schema(function, mutates_args=mutates or []), tags=tags)
    LIB.impl(name, function, dispatch_key=key)
    if fake is not None:
        torch.library.register_fake(f"{LIB.ns}::{name}", fake, lib=LIB)


def as_operator(function=None, **options):
    def decorator(function):
        add_operator(function.__name__.lstrip("_"), function, **options)
        return function

    return decorator if function is None else decorator(function)


@functools.cache
def meta_library():
    return Library("acme_py", "IMPL", "Meta")


class KernelTable:
    def __init__(self, namespace):
        self.library = Library(namespace, "FRAGMENT")

    def add(self, name, kernels):
        self.library.define(f"{name}(Tensor x) -> Tensor")
        for key, kernel in kernels.items():
            self.library.impl(name, kernel, key)
