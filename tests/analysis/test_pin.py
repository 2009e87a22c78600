"""The project's own pin as the base."""

import pytest


@pytest.fixture
def title(opreg_cli):
    return lambda *arguments: opreg_cli("ops", "aten::sin", *arguments).out.splitlines()[0]


@pytest.mark.parametrize(
    ("requirement", "version"),
    [
        ("torch == 2.6.0", "2.6"),
        ("Torch[opt-einsum]==2.10.0+cu128  # for now", "2.10"),
        ("torch==2.7.1 \\\n    --hash=sha256:00", "2.7"),
        ("torch>=2.5,<2.7", "2.6"),
        ("torch<2.7.1", "2.7"),
        ("torch<=2.7", "2.7"),
        ("torch>=2.14.0.dev,<2.15.0a0", "2.14"),
        ("torch~=2.8.0", "2.8"),
        ("torch==2.9.*", "2.9"),
        ("torch<2.10,!=2.9.*", "2.8"),
        ("torch @ https://example.org/torch-2.5.1%2Bcpu-cp311-cp311-linux_x86_64.whl", "2.5"),
        ("torch==2.5.1; sys_platform == 'darwin'\ntorch==2.8.0; sys_platform != 'darwin'", "2.8"),
        ("torch<2.12\ntorch<2.9", "2.8"),
        ("torch==2.5.1; sys_platform == 'darwin'\ntorch>=2.8", None),
        ("torch~=2.8", None),
        ("torch>=2.4,<3", None),
        ("torch==2.*", None),
        ("torchaudio==2.6.0\ntorch-scatter==2.1.2\n# torch==2.6.0", None),
        ("torch==two", None),
    ],
)
def test_what_a_requirement_pins(write, title, requirement, version):
    write("requirements.txt", f"numpy\n{requirement}\n")
    assert title().startswith(
        f"PyTorch {version} (pinned at requirements.txt:" if version else "PyTorch 2.16 (newest)"
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": '[project]\ndependencies = [\n"a",\n"torch<2.7"]'},
            "2.6 (pinned at pyproject.toml:4)",
        ),
        (
            {"pyproject.toml": '[build-system]\nrequires = ["torch==2.8.0"]'},
            "2.8 (pinned at pyproject.toml:2)",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\ntorch = {version = "~2.7.0"}'},
            "2.7 (pinned at pyproject.toml:2)",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\ntorch = "^2.7.0"'}, "2.16 (newest)"),
        ({"setup.py": 'V = "2.9.1"\nsetup(install_requires=[f"torch=={V}"])'}, "2.9 (pinned at setup.py:2)"),
        ({"setup.py": 'V = "2.9.1"\nV = find()\nsetup(install_requires=["torch==" + V])'}, "2.16 (newest)"),
        ({"setup.py": '"""torch==2.5.0"""\n# "torch==2.5.0"\nprint("needs torch==2.5.0")'}, "2.16 (newest)"),
        ({"setup.py": 'r = ["torch<2.6"] if old else [\n"torch<2.9"]'}, "2.8 (pinned at setup.py:2)"),
        (
            {
                "setup.py": 'more = {"a": ["torch==2.12.0"]}\nsetup(extras_require=more)',
                "requirements.txt": "torch<2.8",
            },
            "2.7 (pinned at requirements.txt:1)",
        ),
        (
            {"requirements.txt": "-r deps/a.txt", "deps/a.txt": "-r ../requirements.txt\ntorch==2.5.0"},
            "2.5 (pinned at deps/a.txt:2)",
        ),
        (
            {"requirements/cuda.txt": "torch==2.11.0", "requirements/cpu.txt": "torch==2.10.0"},
            "2.11 (pinned at requirements/cuda.txt:1)",
        ),
        ({"requirements.txt": "torch>=2.8", "requirements-old.txt": "torch==2.4.1"}, "2.16 (newest)"),
        ({"requirements.txt": "torch==2.6.0\r\n".encode("utf-16")}, "2.6 (pinned at requirements.txt:1)"),
        (
            {"pyproject.toml": b'\xef\xbb\xbf[project]\r\ndependencies = ["torch<2.7"]'},
            "2.6 (pinned at pyproject.toml:2)",
        ),
    ],
)
def test_where_a_pin_is_found(write, title, files, expected):
    for name, content in files.items():
        write(name, content)
    assert title() == f"PyTorch {expected}"


def test_the_pin_is_that_of_the_inputs_project_and_follows_edits(write, title):
    write("requirements.txt", "torch==2.4.1")
    write("theirs/pkg/ops.py", "import torch")
    for minor in (6, 7):
        write("theirs/setup.py", f'setup(install_requires=["torch==2.{minor}.0"])')
        assert title("-r", "theirs/pkg") == f"PyTorch 2.{minor} (pinned at theirs/setup.py:1) + theirs/pkg"


def test_every_other_choice_comes_before_the_pin(write, title):
    write("requirements.txt", "torch==2.4.1")
    write("pyproject.toml", '[tool.opreg]\ntorch = "2.5"')
    write("r.yaml", 'torch: "2.6"\nlibraries: []')
    assert title() == "PyTorch 2.5 (from pyproject.toml)"
    assert title("-r", "r.yaml") == "PyTorch 2.6 (from r.yaml:1) + r.yaml"
    assert title("-r", "r.yaml", "--torch", "2.7") == "PyTorch 2.7 (from --torch) + r.yaml"


@pytest.mark.parametrize(("pinned", "used"), [("1.13.1", "2.4"), ("2.1.0", "2.4"), ("2.40.0", "2.16")])
def test_the_nearest_release_stands_in_for_a_pin(write, opreg_cli, pinned, used):
    write("requirements.txt", f"torch=={pinned}")
    result = opreg_cli("keys", "--format", "json")
    assert (result.json["torch"], "stands in" in result.err) == (used, True)


@pytest.mark.parametrize("name", ["setup.py", "pyproject.toml"])
def test_a_file_that_cannot_be_parsed_is_named(write, opreg_cli, name):
    write(name, 'requires = ["torch==2.6.0"')
    result = opreg_cli("keys", "--format", "json")
    assert (result.json["torch"], f"{name} cannot be parsed" in result.err) == ("2.16", True)


def test_two_trees_are_compared_on_the_newer_ones_pin(write, opreg_cli):
    for folder, minor in (("old", 6), ("new", 8)):
        write(f"{folder}/pyproject.toml", f'[project]\ndependencies = ["torch==2.{minor}.0"]')
        write(f"{folder}/ops.py", 'import torch\ntorch.library.define("n::f", "() -> ()")')
    diff = opreg_cli("diff", "old", "new", "--format", "json").json
    assert (diff["old"]["torch"], diff["new"]["torch"], diff["added"]) == ("2.8", "2.8", [])


@pytest.mark.parametrize(
    "sides", [("2.16", "2.40"), ("2.40", "2.41"), ("2.40", "2.40"), ("2.14.0", "2.14.1")]
)
def test_diff_does_not_compare_a_stand_in_with_itself(opreg_cli, sides):
    result = opreg_cli("diff", *sides)
    assert (result.status, result.out) == (2, "")
    assert "would stand for both" in result.err


PINNED = '[project]\ndependencies = ["torch==2.7.1"]'


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        ({"python/pyproject.toml": PINNED}, ".", "2.7 (pinned at python/pyproject.toml:2)"),
        ({"libs/a/pyproject.toml": PINNED, "pyproject.toml": "[tool.ruff]"}, ".", "2.7 (pinned at libs/a/"),
        ({"a/pyproject.toml": PINNED, "b/setup.py": "x = 'torch<2.10'"}, ".", "2.9 (pinned at b/setup.py"),
        ({"app/requirements.txt": "torch==2.8.0"}, "app/src", "2.8 (pinned at app/requirements.txt:1)"),
        ({"examples/a/pyproject.toml": PINNED}, ".", "2.16 (newest)"),
        ({"plugin/pyproject.toml": PINNED, "setup.py": "x = 'torch>=2.5'"}, ".", "2.16 (newest)"),
    ],
)
def test_a_pin_in_a_subfolder(write, title, files, given, expected):
    for path, text in {".git/HEAD": "", "app/src/ops.py": "import torch", **files}.items():
        write(path, text)
    assert title("-r", given).startswith(f"PyTorch {expected}")
