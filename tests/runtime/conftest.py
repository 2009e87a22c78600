import pytest

import opreg


@pytest.fixture
def runtime():
    return opreg.Runtime(opreg.load(torch="2.14"))


@pytest.fixture
def library(runtime):
    return opreg.Library(runtime.dispatcher, "t", "DEF")


@pytest.fixture
def define(runtime, library):
    """Defines an operator with a kernel for each keyword, and returns it."""

    def define(schema, **kernels):
        name = library.define(schema).name
        for key, kernel in kernels.items():
            library.impl(name, kernel, key)
        return runtime.op(name)

    return define
