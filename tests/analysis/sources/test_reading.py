import pytest

from opreg.diagnostics import InputError
from opreg.source import text

TARGETS = """
[tool.opreg]
defines = { NAME = "all" }
targets.cpu = { files = ["cpu/", "both.*"], defines = { NAME = "cpu" } }
targets.gpu = { files = ["*.cu", "both.*", "!free.cu"] }
"""


def test_trigger_words_and_exports_choose_the_files_to_a_fixed_point(project):
    project.write({"c.h": "SEED\nexport first", "b.h": "first\nexport second", "a.cpp": "second"})
    project.write({"other.cpp": "third", "other_language.py": "first"})
    assert project.paths() == ["a.cpp", "b.h", "c.h"]


def test_an_export_of_python_leads_only_to_the_files_that_may_import_it(project):
    project.write(
        {"pkg/c.py": "SEED\nexport add", "namesake.py": "from d import add", "other.py": "import c"}
    )
    users = {"a.py": "from pkg.c import add", "b.py": "import pkg\npkg.c.add", "pkg/e.py": "from .c import *"}
    project.write(users)
    assert project.paths() == sorted([*users, "pkg/c.py"])


def test_a_configured_wrapper_is_a_trigger_word(project):
    project.write({"a.py": "add_op", "pyproject.toml": '[tool.opreg.wrappers]\n"lib.add_op".does = "define"'})
    assert project.paths() == ["a.py"]


def test_a_named_file_needs_no_trigger_word(project):
    project.write({"a.py": ""})
    assert project.paths("a.py") == ["a.py"]


@pytest.mark.parametrize("mark", ["setup.py", "__init__.py"])
def test_the_project_around_an_input_gives_headers_and_macros_but_no_readings(project, mark):
    project.write(
        {mark: "", "include/acme/m.h": "SEED\nexport KERNEL", "src/a.cpp": "KERNEL\nending acme/m.h"}
    )
    assert project.said("src") == project.said("src/a.cpp") == {"src/a.cpp": ["include/acme/m.h"]}


def test_a_few_inputs_do_not_cost_a_reading_of_the_whole_project(project):
    project.write({"setup.py": "", "z.h": "SEED", "a.h": "SEED\nexport more", "tools/b.cpp": "more"})
    assert project.paths("tools") == project.read == ["tools/b.cpp"]


def test_endings_are_whole_components_and_may_lie_above_the_current_folder(project):
    project.write(
        {"a.py": "SEED\nending b.py\nending my project/b.py", "b.py": "", "ab.py": "", "x/b.py": ""}
    )
    assert project.said() == {"a.py": ["b.py x/b.py", "b.py"]}


def test_a_file_is_read_once_for_each_of_its_targets(project):
    project.write(dict.fromkeys(["cpu/a.cpp", "b.cu", "both.cpp", "free.cu"], "SEED\nsetting NAME"))
    project.write({"pyproject.toml": TARGETS})

    def names(target):
        units = project.gather(target=target).registrations.files
        return [(unit.path, unit.target, unit.reading.comments[1].text) for unit in units]

    everything = [
        ("b.cu", "gpu", "all"),
        ("both.cpp", "cpu", "cpu"),
        ("both.cpp", "gpu", "all"),
        ("cpu/a.cpp", "cpu", "cpu"),
        ("free.cu", None, "all"),
    ]
    assert names(None) == everything
    assert names("cpu") == [each for each in everything if each[1] != "gpu"]
    with pytest.raises(InputError, match="no target named cpus") as caught:
        names("cpus")
    assert caught.value.help == "did you mean cpu?"


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.cpp", "\ufeffsay é\r\nsay b\rSEED".encode(), ["é", "b"]),
        ("a.cpp", b"say \xe9\nSEED", ["\ufffd"]),
        ("a.py", "\ufeffsay é\r\nSEED".encode(), ["é"]),
        ("a.py", b"# coding: latin-1\nsay \xe9\nSEED", ["é"]),
    ],
)
def test_files_are_decoded_as_their_language_does(project, name, content, said):
    project.write({name: content})
    assert project.said() == {name: said}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"SEED\n\n\xe9", "cannot decode the file"),
        (b"# coding: none\nSEED", "cannot decode the file"),
        ("SEED".encode("utf-16"), "UTF-16"),
        (b" " * (text.MAX_SOURCE_BYTES + 1), "over the limit of 16 MiB"),
        (b"SEED\nrecurse", "nested too deeply"),
        (b"SEED\nfail oops", "opreg failed on this file: KeyError('oops')"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_one_entry_and_costs_no_other(project, content, reason):
    project.write({"bad.py": content, "good.py": "SEED"})
    [(path, given)] = project.not_read()
    assert path == "bad.py"
    assert reason in given
    assert project.paths() == ["bad.py", "good.py"]


def test_progress_rises_to_the_number_of_files_read(project):
    project.write({"a.cpp": "SEED", "b.py": "SEED\nexport more", "c.py": "from b import more", "d.py": ""})
    calls = []
    project.gather(progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert all(done <= total for done, total in calls)
    assert calls[-1] == (3, 3)


def test_uses_are_found_in_files_that_register_nothing(project):
    for name in ("f", "g"):
        project.write(
            {"a.py": f"import torch\ntorch.ops.acme.{name}(1)", "tests/b.py": "torch.ops.acme.h(1)"}
        )
        uses = [use for file in project.gather().uses.files for use in file.reading.uses]
        assert [(use.namespace, use.name, str(use.location)) for use in uses] == [("acme", name, "a.py:2")]


def test_a_lack_of_memory_is_no_clean_result_and_is_not_kept(write, opreg_cli, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    write("ops.py", 'import torch\ntorch.library.define("acme::f", "() -> ()")')
    with monkeypatch.context() as patch:
        patch.setattr("opreg.readers.python.read", exhausted)
        status, out, err = opreg_cli("ops", "-r", ".")
    assert (status, out) == (2, "") and "out of memory while reading ops.py" in err
    assert "acme::f" in opreg_cli("ops", "-r", ".").out
