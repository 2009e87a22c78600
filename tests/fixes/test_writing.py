"""What `--fix` and `--diff` promise of files."""

import codecs
import os
import random
import subprocess
from pathlib import Path

import pytest

from opreg.analysis import fixing
from opreg.diagnostics import Location, TextEdit
from opreg.source.edits import edited
from opreg.source.text import decoded

CPP = 'TORCH_LIBRARY(acme, m) {\n\t/* é */ m.def("f(Tensor x, int64_t n) -> Tensor");\n}'
PYTHON = """\
import torch
@torch.library.custom_op("acme::f", mutates_args=[
    "x",  # é
])
def f(x: torch.Tensor, y: torch.Tensor) -> None:
    y.zero_()
"""
YAML = "libraries:\n  - {kind: def, namespace: acme, ops: ['f(int64_t n) -> int']}\n"


def mended(text):
    return text.replace("int64_t", "int").replace("# é\n", '# é\n    "y",\n')


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.cpp", CPP, "utf-8-sig"),
        ("a.cpp", CPP, "latin-1"),
        ("a.cpp", CPP.replace("é", "😀\f\u2028"), "utf-8"),
        ("a.py", PYTHON, "utf-8-sig"),
        ("a.py", f"# coding: latin-1\n{PYTHON}", "latin-1"),
        ("a.yaml", YAML, "utf-8-sig"),
    ],
)
def test_every_other_byte_stays(write, opreg_cli, name, text, encoding, ending):
    if ending == "\r" and "coding" in text:
        text, encoding = PYTHON, "utf-8"
    path = Path(write(name, text.replace("\n", ending).encode(encoding)))
    path.chmod(0o751)
    assert "fixed 1 finding in 1 file" in opreg_cli("lint", "--fix").err
    assert path.read_bytes() == mended(text).replace("\n", ending).encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o751
    assert os.listdir() == [name]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_yaml_in_a_wide_encoding(encoding):
    edit = TextEdit(Location("a.yaml", 1, 4, 1, 5), "y")
    assert edited("\ufeff😀: x\n".encode(encoding), "yaml", [edit]) == "\ufeff😀: y\n".encode(encoding)


def test_an_edit_of_bytes_is_that_edit_of_their_text(fuzz_rounds):
    generator = random.Random(0)
    parts = [b"a", b" ", b"\n", b"\r\n", b"\xe9", b"\xe2\x82", "é".encode(), "😀".encode(), b"\f"]
    for _ in range(fuzz_rounds(300)):
        content = generator.choice([b"", codecs.BOM_UTF8]) + b"".join(generator.choices(parts, k=12))
        text = decoded(content)
        at = generator.randrange(len(text) + 1)
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        result = edited(content, "c++", [TextEdit(Location("", line, column, line, column), "X")])
        assert decoded(result) == f"{text[:at]}X{text[at:]}"
        assert result.replace(b"X", b"") == content


def test_a_link_stays_a_link(write, opreg_cli):
    Path("a.cpp").symlink_to(write("real/a.txt", CPP))
    opreg_cli("lint", "--fix", "a.cpp")
    assert Path("a.cpp").is_symlink()
    assert Path("real/a.txt").read_text() == mended(CPP)


def test_the_patch_names_the_file_behind_a_link(write, opreg_cli):
    Path("a.cpp").symlink_to(write("real/a.txt", CPP))
    subprocess.run(["git", "apply"], input=opreg_cli("lint", "--diff").out.encode(), check=True)
    assert Path("a.cpp").is_symlink() and Path("real/a.txt").read_text() == mended(CPP)


@pytest.mark.parametrize("top", [".", "lib"], ids=["in a repository", "in none"])
def test_a_patch_for_files_elsewhere_says_where_it_applies(write, opreg_cli, monkeypatch, top):
    file, folder = Path(write("lib/a.cpp", CPP)).resolve(), Path(top).resolve()
    if top == ".":
        subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir(Path(write("other/empty.txt", "")).parent)
    result = opreg_cli("lint", "--diff", "../lib")
    assert result.err.endswith(f"apply the patch in {folder}\n")
    subprocess.run(["git", "apply"], input=result.out.encode(), cwd=folder, check=True)
    assert file.read_text() == mended(CPP)


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16-BE", "UTF-32"])
def test_the_patch_leaves_out_a_wide_file_and_says_so(write, opreg_cli, encoding):
    registry = "libraries: [{kind: impl, namespace: aten, key: AutogradCUDO}]\n"
    write("a.cpp", CPP), write("r.yaml", registry.encode(encoding))
    result = opreg_cli("lint", "--diff", "a.cpp", "r.yaml")
    assert result.status == 1 and f"leaves out r.yaml, as it is {encoding[:6]}" in result.err
    subprocess.run(["git", "apply"], input=result.out.encode(), check=True)
    assert Path("a.cpp").read_text() == mended(CPP)
    opreg_cli("lint", "--fix", "r.yaml")
    assert Path("r.yaml").read_text(encoding) == registry.replace("CUDO", "CUDA")


def test_a_read_only_file_is_left_alone(write, opreg_cli):
    Path(write("a.cpp", CPP)).chmod(0o444)
    write("b.py", PYTHON)
    result = opreg_cli("lint", "--fix")
    assert result.status == 2 and "cannot write a.cpp: it is read-only" in result.err
    assert (Path("a.cpp").read_text(), Path("b.py").read_text()) == (CPP, mended(PYTHON))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(write, opreg_cli):
    path = Path(write("a.cpp", CPP))
    os.chown(path, 1234, 2345)
    opreg_cli("lint", "--fix")
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == (mended(CPP), 1234, 2345)


def test_a_file_that_changed_meanwhile_is_left_alone(write, opreg_cli, monkeypatch):
    write("a.cpp", CPP), write("b.py", PYTHON)
    real = fixing.write

    def after_the_user(store, changes):
        write("a.cpp", f"// saved\n{CPP}")
        return real(store, changes)

    monkeypatch.setattr(fixing, "write", after_the_user)
    result = opreg_cli("lint", "--fix")
    assert "left a.cpp alone" in result.err
    assert (Path("a.cpp").read_text(), Path("b.py").read_text()) == (f"// saved\n{CPP}", mended(PYTHON))
    assert (result.status, sorted(os.listdir())) == (1, ["a.cpp", "b.py"])


def test_a_full_disk_leaves_the_file_whole(write, opreg_cli, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write("a.cpp", CPP)
    monkeypatch.setattr(os, "fsync", fail)
    result = opreg_cli("lint", "--fix")
    assert (result.status, Path("a.cpp").read_text(), os.listdir()) == (2, CPP, ["a.cpp"])
    assert "cannot write a.cpp: No space left" in result.err


def test_one_fix_brings_up_the_next(write, opreg_cli):
    code = "void f(at::Tensor x, double k) { x.zero_(); }\n"
    code += 'TORCH_LIBRARY(a, m) { m.def("%s"); m.impl("f", at::kCPU, f); }'
    write("a.cpp", code % "f(Tensor x, double k) -> ()")
    result = opreg_cli("lint", "--fix")
    assert (result.status, result.err) == (0, "note: fixed 2 findings in 1 file\n")
    assert Path("a.cpp").read_text() == code % "f(Tensor(a0!) x, float k) -> ()"


def test_what_is_accepted_or_outside_the_inputs_is_not_fixed(write, opreg_cli):
    write("a.cpp", CPP)
    opreg_cli("lint", "--baseline", "old.json", "--write-baseline")
    for options in (["--baseline", "old.json"], ["--ignore", "invalid-schema"]):
        assert opreg_cli("lint", "--diff", *options)[:2] == (0, "")
    write("pyproject.toml", "[project]\nname = 'a'\n")
    write("fakes.py", "def fake(x):\n    pass\n")
    define = (
        'torch.library.define("b::f", "(Tensor x, int n) -> ()")\ntorch.library.register_fake("b::f", fake)'
    )
    write("ops.py", f"import torch\nfrom fakes import fake\n{define}")
    assert opreg_cli("lint", "--diff", "ops.py")[:2] == (0, "")
    assert "+def fake(x, n):" in opreg_cli("lint", "--diff", "ops.py", "fakes.py").out


def test_the_diff_is_a_patch_and_changes_nothing(write, opreg_cli):
    files = {"my ops/a.cpp": CPP, "b.py": PYTHON.replace("\n", "\r\n")}
    for name, text in files.items():
        write(name, text.encode())
    result = opreg_cli("lint", "--diff")
    assert (result.status, result.err) == (1, "note: would fix 2 findings in 2 files\n")
    assert {name: Path(name).read_bytes().decode() for name in files} == files
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=result.out.encode(), check=True)
    assert Path("my ops/a.cpp").read_text() == mended(CPP)
    assert Path("b.py").read_bytes() == mended(PYTHON).replace("\n", "\r\n").encode()


def test_each_format_shows_the_fix(write, opreg_cli):
    write("a.cpp", CPP)
    text = opreg_cli("lint").out
    assert "= fix: write `int` for `int64_t`" in text
    assert "`--fix` mends 1 finding." in text
    (finding,) = opreg_cli("lint", "--format", "json").json["diagnostics"]
    span = {"line": 2, "column": 29, "end_line": 2, "end_column": 36}
    assert finding["fix"]["edits"] == [{"path": "a.cpp", **span, "text": "int"}]
    (result,) = opreg_cli("lint", "--format", "sarif").json["runs"][0]["results"]
    region = {"startLine": 2, "startColumn": 29, "endLine": 2, "endColumn": 36}
    replacement = {"deletedRegion": region, "insertedContent": {"text": "int"}}
    assert result["fixes"][0]["artifactChanges"] == [
        {"artifactLocation": {"uri": "a.cpp"}, "replacements": [replacement]}
    ]
