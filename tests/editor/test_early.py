import pytest
from msgspec.structs import replace

from opreg.analysis.request import Request
from opreg.diagnostics import Location
from opreg.editor.line_changes import line_change
from opreg.editor.project import Project
from opreg.interruption import Interrupted
from opreg.readers import python

OPS = """\
import torch
def helper(x):
    x.sum()
@torch.library.custom_op("acme::one", mutates_args=())
def one(x: torch.Tensor) -> None:
    x.mean()
@torch.library.custom_op("acme::two", mutates_args=())
def two(x: torch.Tensor) -> None:
    x.zero_()
@torch.library.custom_op("acme::three", mutates_args=())
def three(x: torch.Tensor) -> None:
    helper(x)
"""
OLD = ("undeclared-mutation", "acme::two")


class Typing:
    def __init__(self, folder):
        self.is_outdated, self._path = lambda: False, str(folder / "ops.py")
        self.project = Project(Request(), str(folder), is_outdated=lambda: self.is_outdated())

    def early(self, text):
        return self.project.check_early({self._path: text})

    def check(self, text):
        return self.project.check({self._path: text}, looks_at_disk=False)


@pytest.fixture
def typing(write, tmp_path):
    write("ops.py", OPS)
    typing = Typing(tmp_path)
    assert brief(typing.check(OPS)) == [OLD]
    return typing


@pytest.fixture
def bodies_read(monkeypatch):
    names, real = [], python.read_body
    monkeypatch.setattr(
        python, "read_body", lambda k, *rest: names.append(k.schema.partition("(")[0]) or real(k, *rest)
    )
    return names


def shown(findings):
    return [replace(each, fix=None) for each in findings.diagnostics]


def brief(findings):
    return [(each.rule, each.operator) for each in findings.diagnostics]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    x.mean()\n", "    x.mean()\n    x.zero_()\n", [("undeclared-mutation", "acme::one"), OLD]),
        ("    x.zero_()\n", "    x.sum()\n", []),
        ('two", mutates_args=()', 'two", mutates_args=["x"]', []),
        ("acme::two", "acme::twin", [("undeclared-mutation", "acme::twin")]),
        ("import torch\n", "import torch\ntorch.ops.acme.four(x)\n", [("undefined-use", "acme::four"), OLD]),
        ("import torch\n", "import torch\n\ntorch.ops.acme.one()\n", [("call-mismatch", "acme::one"), OLD]),
    ],
)
def test_the_findings_at_an_edit_are_renewed_and_the_others_moved(typing, old, new, expected):
    early = typing.early(OPS.replace(old, new))
    assert brief(early) == expected
    assert shown(early) == shown(typing.check(OPS.replace(old, new)))


def test_edits_add_up_without_a_check_of_all(typing):
    first = OPS.replace("    x.mean()\n", "    x.mean()\n    x.zero_()\n")
    typing.early(first)
    second = first + "torch.ops.acme.four(x)\n"
    assert shown(typing.early(second)) == shown(typing.check(second))


def test_a_finding_far_from_the_edit_waits_for_the_check_of_all(typing, bodies_read):
    text = OPS.replace("    x.sum()\n", "    x.zero_()\ntorch.ops.acme.four(x)\n")
    assert (brief(typing.early(text)), bodies_read) == ([("undefined-use", "acme::four"), OLD], [])
    assert brief(typing.check(text))[-1] == ("undeclared-mutation", "acme::three")


def test_an_edit_that_is_about_no_operator_has_no_early_findings(typing):
    assert typing.early("# A comment.\n" + OPS) is None


def test_a_buffer_that_goes_by_several_paths_has_early_findings(typing, tmp_path):
    def buffers(text):
        return dict.fromkeys([str(tmp_path.with_name("link") / "ops.py"), str(tmp_path / "ops.py")], text)

    typing.project.check(buffers(OPS))
    edited = buffers(OPS.replace("    x.mean()\n", "    x.mean()\n    x.zero_()\n"))
    assert shown(typing.project.check_early(edited)) == shown(typing.project.check(edited))


def test_edits_in_two_buffers_have_early_findings(typing, write, tmp_path):
    ops, user = str(tmp_path / "ops.py"), str(tmp_path / write("user.py", "import torch\n"))
    typing.project.check({ops: OPS, user: "import torch\n"})
    edited = {ops: "# A comment.\n" + OPS, user: "import torch\ntorch.ops.acme.four(x)\n"}
    early = typing.project.check_early(edited)
    assert brief(early) == [OLD, ("undefined-use", "acme::four")]
    assert shown(early) == shown(typing.project.check(edited))


def test_an_edit_may_leave_nothing_to_check(write, tmp_path):
    text = "backend: PrivateUse1\ncpp_namespace: toy\nsupported:\n  - rellu\n"
    path, project = (
        str(tmp_path / write("toy_native_functions.yaml", text)),
        Project(Request(), str(tmp_path)),
    )
    assert project.check({path: text}).diagnostics
    assert project.check_early({path: ""}) is None
    assert project.check({path: ""}, looks_at_disk=False).diagnostics == []


def test_no_body_is_read_twice(typing, bodies_read):
    text = OPS.replace("x.mean()", "x.max()")
    typing.early(text)
    typing.check(text)
    assert bodies_read == ["acme::one"]


def test_long_typing_in_one_operator_does_not_push_out_the_bodies_of_the_others(typing, bodies_read):
    for number in range(50):
        typing.early(
            text := OPS.replace("def one(x: torch.Tensor", f"def one(x: torch.Tensor, n{number}: int")
        )
    typing.check(text)
    assert set(bodies_read) == {"acme::one"}


def test_an_interrupted_check_keeps_what_it_has_read(typing, bodies_read):
    text = OPS.replace("x.mean()", "x.zero_()").replace("helper(x)\n", "x.add_(1)\n")
    typing.is_outdated = lambda: bool(bodies_read)
    with pytest.raises(Interrupted):
        typing.check(text)
    assert len(bodies_read) == 1
    typing.is_outdated = lambda: False
    assert [name for _, name in brief(typing.check(text))] == ["acme::one", "acme::two", "acme::three"]
    assert sorted(bodies_read) == ["acme::one", "acme::three"]


@pytest.mark.parametrize(
    ("new", "touched", "moved"),
    [
        ("a\nB\nc\n", [2], [1, 2, 3]),
        ("a\nb\n\nb\nc\n", [], [1, 2, 5]),
        ("a\nc\n", [2], [1, 2, 2]),
        ("A\nb\nC\nd\n", [1, 2, 3], [1, 2, 3]),
        ("a\na\nb\nc\n", [], [1, 3, 4]),
    ],
)
def test_lines_after_a_change_move(new, touched, moved):
    change, lines = line_change("f", "a\nb\nc\n", new), [Location("f", each) for each in (1, 2, 3)]
    assert [each.line for each in lines if change.touched(each)] == touched
    assert [change.moved(each).line for each in lines] == moved
