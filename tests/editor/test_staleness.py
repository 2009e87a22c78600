"""Edits after which a kept result would be wrong. Each answer is compared with that of an empty cache."""

import pytest

from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg.editor.project import Project
from opreg.source import store

REGISTERED = """
TORCH_LIBRARY(native, m) { m.def("fill(Tensor x) -> ()"); m.impl("fill", c10::kCPU, &fill); }
"""
STEP = "inline void step_cpu(at::Tensor x) { x.sum(); }\n"
CALL = "void fill(at::Tensor x) { step_cpu(x); }" + REGISTERED


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_STAMP_RESOLUTION_NS", 0)
    return Project(Request(), str(tmp_path))


@pytest.fixture
def cold(tmp_path, tmp_path_factory, monkeypatch):
    def check(buffers):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cold")))
            return Project(Request(), str(tmp_path)).check(buffers).diagnostics

    return check


@pytest.fixture
def follows(write, project, cold, tmp_path):
    """Asserts that a replacement in one of the files changes the findings, and that typing it does too."""

    def check(files, name, old, new):
        for each in files.items():
            write(*each)
        before = project.check({}).diagnostics
        buffers = {str(tmp_path / name): files[name].replace(old, new)}
        assert project.check(buffers, looks_at_disk=False).diagnostics == cold(buffers) != before
        assert project.check({}, looks_at_disk=False).diagnostics == before

    return check


@pytest.mark.parametrize(
    ("macros", "call"),
    [
        ("#define STEP(device) step_##device", "STEP(cpu)"),
        ("#define JOIN(a, b) \\\n  a ## b", "JOIN(step, _cpu)"),
        ("#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n#define ON cpu", "JOIN(step_, ON)"),
        ("#define JOIN(a, b, c) a##b##c\n#define STEP JOIN(step, _, cpu)", "STEP"),
        ("#define STEP(device) step_##device\n#define ON_CPU(f) f(cpu)", "ON_CPU(STEP)"),
        ("", "C10_CONCATENATE(step_, cpu)"),
    ],
)
def test_a_function_whose_name_is_pasted_together(follows, macros, call):
    source = '#include "macros.h"\n' + STEP + CALL.replace("step_cpu", call)
    follows({"macros.h": macros + "\n", "ops.cpp": source}, "ops.cpp", "sum", "zero_")


def test_a_field_that_looks_like_a_function(follows):
    source = """
struct Pair {
  decltype(nullptr) unused;
  float* out;
};
void fill(at::Tensor x) { Pair pair{x.data_ptr<float>(), nullptr}; pair.out[0] = 1; }"""
    follows({"ops.cpp": source + REGISTERED}, "ops.cpp", "decltype(nullptr) unused;", "")


def test_the_head_of_a_class_that_looks_like_a_function(follows):
    source = """
struct Reader { void run(at::Tensor x) { x.sum(); } };
struct Writer { void run(at::Tensor x) { x.zero_(); } };
struct alignas(16) Step : Reader {};
void fill(at::Tensor x) { Step step; step.run(x); }"""
    follows({"ops.cpp": source + REGISTERED}, "ops.cpp", ": Reader", ": Writer")


@pytest.mark.parametrize("included", ["body.inc", "outer.inc"])
def test_statements_that_a_body_includes(follows, included):
    source = f'void fill(at::Tensor x) {{\n#include "{included}"\n}}{REGISTERED}'
    files = {"body.inc": "x.sum();\n", "outer.inc": '#include "body.inc"\n', "ops.cpp": source}
    follows(files, "body.inc", "sum", "zero_")


@pytest.mark.parametrize("header", ["third_party/step.h", "step.def"])
def test_a_header_that_the_walk_leaves_out(follows, header):
    follows({header: STEP, "ops.cpp": f'#include "{header}"\n{CALL}'}, header, "sum", "zero_")


def test_an_open_file_that_the_editor_reloads(write, project, cold, tmp_path):
    write("ops.cpp", STEP + CALL)
    before = project.check({str(tmp_path / "ops.cpp"): STEP + CALL}).diagnostics
    write("ops.cpp", text := STEP.replace("sum", "zero_") + CALL)
    assert project.check({str(tmp_path / "ops.cpp"): text}, False).diagnostics == cold({}) != before


def test_a_file_that_was_another_while_nobody_looked(write, project, cold, tmp_path):
    write("ops.h", "#define NAME native\n")
    write("ops.cpp", source := '#include "ops.h"\nTORCH_LIBRARY(NAME, m) { m.def("f(Tensor x) -> ()"); }\n')
    project.check({})
    write("ops.cpp", source.replace("Tensor", "Tensr"))
    project.check(buffers := {str(tmp_path / "ops.h"): "#define NAME other\n"}, looks_at_disk=False)
    write("ops.cpp", source)
    assert project.check(buffers).diagnostics == cold(buffers)


def test_a_header_that_was_another_while_nobody_looked(write, project, cold, tmp_path):
    write("step.h", STEP)
    write("ops.cpp", source := f'#include "step.h"\n{CALL}')
    project.check({})
    project.check({str(tmp_path / "ops.cpp"): f"{source}\n"}, looks_at_disk=False)
    write("step.h", STEP.replace("sum", "zero_"))
    for more in ("#define A", "#define A\n"):
        project.check(buffers := {str(tmp_path / "ops.cpp"): source + more}, looks_at_disk=False)
    write("step.h", STEP)
    assert project.check(buffers).diagnostics == cold(buffers)


@pytest.mark.parametrize("codec", ["idna", "undefined", "hex"])
def test_a_buffer_that_declares_a_codec_for_no_source(write, project, cold, tmp_path, codec):
    write("ops.cpp", STEP + CALL)
    buffers = {str(tmp_path / "new.py"): f"# coding: {codec}\nimport torch\n"}
    assert project.check(buffers).diagnostics == cold({})


TRITON = """\
import torch
import triton.language as tl
from triton import jit
@jit
def store(out):
    tl.store(out, 1)
@torch.library.custom_op("acme::fill", mutates_args=())
def fill(x: torch.Tensor) -> None:
    store[(1,)](x)
"""


def test_a_decorator_that_comes_from_elsewhere(follows):
    follows({"ops.py": TRITON}, "ops.py", "from triton import", "from other import")


def test_references_that_are_asked_for_while_the_settings_are_broken(write, project, tmp_path):
    write("ops.py", TRITON)
    write("user.py", "from ops import fill\nfill(1)\n")
    project.check({})
    project.check(edited := {str(tmp_path / "ops.py"): f"{TRITON}\n"})
    broken = {str(tmp_path / "pyproject.toml"): "[tool.opreg]\nx", str(tmp_path / "user.py"): ""}
    with pytest.raises(InputError):
        project.check(edited | broken)
    project.callers(["acme::fill"])
    project.check(edited)
    assert "user.py:2" in map(str, project.callers(["acme::fill"]))
