import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opreg.index import files

WARM_RUN = """
import sys, opreg.source.store as store
from opreg.project.config import find_config
from opreg.analysis.sources import SourceSet
store._STAMP_RESOLUTION_NS = 0
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
gathered = SourceSet(store.FileStore(), ["."], find_config(store.FileStore()), ())
gathered.uses
heavy = {"yaml", "opreg.readers.cpp.reader", "opreg.readers.python.reader"} & sys.modules.keys()
print(gathered.registrations.fingerprint, len(heavy), sum(name.startswith("ops.") for name in opened))
"""
REAL_SOURCES = {
    "ops.cpp": 'TORCH_LIBRARY(acme, m) { m.def("f(Tensor x) -> Tensor"); }',
    "ops.py": 'import torch\ntorch.library.define("acme::g", "() -> ()")\ntorch.ops.acme.f',
    "ops.yaml": "- func: acme::h(Tensor x) -> Tensor",
}


@pytest.mark.parametrize(
    ("question", "change", "said"),
    [
        ("include h.txt", {"h.txt": "two"}, "two"),
        ("include new.h", {"new.h": "here"}, "here"),
        ("include sub/../h.txt", {"h.txt": "two"}, "two"),
        ("ending x/new.h", {"x/new.h": ""}, "x/new.h"),
        ("containing c++ drow", {"plain.h": "a word"}, "plain.h"),
        ("containing python drow", {"new.py": "a word"}, "new.py"),
        ("shared shared include h.txt", {"h.txt": "two"}, "two"),
    ],
)
def test_only_files_whose_answers_changed_are_read_again(project, question, change, said):
    project.write({"a.cpp": f"SEED\n{question}", "b.cpp": f"SEED\n{question}", "c.cpp": "SEED"})
    project.write({"h.txt": "one", "plain.h": ""})
    before = project.gather().registrations.fingerprint
    assert (project.gather().registrations.fingerprint, project.read) == (before, [])
    project.write(change)
    assert project.said() == {"a.cpp": [said], "b.cpp": [said], "c.cpp": []}
    assert project.read == ["a.cpp", "b.cpp"]
    assert project.gather().registrations.fingerprint != before


def test_the_fingerprint_ignores_an_edit_that_changes_no_unit(project):
    project.write({"a.py": "SEED", "b.py": ""})
    before = project.gather().registrations.fingerprint
    project.write({"a.py": "SEED\n", "b.py": "x = 1"})
    assert project.gather().registrations.fingerprint == before


@pytest.mark.parametrize("trusting_stamps", [False, True])
def test_an_edit_of_the_same_size_and_time_is_seen(project, request, trusting_stamps):
    if trusting_stamps:
        request.getfixturevalue("settled")
    for word in ("one", "two"):
        time.sleep(0.02 * trusting_stamps)
        project.write({"a.py": f"SEED\nsay {word}"})
        os.utime("a.py", (1, 1))
        assert project.said() == {"a.py": [word]}


def test_an_edit_during_a_run_is_not_taken_for_the_earlier_text(project, monkeypatch):
    monkeypatch.setattr(files, "_MAX_HELD_BYTES", 0)
    project.write({"a.py": "SEED\nsay one"})
    project.gather(progress=lambda *_: project.write({"a.py": "SEED\nsay two"}))
    project.write({"a.py": "SEED\nsay one"})
    assert project.said() == {"a.py": ["one"]}


def test_a_changed_setting_is_seen(project):
    for value in ("1", "2"):
        project.write({"a.cpp": "SEED\nsetting A", "pyproject.toml": f"[tool.opreg]\ndefines.A = {value}"})
        assert project.said() == {"a.cpp": [value]}


def test_after_any_edits_the_cache_agrees_with_a_fresh_reading(project, tmp_path, monkeypatch):
    names = ["a.cpp", "b.cpp", "x/a.cpp", "c.h", "d.py", "tests/e.h"]
    lines = ["SEED", "SEED", "export p1", "export q2", "p1", "q2", "ending a.cpp", "containing c++ 1p"]
    lines += ["shared containing python 2q", *(f"shared include {name}" for name in names)]
    chance = random.Random(2)
    for _ in range(60):
        name = chance.choice(names)
        project.write({name: "\n".join(chance.sample(lines, 2))})
        if chance.random() < 0.2:
            os.remove(name)
        project.write({".gitignore": chance.choice(["", "", "", "c.h"])})
        cached = project.gather().registrations.files
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path / "fresh"))
            assert cached == project.gather().registrations.files
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)


def test_the_cache_does_not_grow_with_edits(project, tmp_path):
    sizes = []
    for number in range(10, 20):
        project.write({"a.py": f"SEED\nexport name{number}\ninclude gone{number}.py"})
        project.gather()
        sizes.append(sum(entry.stat().st_size for entry in Path(tmp_path / "cache/opreg").iterdir()))
    assert sizes[-1] == sizes[1]


def test_processes_share_a_cold_cache_and_a_warm_run_opens_no_source(project):
    project.write(REAL_SOURCES)
    command = [sys.executable, "-c", WARM_RUN]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    [fingerprint] = {run.communicate()[0].split()[0] for run in runs}
    assert subprocess.check_output(command, text=True).split() == [fingerprint, "0", "0"]
