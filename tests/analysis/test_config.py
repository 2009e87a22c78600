import subprocess
import sys
from pathlib import Path

import pytest

from opreg.diagnostics import InputError
from opreg.project.config import Config, Target, find_config
from opreg.readers.python import Wrapper
from opreg.source.store import FileStore


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def configured(text):
    Path("pyproject.toml").write_text(f"[tool.opreg]\n{text}")
    return find_config(FileStore())


def test_without_a_table_the_defaults_hold(tmp_path):
    Path("pyproject.toml").write_text('[project]\ndependencies = ["opreg"]\n')
    assert find_config(FileStore()) == Config(path=None, root=tmp_path)


def test_every_setting(tmp_path):
    config = configured("""
sources = ["csrc", "./acme"]
exclude = ["*.gen.cpp"]
torch = "2.10"
defines = { NAME = "_C", LEVEL = 3, CUDA = 12.10, ON = true, OFF = false }
external-namespaces = ["vision"]
wrappers."lib.add_op" = { does = "define", name-parameter = "op_name" }

[tool.opreg.targets.cpu]
files = ["csrc/cpu/"]
defines = ["A", "B=x=y", "-DC="]
""")
    assert config == Config(
        path=tmp_path / "pyproject.toml",
        root=tmp_path,
        sources=(str(tmp_path / "csrc"), str(tmp_path / "acme")),
        exclude=("*.gen.cpp",),
        torch="2.10",
        defines={"NAME": "_C", "LEVEL": "3", "CUDA": "12.10", "ON": "1", "OFF": None},
        external_namespaces=("vision",),
        wrappers={"lib.add_op": Wrapper(does="define", name_parameter="op_name")},
        targets={"cpu": Target(files=("csrc/cpu/",), defines={"A": "1", "B": "x=y", "C": ""})},
    )


def test_the_nearest_table_counts_and_paths_are_from_its_folder(tmp_path, monkeypatch):
    configured('torch = "live.yaml"')
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/pyproject.toml").write_text("[tool.ruff]\n")
    monkeypatch.chdir("a/b")
    assert find_config(FileStore()).torch == str(tmp_path / "live.yaml")


def test_a_named_file_replaces_the_search_and_must_have_the_table():
    configured('torch = "2.4"')
    Path("other.toml").write_text('[tool.opreg]\ntorch = "2.14"')
    Path("empty.toml").write_text("")
    assert find_config(FileStore(), "other.toml").torch == "2.14"
    with pytest.raises(InputError, match=r"empty.toml has no \[tool.opreg\]"):
        find_config(FileStore(), "empty.toml")
    with pytest.raises(InputError, match=r"cannot read gone\.toml"):
        find_config(FileStore(), "gone.toml")


def test_a_byte_order_mark_and_crlf_change_nothing():
    Path("pyproject.toml").write_bytes('\ufeff[tool.opreg]\r\nexclude = ["é"]'.encode())
    assert find_config(FileStore()).exclude == ("é",)


@pytest.mark.parametrize(
    ("text", "line", "message", "help"),
    [
        ('\nexcludes = ["a"]', 3, "tool.opreg.excludes is not a setting", "did you mean exclude?"),
        ("external_namespaces = []", 2, "is not a setting", "did you mean external-namespaces?"),
        ('root = "a"', 2, "is not a setting", "the settings here are sources"),
        ("torch = 2.10", 2, "must be in quotes", 'write torch = "2.10"'),
        ('sources = "csrc"', 2, "must be a list of strings", 'write sources = ["csrc"]'),
        ("defines = 3", 2, "must be a table, or a list", ""),
        ("[tool.opreg.defines]\nA = 1\nB = [1]", 4, "defines.B must be a string", ""),
        ('defines = ["A B"]', 2, "is not the name of a macro", ""),
        (
            "[tool.opreg.targets.a]\nfiles = []\n[tool.opreg.targets.b]\nfile = []",
            5,
            "b.file is not",
            "files?",
        ),
        ("\n[tool.opreg.targets.a]", 3, "targets.a needs `files`", ""),
        ('[tool.opreg.wrappers."a.b"]\n\ndoes = "x"', 4, 'does must be "define", ', ""),
        ("torch = ", 2, "not valid TOML", ""),
        ("a = 1\na = 2\n", 3, "not valid TOML", ""),
        ("a = " + "[" * 5000, 1, "too deeply nested", ""),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_reported_at_its_line(text, line, message, help):
    with pytest.raises(InputError) as caught:
        configured(text)
    assert caught.value.message.startswith(f"pyproject.toml:{line}: ")
    assert message in caught.value.message
    assert help in (caught.value.help or "")


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1)])
def test_another_encoding_is_named(encoding, line):
    Path("pyproject.toml").write_bytes("[tool.opreg]\n# é".encode(encoding))
    with pytest.raises(InputError, match=f"pyproject.toml:{line}: not UTF-8"):
        find_config(FileStore())


def test_toml_is_not_parsed_unless_it_mentions_opreg():
    Path("pyproject.toml").write_text("[broken")
    script = "import sys, opreg.project.config as c; c.find_config(c.FileStore())"
    script += "; sys.exit('tomllib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_configuration_that_cannot_be_read_is_status_2(write, opreg_cli, monkeypatch):
    write("a.py", "")
    write("pyproject.toml", "[tool.opreg]")

    # File modes do not stop root.
    def refusing(path, *arguments, real=open, **options):
        if str(path).endswith("pyproject.toml"):
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", refusing)
    result = opreg_cli("lint")
    assert (result.status, result.out) == (2, "")
    assert "cannot read pyproject.toml" in result.err


@pytest.mark.parametrize("target", ["moved.toml", "pyproject.toml"])
def test_a_configuration_behind_a_broken_link_is_status_2(write, opreg_cli, target):
    write("a.py", "")
    Path("pyproject.toml").symlink_to(target)
    result = opreg_cli("lint")
    assert result.status == 2 and "cannot read pyproject.toml" in result.err
