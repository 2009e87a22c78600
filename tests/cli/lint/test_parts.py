"""Linting a part of a project, whose other operators are defined beside it or only shipped compiled."""

import pytest

PYTHON = """
import torch
{loading}
@torch.library.custom_op("n::sharpen", mutates_args=())
def sharpen(x: torch.Tensor) -> torch.Tensor:
    return x.clone()

torch.library.register_fake("n::{name}", lambda x: x.clone())
"""
BOX = 'TORCH_LIBRARY(n, m) { m.def("box(Tensor x) -> Tensor"); }\n'


@pytest.fixture
def severities(opreg_cli, write):
    def lint(name="box", loading=""):
        write("pkg/__init__.py", PYTHON.format(name=name, loading=loading))
        result = opreg_cli(
            "lint", "pkg", "--select", "fake-without-def,undefined-operator", "--format", "json"
        )
        return [each["severity"] for each in result.json["diagnostics"]]

    return lint


def test_a_def_in_the_rest_of_the_project_is_found_and_not_remembered(write, severities):
    write("setup.py", "")
    write("native/ops.cpp", BOX)
    assert severities() == ["note"]
    write("native/ops.cpp", BOX.replace("box", "other"))
    assert severities() == ["error"]


def test_native_sources_beside_a_package_need_no_project_file(write, severities):
    write("csrc/ops.cpp", BOX)
    assert severities() == ["note"]


def test_a_copy_of_the_inputs_is_not_the_rest_of_them(write, severities):
    write("setup.py", "")
    write("old/ops.py", PYTHON.format(name="box", loading='torch.library.define("n::box", "() -> ()")'))
    assert severities() == ["error"]


@pytest.mark.parametrize(
    ("loading", "severity"),
    [
        ("from . import _C", "warning"),
        ("from ._native import version", "warning"),
        ("import pkg._C", "warning"),
        ("from pkg import _C_stable", "warning"),
        ("torch.ops.load_library(PATH)", "warning"),
        ("from torch.utils.cpp_extension import load", "warning"),
        ("", "error"),
        ("import torch._C", "error"),
        ("from torch import _C", "error"),
        ("from . import _helpers", "error"),
        ("from . import __version__", "error"),
        ("from pkg import _CONSTANT", "error"),
        ("# torch.ops.load_library(PATH)", "error"),
    ],
)
def test_compiled_code_may_hold_the_def(write, severities, loading, severity):
    write("pkg/_helpers.py", "")
    assert severities(loading=loading) == [severity]


def test_compiled_code_excuses_no_typo_and_nothing_once_its_sources_are_seen(write, severities):
    assert severities("sharpn", "from . import _C") == ["error"]
    write("pkg/ops.cpp", BOX)
    assert severities("blur", "from . import _C") == ["error"]


def test_a_test_for_an_operator_in_one_module_makes_a_note_of_its_use_in_another(write, opreg_cli):
    write("ops.cpp", 'TORCH_LIBRARY(n, m) { m.def("f() -> ()", f); }')
    write("use.py", "import torch\ntorch.ops.n.newer()")
    assert "warning[undefined-use]" in opreg_cli("lint").out
    write("features.py", 'import torch\nHAS_NEWER = hasattr(torch.ops.n, "newer")')
    assert "note[undefined-use]" in opreg_cli("lint").out


def test_compiled_code_may_define_a_whole_files_operators_beside_other_sources(write, severities):
    write("pkg/ops.cpp", BOX)
    write("pkg/fakes.py", 'import torch\ntorch.library.register_fake("n::blur", abs)')
    assert severities(loading="from . import _C") == ["warning"]
    assert severities() == ["error"]


@pytest.mark.parametrize(("loading", "severity"), [("", "warning"), ("from . import _C", "note")])
def test_compiled_code_may_hold_the_kernels(write, found, loading, severity):
    write("pkg/__init__.py", f'import torch\ntorch.library.define("n::f", "() -> ()")\n{loading}')
    assert found("pkg") == [f"{severity} missing-kernel pkg/__init__.py:2"]
