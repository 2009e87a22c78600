import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg.diagnostics import InputError

REGISTRY = "version: 1\nlibraries:\n  - {kind: def, namespace: acme}\n"


def seeded(*names):
    return dict.fromkeys(names, "SEED")


def test_sources_of_every_language_are_found(project):
    names = ["a.cpp", "b.cu", "c.hip", "d.mm", "e.h", "sub dir/é.py"]
    project.write(seeded(*names, "notes.txt", "py") | {"plain.py": ""})
    assert project.paths() == names
    assert project.gather().file_count == 7


LEFT_OUT = [
    "tests/a.py",
    "pkg/test/a.cpp",
    "pkg/test_a.py",
    "pkg/a_test.cpp",
    "benchmarks/a.py",
    "third_party/lib/a.cpp",
    "pkg/_vendor/a.py",
    "build/a.cpp",
    "out/a.cpp",
    "env/a.py",
    "module/a.cpp",
    ".hidden/a.py",
]


def test_tests_vendored_code_builds_and_environments_are_left_out_unless_named(project):
    kept = ["pkg/dist/__init__.py", "pkg/latest.py", "pkg/testing/a.py"]
    project.write(seeded(*LEFT_OUT, *kept, "out/CMakeCache.txt", "env/pyvenv.cfg", "module/.git"))
    assert project.paths() == kept
    assert project.paths(*LEFT_OUT) == LEFT_OUT
    assert project.paths("env", "third_party") == ["env/a.py", "third_party/lib/a.cpp"]


def test_a_named_folder_of_tests_is_read_with_its_test_files(project):
    project.write(seeded("tests/unit/test_a.py", "pyproject.toml"))
    assert project.paths("tests") == project.paths("tests/unit") == ["tests/unit/test_a.py"]


def test_exclude_leaves_out_and_takes_back_in(project):
    project.write(seeded("a.py", "old/a.py", "src/old/a.py", "x.gen.cpp", "tests/test_a.py", "made.py"))
    exclude = '["./old", "*.gen.cpp", "!tests/", "!made.py"]'
    project.write({"pyproject.toml": f"[tool.opreg]\nexclude = {exclude}", ".gitignore": "made.py"})
    assert project.paths() == ["a.py", "made.py", "src/old/a.py", "tests/test_a.py"]
    assert project.paths("old", "x.gen.cpp") == ["old/a.py", "x.gen.cpp"]


def test_gitignore_files_count_from_the_root_of_the_repository(project):
    project.write(seeded("repo/src/a.py", "repo/src/a_pb.py", "repo/src/gen/b.py", "repo/src/keep/c_pb.py"))
    project.write({".gitignore": "a.py", "repo/.git/HEAD": "", "repo/src/keep/.gitignore": "!c_pb.py"})
    project.write({"repo/.gitignore": "\ufeff*_pb.py\r\n!\r\n/src/gen/**\r\n"})
    assert project.paths("repo/src") == project.paths() == ["repo/src/a.py", "repo/src/keep/c_pb.py"]
    assert project.paths("repo/src/gen") == ["repo/src/gen/b.py"]


@pytest.mark.skipif(not shutil.which("git"), reason="Git is the judge")
def test_gitignore_agrees_with_git(project):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/c/"]
    project.write(seeded(*(folder + name for folder in folders for name in ("x.py", "y.py", "z.cu"))))
    subprocess.run(["git", "init", "-q"], check=True)
    patterns = (
        "* */ *.py x.py /x.py a a/ /b b/ a/b a/* a/** a/*.py a/**/y.py **/b/x.py **/b/ [xy].py ?.cu a/*/"
    )
    chance = random.Random(1)
    for _ in range(60):
        ignores = {
            name: "\n".join(chance.choice(["", "!"]) + each for each in chance.sample(patterns.split(), 4))
            for name in (".gitignore", "a/.gitignore")
        }
        project.write(ignores)
        command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.py", "*.cu"]
        assert project.paths() == sorted(subprocess.check_output(command, text=True).split()), ignores


def test_a_file_that_is_reached_twice_is_read_once_under_its_own_name(project):
    project.write(seeded("src/z.py", "outside/b.py", "sibling.py"))
    Path("src/a.py").symlink_to("z.py")
    Path("src/loop").symlink_to(".")
    Path("src/up").symlink_to("..")
    Path("src/self").symlink_to("self")
    Path("src/linked").symlink_to("../outside")
    Path("outside/back").symlink_to("../src")
    units = project.gather("src", "src/z.py", "outside", "sibling.py").registrations.files
    assert [(unit.input, unit.path) for unit in units] == [
        (0, "src/linked/b.py"),
        (0, "src/z.py"),
        (3, "sibling.py"),
    ]


def test_a_pipe_is_never_opened(project):
    os.mkfifo("pipe.py")
    os.mkfifo(".gitignore")
    assert project.paths() == []
    assert project.not_read("pipe.py") == [("pipe.py", "it is not a regular file")]


def test_what_cannot_be_listed_or_opened_is_not_read(project, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("locked/"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    project.write(seeded("locked/a.py", os.fsdecode(b"caf\xe9.py")))
    Path("gone.py").symlink_to("nowhere")
    monkeypatch.setattr(os, "scandir", scandir)
    assert project.not_read() == [
        ("caf?.py", "its path is not valid UTF-8"),
        ("gone.py", "cannot read the file: No such file or directory"),
        ("locked", "cannot list the folder: Permission denied"),
    ]


@pytest.mark.parametrize(("name", "message"), [("gone", "cannot read gone"), ("a.txt", "not a kind of file")])
def test_a_wrong_input_is_an_error(project, name, message):
    project.write(seeded("a.txt"))
    with pytest.raises(InputError, match=message):
        project.gather(name)


def test_yaml_in_a_folder_counts_only_in_a_known_format(project):
    project.write(
        {
            "a.yaml": REGISTRY,
            "bom.yml": "\ufefflibraries: [{kind: def, namespace: b}]",
            "wide.yaml": REGISTRY.encode("utf-16"),
            "live.yaml": f"snapshot: {{}}\n{REGISTRY}",
            "deps.yaml": "libraries: [zlib]",
            "broken.yaml": "- func: [",
            "native.yaml": "- func: acme::f(Tensor x) -> Tensor",
        }
    )
    assert project.gather().registries == [(0, "a.yaml"), (0, "bom.yml"), (0, "wide.yaml")]
    named = project.gather("native.yaml", "live.yaml", "broken.yaml")
    assert named.registries == [(1, "live.yaml"), (2, "broken.yaml")]
    assert [unit.path for unit in named.registrations.files] == project.paths() == ["native.yaml"]
