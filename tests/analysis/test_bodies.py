"""When bodies are read, and what is kept of them."""

import pytest

from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import LintContext
from opreg.readers import cpp, python
from opreg.schema import OperatorName

OPS = """\
import torch
import first, second
lib = torch.library.Library("acme", "DEF")
lib.define("one(Tensor x) -> ()")
lib.impl("one", lambda x: first.step(x), "CPU")
lib.define("two(Tensor x) -> ()")
lib.impl("two", lambda x: second.step(x), "CPU")
lib.define("outer(Tensor x, Tensor y, Tensor z, int n) -> ()")
lib.impl("outer", lambda x, y, z, n: (torch.ops.acme.one(x), vendor(y))[1], "CPU")
"""
WRITES, READS = "def step(t):\n    t.zero_()\n", "def step(t):\n    t.sum()\n"


@pytest.fixture
def read(write, monkeypatch):
    """The operators whose bodies have been read since the last call."""
    write("ops.py", OPS)
    write("first.py", WRITES)
    write("second.py", READS)
    names, real = [], python.read_body

    def counting(kernel, *others):
        names.append(kernel.schema.partition("(")[0].removeprefix("acme::"))
        return real(kernel, *others)

    def taken():
        found, names[:] = sorted(names), []
        return found

    monkeypatch.setattr(python, "read_body", counting)
    return taken


def stores(opreg_cli):
    found = opreg_cli("lint", "--select", "undeclared-mutation", "--format", "json").json["diagnostics"]
    return {each["operator"]: "{path}:{line}".format(**each["related"][-1]) for each in found}


def test_only_what_asks_for_bodies_reads_them(read, opreg_cli):
    for command in ("load .", "dump-state acme::one", "dispatch acme::one", "lint --select refused"):
        assert opreg_cli(*command.split()).status == 0
    assert read() == []


def test_an_edit_spares_the_kernels_that_do_not_depend_on_it(read, write, opreg_cli):
    assert stores(opreg_cli) == {"acme::one": "first.py:2", "acme::outer": "first.py:2"}
    assert read() == ["one", "outer", "two"]
    write("first.py", f"# A comment.\n{WRITES}")
    assert stores(opreg_cli) == {"acme::one": "first.py:3", "acme::outer": "first.py:3"}
    assert read() == []
    write("second.py", WRITES)
    assert stores(opreg_cli)["acme::two"] == "second.py:2"
    assert read() == ["two"]


def test_a_question_about_one_operator_reads_only_what_it_reaches(read):
    context = LintContext(Analysis(Request(inputs=(".",))).lint_inputs())
    answer = KernelBodies(context).of_operator(OperatorName("acme", "outer"))
    assert [(each.impl.key, str(each.body.definition)) for each in answer.kernels] == [("CPU", "ops.py:9")]
    assert {name: each.verdict for name, each in answer.effects.items()} == {
        "x": "written",
        "y": "escapes",
        "z": "read",
    }
    assert read() == ["one", "outer"]


def test_a_body_over_budget_is_counted(read, write, opreg_cli):
    write("second.py", "def step(t): g0(t)\n" + "".join(f"def g{n}(t): g{n + 1}(t)\n" for n in range(40)))
    assert (
        "1 kernel went over a budget, so a write may be missed: ops.py:7 (32 nested calls)"
        in opreg_cli("lint").err
    )


def test_a_fault_in_one_body_costs_only_that_one(read, monkeypatch, opreg_cli):
    real = python.read_body
    monkeypatch.setattr(
        python, "read_body", lambda k, *others: 1 / 0 if "two" in k.schema else real(k, *others)
    )
    result = opreg_cli("lint")
    assert result.status == 2
    assert "acme::one writes to x" in result.out
    assert "ZeroDivisionError" in result.err


MARKED = """
void look(at::Tensor x) { x.sum(); }
void fill(at::Tensor x) { x.zero_(); }
void outer(at::Tensor x) {
  c10::Dispatcher::singleton().findSchemaOrThrow("native::look", "").typed<void(at::Tensor)>().call(x);
}
TORCH_LIBRARY(native, m) {
  m.def("look(Tensor! x) -> ()"); m.def("fill(Tensor! x) -> ()"); m.def("outer(Tensor! x) -> ()");
}
TORCH_LIBRARY_IMPL(native, CPU, m) { m.impl("look", &look); m.impl("fill", &fill); m.impl("outer", &outer); }
"""


def test_marks_are_trusted_except_where_another_kernel_calls_the_operator(write):
    write("ops.cpp", MARKED)
    bodies = Analysis(Request(inputs=(".",))).all_bodies(trusts_marks=True).by_kernel
    verdicts = {kernel.name: body.effect_on(0).verdict for kernel, body in bodies.items()}
    assert verdicts == {"look": "read", "fill": "written", "outer": "unknown"}


BINDINGS = """\
void step(at::Tensor x);
void fill(at::Tensor x) { step(x); }
TORCH_LIBRARY(native, m) {
  m.def("fill(Tensor x) -> ()");
  m.impl("fill", c10::kCPU, &fill);
#define STEP zero_
}
void step(at::Tensor x) { x.STEP(); }
"""


def test_an_edit_among_the_registrations_spares_the_bodies(write, monkeypatch, opreg_cli):
    names, real = [], cpp.read_body
    monkeypatch.setattr(cpp, "read_body", lambda k, *others: names.append(k.name) or real(k, *others))
    write("ops.cpp", BINDINGS)
    assert (stores(opreg_cli), names) == ({"native::fill": "ops.cpp:6"}, ["fill"])
    write("ops.cpp", BINDINGS.replace("  m.impl", '  m.def("more(Tensor x) -> Tensor");\n  m.im\n  ;m.impl'))
    assert (stores(opreg_cli), names) == ({"native::fill": "ops.cpp:8"}, ["fill"])
    write("ops.cpp", BINDINGS.replace("(native, m)", "(native, ops)").replace(" m.", " ops."))
    assert (stores(opreg_cli), names) == ({"native::fill": "ops.cpp:6"}, ["fill"])
    write("ops.cpp", BINDINGS.replace("zero_", "sum"))
    assert (stores(opreg_cli), names) == ({}, ["fill", "fill"])


HEADER = """\
void fill(at::Tensor x);
void look(at::Tensor x);
inline void step(at::Tensor x) { x.zero_(); }
"""
KERNELS = {
    "ops.h": HEADER,
    "fill.cpp": '#include "ops.h"\nvoid fill(at::Tensor x) { step(x); }\n',
    "look.cpp": '#include "ops.h"\nvoid look(at::Tensor x) { x.sum(); }\n',
    "ops.cpp": """\
#include "ops.h"
TORCH_LIBRARY(native, m) {
  m.def("fill(Tensor x) -> ()"); m.impl("fill", c10::kCPU, &fill);
  m.def("look(Tensor x) -> ()"); m.impl("look", c10::kCPU, &look);
}
""",
}


@pytest.fixture
def read_in_cpp(write, monkeypatch, opreg_cli):
    """Writes some files and lints. Gives the stores, and the kernels that had to be read for that."""
    names, real = [], cpp.read_body
    monkeypatch.setattr(cpp, "read_body", lambda k, *others: names.append(k.name) or real(k, *others))

    def after(files):
        names.clear()
        for name, text in files.items():
            write(name, text)
        return stores(opreg_cli), sorted(names)

    assert after(KERNELS) == ({"native::fill": "ops.h:3"}, ["fill", "look"])
    return after


@pytest.mark.parametrize(
    ("header", "found", "kernels"),
    [
        ("// A comment.\n" + HEADER, {"native::fill": "ops.h:4"}, []),
        ("void more(at::Tensor y);\n" + HEADER, {"native::fill": "ops.h:4"}, []),
        (HEADER.replace("look(at::Tensor x)", "look(at::Tensor y)"), {"native::fill": "ops.h:3"}, ["look"]),
        ("#define zero_ sum\n" + HEADER, {}, ["fill", "look"]),
    ],
)
def test_an_edit_in_a_header_spares_the_kernels_that_cannot_reach_it(read_in_cpp, header, found, kernels):
    assert read_in_cpp({"ops.h": header}) == (found, kernels)


def test_an_edited_function_counts_for_every_kernel_whose_files_name_it(read_in_cpp):
    assert read_in_cpp({"ops.h": HEADER.replace("zero_", "sum")}) == ({}, ["fill"])


def test_a_name_that_no_macro_can_paste_together_spares_the_kernels(read_in_cpp):
    header = HEADER + "#define JOIN(m, e) m##e\n"
    read_in_cpp({"ops.h": header})
    assert read_in_cpp({"ops.h": header + "void more(int n);\n"}) == ({"native::fill": "ops.h:3"}, [])


def test_kernels_that_a_half_typed_file_hid_are_not_read_again(read_in_cpp):
    assert (
        read_in_cpp({"ops.cpp": KERNELS["ops.cpp"].partition("TORCH")[0] + "TORCH_LIBRARY(native, m) {}"})[0]
        == {}
    )
    assert read_in_cpp(KERNELS) == ({"native::fill": "ops.h:3"}, [])


def test_an_edit_in_a_python_kernel_spares_its_neighbours(read, write, opreg_cli):
    kernel = (
        '@torch.library.custom_op("acme::{0}", mutates_args=())\ndef {0}(x: torch.Tensor) -> None:\n    {1}\n'
    )
    write("ops.py", "import torch\n" + kernel.format("one", "x.sum()") + kernel.format("two", "x.zero_()"))
    assert (stores(opreg_cli), read()) == ({"acme::two": "ops.py:7"}, ["one", "two"])
    write(
        "ops.py",
        "import torch\n" + kernel.format("one", "y = x\n    y.zero_()") + kernel.format("two", "x.zero_()"),
    )
    assert (stores(opreg_cli), read()) == ({"acme::one": "ops.py:5", "acme::two": "ops.py:8"}, ["one"])
