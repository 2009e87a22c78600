"""One evaluation for all options at once, against CMake itself for each of their values."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg.model.conditions import Not, as_condition, can_hold
from opreg.readers.builds import cmake
from opreg.readers.builds.options import Options
from tests.readers.builds.programs import OTHER_FILES, PROGRAMS

pytestmark = pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("make")), reason="CMake is the judge"
)

HEAD = """cmake_minimum_required(VERSION 3.18)
project(sample CXX)
option(A "" OFF)
option(B "" ON)
set(DEVICE cpu CACHE STRING "")
"""
# Nothing is compiled, so no compiler is needed.
NO_COMPILER = [
    f"-DCMAKE_CXX_COMPILER={shutil.which('true')}",
    "-DCMAKE_CXX_COMPILER_FORCED=1",
    "-DCMAKE_CXX_COMPILER_ID_RUN=1",
]
SETTINGS = [
    (False, False, "gpu"),
    (False, True, "cpu"),
    (True, False, "cpu"),
    (True, True, "gpu"),
    (True, False, "tpu"),
]


def by_cmake(folder, a, b, device):
    options = [f"-DA={int(a)}", f"-DB={int(b)}", f"-DDEVICE={device}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1"]
    subprocess.run(["cmake", "-S.", f"-B{folder}", *NO_COMPILER, *options], check=True, capture_output=True)
    commands = json.loads(Path(folder, "compile_commands.json").read_text())
    defines = {word[2:] for word in commands[0]["command"].split() if word.startswith("-D")} - {"t_EXPORTS"}
    return {os.path.relpath(each["file"]) for each in commands}, {
        d if "=" in d else f"{d}=1" for d in defines
    }


def by_opreg(target, a, b, device):
    options = Options(".")
    flags = (options.atom(name) if value else Not(options.atom(name)) for name, value in (("A", a), ("B", b)))
    given = [as_condition(each) for each in (*flags, options.equals("DEVICE", device))]

    def holds(formula):
        possible, avoidable = (can_hold(*given, as_condition(each)) for each in (formula, Not(formula)))
        assert possible != avoidable, formula
        return possible

    files = {path for path, when in target.sources.items() if holds(when)}
    return files, {f"{each.name}={each.value}" for each in target.defines if holds(each.when)}


@pytest.mark.parametrize("name", PROGRAMS)
def test_files_and_defines_agree(write, build_files, tmp_path_factory, name):
    for path, text in {**OTHER_FILES, "CMakeLists.txt": HEAD + PROGRAMS[name]}.items():
        write(path, text)
    reading = cmake.read(build_files(), os.path.abspath("CMakeLists.txt"))
    assert reading.gaps == ()
    folder = tmp_path_factory.mktemp("build")
    for setting in SETTINGS:
        assert by_opreg(reading.targets[-1], *setting) == by_cmake(folder, *setting), setting
