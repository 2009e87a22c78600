"""What the project's build files change in the answers."""

import json
import subprocess
import sys

import pytest

import opreg
from opreg.readers.builds import cmake

SETUP = "import os\nfrom setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
OPEN = "#define OPEN(name, m) TORCH_LIBRARY(name, m)\n"


def defines(name, namespace="n"):
    return f'TORCH_LIBRARY_FRAGMENT({namespace}, m) {{ m.def("{name}(Tensor x) -> ()"); }}\n'


def implements(name, key, function="kernel"):
    block = f'TORCH_LIBRARY_IMPL(n, {key}, m) {{ m.impl("{name}", &{function}); }}'
    return f"void {function}(const at::Tensor&);\n{block}\n"


def found(rule, *inputs, **options):
    return [f"{d.severity} {d.location.path}" for d in opreg.lint_files(*inputs, select=[rule], **options)]


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        ("add_library(t a.cpp b.cpp)", ["error b.cpp"]),
        ("add_library(t a.cpp)\nif(MORE)\ntarget_sources(t PRIVATE b.cpp)\nendif()", ["error b.cpp"]),
        ("add_library(o OBJECT b.cpp)\nadd_library(t a.cpp $<TARGET_OBJECTS:o>)", ["error b.cpp"]),
        ("add_library(t $<$<BOOL:${A}>:a.cpp> $<$<BOOL:${B}>:b.cpp>)", ["warning b.cpp"]),
        ("add_library(t a.cpp)\nadd_library(u b.cpp)", ["warning b.cpp"]),
        ("add_executable(t a.cpp)\nadd_executable(u b.cpp)", []),
        ("add_executable(t a.cpp)\nadd_library(u b.cpp)", ["warning b.cpp"]),
        ("add_library(t a.cpp ${UNKNOWN})", ["warning b.cpp"]),
        ("if(A)\nadd_library(t a.cpp)\nreturn()\nendif()\nadd_library(u b.cpp)", []),
        ("add_library(t a.cpp common.cpp)\nadd_library(u b.cpp common.cpp)", []),
    ],
)
def test_the_build_says_whether_two_files_meet(write, build, expected):
    for name, text in {"a.cpp": defines("f"), "b.cpp": defines("f"), "common.cpp": defines("g")}.items():
        write(name, text)
    write("CMakeLists.txt", build)
    assert found("duplicate-def") == expected


@pytest.mark.parametrize(
    ("test", "expected"), [("ifndef GPU", []), ("if !GPU", []), ("ifdef GPU", ["error b.cpp"])]
)
def test_an_option_decides_both_a_file_and_a_macro(write, test, expected):
    write("a.cpp", f"#{test}\n{defines('f')}#endif")
    write("b.cpp", defines("f"))
    write(
        "CMakeLists.txt",
        "if(USE_GPU)\nset(S b.cpp)\nadd_definitions(-DGPU)\nendif()\nadd_library(t a.cpp ${S})",
    )
    assert found("duplicate-def") == expected


def test_a_file_of_two_extensions_is_in_both_namespaces(write):
    write("csrc/ops.cpp", OPEN + 'OPEN(TORCH_EXTENSION_NAME, m) { m.def("f() -> ()"); }')
    write(
        "setup.py",
        SETUP + "setup(ext_modules=[CppExtension(f'p._{n}', ['csrc/ops.cpp']) for n in ('a', 'b')])",
    )
    assert opreg.load("csrc").operator_names()[:2] == ["_a::f", "_b::f"]
    assert opreg.load("csrc", target="p._b").changed_names() == ["_b::f"]


def test_the_configuration_wins(write):
    write("a.cpp", OPEN + 'OPEN(NAME, m) { m.def("f() -> ()"); }')
    write("CMakeLists.txt", "add_library(t a.cpp)\nadd_definitions(-DNAME=built)")
    assert opreg.load(".").changed_names() == ["built::f"]
    write("pyproject.toml", '[tool.opreg]\ndefines = ["NAME=configured"]')
    assert opreg.load(".").changed_names() == ["configured::f"]
    write("pyproject.toml", '[tool.opreg.targets.own]\nfiles = ["*.cpp"]')
    with pytest.raises(opreg.InputError, match="no target named t"):
        opreg.load(".", target="t")


def test_an_include_is_resolved_as_the_compiler_would(write):
    for folder in ("src/near", "far"):
        write(f"{folder}/name.h", f"#define NAME {folder.rpartition('/')[2]}")
    write("src/a.cpp", f'#include <name.h>\n{OPEN}OPEN(NAME, m) {{ m.def("f() -> ()"); }}')
    command = {"directory": "..", "file": "src/a.cpp", "command": "c++ -Ifar -c src/a.cpp"}
    write("build/compile_commands.json", json.dumps([command]))
    assert opreg.load(".").changed_names() == ["far::f"]


def test_extensions_of_unknown_names_have_a_namespace_each(write):
    for folder in ("one", "two"):
        write(f"{folder}/ops.cpp", OPEN + 'OPEN(TORCH_EXTENSION_NAME, m) { m.def("f() -> ()"); }')
    write(
        "two/more/g.cpp",
        OPEN.replace("RY(", "RY_FRAGMENT(") + 'OPEN(TORCH_EXTENSION_NAME, m) { m.def("g() -> ()"); }',
    )
    names = [name.removeprefix("TORCH_EXTENSION_NAME") for name in opreg.load(".").changed_names()]
    assert (names, found("duplicate-*")) == (["_one::f", "_two::f", "_two::g"], [])


@pytest.fixture
def three_devices(write):
    for device, key in (("cpu", "CPU"), ("gpu", "CUDA"), ("rocm", "CUDA")):
        write(f"{device}.cpp", defines("f") + implements("f", key))
    arms = (f'if(DEVICE STREQUAL "{d}")\nadd_library({d} {d}.cpp)\nendif()\n' for d in ("cpu", "gpu", "rocm"))
    write("CMakeLists.txt", "".join(arms))


def test_a_query_answers_for_all_builds(three_devices, opreg_cli):
    def kernels(*options):
        (operator,) = opreg_cli("dump-state", "n::f", "--format", "json", *options).json["operators"]
        return [(each["key"], each["active"], *each["targets"]) for each in operator["kernels"]]

    assert kernels("-r", ".") == [("CPU", True, "cpu"), ("CUDA", True, "gpu"), ("CUDA", False, "rocm")]
    assert "gpu.cpp:3 (target gpu)" in opreg_cli("dispatch", "n::f", "--tensor", "cuda", "-r", ".").out
    opreg_cli("load", ".", "--target", "cpu", "--target", "rocm")
    assert kernels() == [("CPU", True, "cpu"), ("CUDA", True, "rocm")]
    assert kernels("--target", "gpu") == [("CUDA", True)]


def test_targets_are_listed_with_their_origin(three_devices, write, opreg_cli):
    def listed():
        targets = opreg_cli("targets", "--format", "json").json["targets"]
        return [(t["name"], t["origin"], t["path"], t["line"], t["files"], t["condition"]) for t in targets]

    assert listed()[1] == ("gpu", "cmake", "CMakeLists.txt", 5, ["gpu.cpp"], 'DEVICE == "gpu"')
    write("pyproject.toml", '\n[tool.opreg.targets.own]\nfiles = ["?pu.cpp"]')
    assert listed() == [("own", "configuration", "pyproject.toml", 2, ["cpu.cpp", "gpu.cpp"], None)]


def test_an_unknown_value_is_shown_without_its_number(write, opreg_cli):
    write("a.cpp", defines("f"))
    lines = 'execute_process(COMMAND x OUTPUT_VARIABLE V)\nif(V STREQUAL "b#1")\n'
    write("CMakeLists.txt", lines + 'add_library(a a.cpp "${V}/c#2.cpp")\nendif()')
    listed = opreg_cli("targets", "--format", "json").json
    assert [each["condition"] for each in listed["targets"]] == ['V == "b#1"']
    assert "`${V}/c#2.cpp`" in listed["not_read"][0]["reason"]


@pytest.fixture
def forgotten(write):
    write("CMakeLists.txt", "add_library(t csrc/a.cpp) # csrc/sub/b.cpp")
    write("csrc/a.cpp", defines("f") + implements("f", "CPU", "run"))
    write("csrc/sub/b.cpp", defines("g"))


def test_a_forgotten_file_is_reported_until_it_is_built(forgotten, write):
    write("csrc/run.cpp", "void run(const at::Tensor& x) {}")
    write("csrc/helper.cpp", "void help() {}")
    write("examples/c.cpp", defines("h"))
    assert found("unbuilt-source") == ["warning csrc/run.cpp", "warning csrc/sub/b.cpp"]
    write("CMakeLists.txt", "file(GLOB_RECURSE S csrc/*.cpp)\nadd_library(t ${S})")
    assert found("unbuilt-source") == []
    write("csrc/new.cpp", defines("k"))
    assert found("unbuilt-source") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "add_library(t csrc/a.cpp ${MORE})"),
        ("CMakeLists.txt", "add_library(t csrc/a.cpp)\nif(RARE)\nadd_library(u csrc/sub/b.cpp)\nendif()"),
        ("csrc/all.h", '#include "sub/b.cpp"'),
        ("pkg/jit.py", "load('b', ['csrc/sub/b.cpp'])"),
        ("pkg/jit.py", "from torch.utils.cpp_extension import load\nload('b', glob('csrc/sub/*'))"),
        ("csrc/BUILD", 'cc_library(srcs = glob(["**/*.cpp"]))'),
    ],
)
def test_a_file_that_may_be_built_is_not_reported(forgotten, write, name, text):
    assert found("unbuilt-source") == ["warning csrc/sub/b.cpp"]
    write(name, text)
    assert found("unbuilt-source") == []


def test_a_fault_of_ours_in_a_build_file_is_no_clean_result(forgotten, opreg_cli, monkeypatch):
    monkeypatch.setattr(cmake, "read", lambda *_: 1 / 0)
    result = opreg_cli("ops", "-r", ".")
    assert result.status == 2 and "n::f" in result.out and "error: CMakeLists.txt: " in result.err


def test_a_warm_query_does_not_import_the_parser(forgotten):
    opreg.load(".")
    script = "import sys, opreg; opreg.load('.'); sys.exit('tree_sitter_cmake' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", ["error b.cpp"]),
        ("target_compile_definitions(t PRIVATE SKIP)", []),
        ("set_source_files_properties(b.cpp PROPERTIES COMPILE_FLAGS -DSKIP)", []),
        ("set_property(SOURCE b.cpp APPEND PROPERTY COMPILE_DEFINITIONS SKIP)", []),
        ("set_property(SOURCE a.cpp PROPERTY COMPILE_DEFINITIONS SKIP)", ["error b.cpp"]),
    ],
)
def test_what_the_build_s_macros_rule_out_collides_with_nothing(write, opreg_cli, more, expected):
    write("a.cpp", defines("f"))
    write("b.cpp", f"#ifndef SKIP\n{defines('f')}#endif\n")
    write("CMakeLists.txt", f"add_library(t a.cpp b.cpp)\n{more}")
    assert found("duplicate-def", ".") == expected
    (target,) = opreg_cli("targets", "--format", "json").json["targets"]
    assert target["files"] == ["a.cpp", "b.cpp"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "project(x)\nadd_library(t a.cpp"),
        ("compile_commands.json", "[\n{,}]"),
        ("setup.py", "from x import CppExtension\nsetup(:)\nCppExtension('t', [])"),
    ],
)
def test_lint_names_a_build_file_that_is_broken(write, opreg_cli, name, text):
    write("a.cpp", defines("f"))
    write(name, text)
    assert f"a build is not fully known: {name}:2: " in opreg_cli("lint").err


@pytest.mark.parametrize(
    ("name", "text", "severity"),
    [
        ("pkg/__init__.py", "", "note"),
        ("pkg/__init__.py", "import torch\nrun = torch.compile(model)", "warning"),
        ("pkg/__init__.py", "import torch\ntorch.library.register_fake('other::g', abs)", "warning"),
        ("script.py", "", "warning"),
    ],
)
def test_a_package_that_compiles_nothing_misses_no_fake(write, name, text, severity):
    write("a.cpp", 'TORCH_LIBRARY(n, m) { m.def("f(Tensor x) -> Tensor"); m.impl("f", c10::kCPU, f); }')
    write("CMakeLists.txt", "add_library(t a.cpp)")
    write(name, text)
    assert found("missing-fake", ".") == [f"{severity} a.cpp"]
