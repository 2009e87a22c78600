import json
import os

import pytest

from opreg.project.compilations import certain_defines
from opreg.readers.builds import compile_commands


@pytest.fixture
def read(write, build_files):
    return lambda text: compile_commands.read(
        build_files(), os.path.abspath(write("compile_commands.json", text))
    )


def test_both_forms_of_a_command_give_names_and_flags(read, tmp_path):
    folder = str(tmp_path / "build")
    commands = [
        {"file": "../a.cpp", "command": 'c++ -D A -DB="x y" -UC -I ../src -o CMakeFiles/one.dir/a.cpp.o'},
        {
            "file": str(tmp_path / "b.cpp"),
            "arguments": ["c++", "-DTORCH_EXTENSION_NAME=two", "-isystem", "/usr/x"],
        },
        {"file": "../c.cpp", "command": "c++ -c ../c.cpp"},
        {"file": "/elsewhere/d.cpp", "command": "c++"},
    ]
    targets = read("\ufeff" + json.dumps([each | {"directory": folder} for each in commands])).targets
    assert [
        (t.name, *t.sources, certain_defines(t, True), t.include_paths, t.is_linked) for t in targets
    ] == [
        ("one", "a.cpp", {"A": "1", "B": "x y", "C": None}, ("src",), True),
        ("two", "b.cpp", {"TORCH_EXTENSION_NAME": "two"}, (), True),
        ("compile_commands.json", "c.cpp", {}, (), False),
    ]


@pytest.mark.parametrize(
    ("text", "line"), [("[\n{,", 2), ('{"file": 1}', 1), ("[" * 100_000, 1)], ids=range(3)
)
def test_a_damaged_database_is_a_gap(read, text, line):
    reading = read(text)
    assert (reading.targets, reading.gaps[0].location.line) == ((), line)


def test_a_database_that_was_written_under_another_folder(read):
    command = {
        "directory": "/app/x/build",
        "file": "/app/x/src/x.cu",
        "command": "nvcc -I/app/x/src -I/app/xy",
    }
    (target,) = read(json.dumps([command])).targets
    assert (*target.sources, *target.include_paths) == ("src/x.cu", "src")
