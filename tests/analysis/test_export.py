import shutil
from pathlib import Path

import pytest

import opreg

ROOT = Path(__file__).parents[2]


def dumps(*inputs):
    dispatcher = opreg.load(*inputs)
    assert dispatcher.changed_names()
    return [
        opreg.dump_state(dispatcher, name) + opreg.dump_table(dispatcher, name)
        for name in dispatcher.changed_names()
    ]


@pytest.mark.parametrize("output", ["out.yaml", "deep/er/out.yaml"])
@pytest.mark.parametrize(
    "source", ["registries/examples", "tests/oracle/extension", "tests/oracle/python_extension"]
)
def test_loading_an_export_gives_the_same_dumps(write, opreg_cli, source, output):
    shutil.copytree(ROOT / source, "project")
    write(output, "")
    opreg_cli("export", "project", "-o", output)
    assert dumps(output) == dumps("project")
    assert opreg_cli("load", output, "--format", "json").json["diagnostics"] == []


def test_export_names_the_sources_and_says_what_it_dropped(write, opreg_cli):
    write(
        "ops.cpp",
        """\
        TORCH_LIBRARY(n, m) {
        #ifdef A
          m.def("f(int[] x=[1, 1]) -> ()");
        #else
          m.def("f() -> ()");
        #endif
          m.def(computed());
        }
        """,
    )
    result = opreg_cli("export", "ops.cpp", "--torch", "2.4", "--no-builtins")
    assert all(
        text in result.out for text in ("f(int[] x=[1, 1])", "ops.cpp:3", "torch: '2.4'", "builtins: false")
    )
    assert all(
        text in result.err for text in ("1 registration of other builds", "1 place that", "1 condition")
    )


def test_kernels_that_replace_the_bases_still_do(write, opreg_cli):
    write("backend.yaml", "backend: CPU\ncpp_namespace: n\nsupported:\n  - sin\n")
    opreg_cli("export", "backend.yaml", "-o", "out.yaml")
    assert dumps("out.yaml") == dumps("backend.yaml")


def test_an_input_is_never_overwritten(write, opreg_cli):
    write("ops.cpp", 'TORCH_LIBRARY(n, m) { m.def("f() -> ()"); }')
    assert opreg_cli("export", ".", "-o", "all.yaml").status == 0
    for path in ("all.yaml", "ops.cpp"):
        before = Path(path).read_text()
        assert opreg_cli("export", ".", "-o", path).status == 2
        assert Path(path).read_text() == before
