import os
import textwrap

import pytest

from opreg.project.compilations import certain_defines
from opreg.readers.builds import setup_script
from tests.readers.builds.conftest import builds_of

HEAD = """import glob, os, torch
from pathlib import Path
from setuptools import setup
from torch.utils.cpp_extension import CppExtension, CUDAExtension
"""


@pytest.fixture
def read(write, build_files):
    def read_script(text):
        return setup_script.read(
            build_files(), os.path.abspath(write("setup.py", HEAD + textwrap.dedent(text)))
        )

    return read_script


@pytest.mark.parametrize(
    ("text", "builds"),
    [
        ("s = ['a.cpp' if torch.version.hip else 'b.cpp']", {"a.cpp", "b.cpp"}),
        (
            "gpu = torch.cuda.is_available()\ns = []\nif gpu: s.append('a.cpp')\nif not gpu: s += ['b.cpp']",
            {"a.cpp", "b.cpp"},
        ),
        (
            "d = os.getenv('D').lower()\ns = []\nif d == 'x': s += ['a.cpp']\nif d == 'y': s += ['b.cpp']",
            {"", "a.cpp", "b.cpp"},
        ),
        ("s = {'x': ['a.cpp'], 'y': ['b.cpp']}[os.environ['D']]", {"", "a.cpp", "b.cpp"}),
        ("s = ['a.cpp', 'b.cpp']\ns.remove('a.cpp')", {"b.cpp"}),
        ("d = {'x': 'a.cpp', 'y': 'b.cpp'}\ndel d['x']\ns = list(d.values())", {"b.cpp"}),
        ("s = ['a.cpp', 'b.cpp']\nif os.getenv('A'): s.remove('a.cpp')", {"b.cpp", "a.cpp b.cpp"}),
        ("s = list(set(glob.glob('*.cpp')) - {'a.cpp', 'b.cpp'})", {"c.cpp d.cpp"}),
        ("s = list(filter(lambda p: p.startswith('b'), glob.glob('*.cpp')))", {"b.cpp"}),
        ("s = [p for p in glob.glob('*.cpp') if p not in ('a.cpp', 'b.cpp')]", {"c.cpp d.cpp"}),
        (
            "s = glob.glob(os.path.join(os.path.dirname(__file__), 'src/**/*.c*'), recursive=True)",
            {"src/deep/y.cpp src/x.cu"},
        ),
        (
            "s = [str(p) for p in (Path(__file__).resolve().parent / 'src').rglob('*.cpp')]",
            {"src/deep/y.cpp"},
        ),
        (
            "s = [f'{d}/{n}' for d, _, names in os.walk('src') for n in names if n.endswith('.cu')]",
            {"src/x.cu"},
        ),
        (
            "def more(s):\n    s.append('b.cpp')\ndef first():\n    return ['a.cpp']\ns = first()\nmore(s)",
            {"a.cpp b.cpp"},
        ),
    ],
)
def test_which_files_can_be_built_together(read, text, builds):
    reading = read(f"{text}\nsetup(ext_modules=[CppExtension('pkg._C', s)])")
    assert (builds_of(reading.targets[0]), reading.gaps) == (builds, ())


def test_many_additions_each_keep_their_condition(read, write):
    arms = "".join(f"if os.getenv('O{n}'): s += ['{write(f'{n}.cpp', '')}']\n" for n in range(8))
    reading = read(f"s = ['a.cpp']\n{arms}setup(ext_modules=[CppExtension('_C', s)])")
    assert len(builds_of(reading.targets[0])) == 2**8


def test_name_and_flags(read):
    (target,) = read("""
        def extensions():
            make = CUDAExtension if torch.version.cuda else CppExtension
            macros = [("LEVEL", 2), ("FLAG", None)]
            if torch.version.hip:
                macros.append(("SOMETIMES", None))
            flags = {"cxx": ["-O3", "-DNAME=x", "-Isrc/deep"]}
            return [make(name="pkg.sub._ops", sources=["a.cpp"], include_dirs=["src", "/opt"],
                         define_macros=macros, extra_compile_args=flags)]
        if __name__ == "__main__":
            setup(ext_modules=extensions())
        """).targets
    assert (target.name, target.when, target.include_paths) == ("pkg.sub._ops", True, ("src", "src/deep"))
    expected = {"TORCH_EXTENSION_NAME": "_ops", "LEVEL": "2", "FLAG": "1", "NAME": "x"}
    assert certain_defines(target, True) == expected


def test_a_helper_module_and_a_choice_among_extensions(read, write):
    write("tools/build.py", f"{HEAD}def made(name):\n    return CppExtension('_C', [name + '.cpp'])")
    reading = read("""
        from tools.build import made
        one, other = made("a"), made("b")
        setup(ext_modules=[one if os.getenv("ONE") else other])
        """)
    assert builds_of(reading.targets[0]) == {"a.cpp", "b.cpp"}


@pytest.mark.parametrize(
    "modules",
    ["[CppExtension('_C', open('list').read().split())]", "[CppExtension('_C', []), *other.modules()]"],
)
def test_what_cannot_be_evaluated_is_a_gap(read, modules):
    assert read(f"import other\nsetup(ext_modules={modules})").gaps


def test_the_script_is_never_run(read):
    assert read("open('ran', 'w'); os.mkdir('ran'); CppExtension('_C', ['a.cpp'])").targets
    assert not os.path.exists("ran")


@pytest.mark.parametrize(
    "change", ["sources.append('b.cpp')", "sources += ['b.cpp']", "sources = ['b.cpp', 'a.cpp']"]
)
def test_an_extension_can_change_after_it_is_made(read, change):
    (target,) = read(f"""
        extension = CppExtension("_C", ["a.cpp"])
        extension.{change}
        extension.define_macros.append(("LATE", 1))
        setup(ext_modules=[extension])
        """).targets
    assert (builds_of(target), certain_defines(target, True)["LATE"]) == ({"a.cpp b.cpp"}, "1")


def test_a_helper_that_knows_its_own_folder_and_imports_everything(read, write):
    helper = """
        import os
        from torch.utils.cpp_extension import *
        def make():
            yield CUDAExtension("_C", [os.path.join(os.path.dirname(__file__), "x.cu")])
        """
    write("src/tools.py", textwrap.dedent(helper))
    (target,) = read("from src.tools import make\nsetup(ext_modules=list(make()))").targets
    assert builds_of(target) == {"src/x.cu"}
