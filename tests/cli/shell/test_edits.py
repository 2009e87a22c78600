"""What-if edits: what they show, who sees them, and how they are saved."""

from pathlib import Path

import pytest

from tests.cli.shell.conftest import ACME

ON_CUDA = "dispatch scale --tensor cuda"


def kernels(shell, arguments=""):
    return {
        each["name"]: each["kernels"] for each in shell(f"ops --format json {arguments}").json["operators"]
    }


def test_a_kernel_serves_calls_until_it_is_undone(shell):
    assert shell(ON_CUDA).status == 1
    assert shell("impl scale cuda").out.endswith("  CUDA  was empty\n        now kernel, edit 1\n")
    assert shell(ON_CUDA).status == 0
    assert shell("undo").out.endswith("  CUDA  was kernel, edit 1\n        now empty\n")
    assert shell(ON_CUDA).status == 1
    assert shell("undo").status == 2


def test_a_backend_kernel_takes_autograd_from_a_composite(shell):
    made = shell("impl twice CUDA").out
    assert "AutogradCUDA  was math kernel (twice), acme.yaml:6\n" in made
    assert "warning[shadowed-composite]" in made
    assert "resolved[shadowed-composite]" in shell("undo").out


def test_a_slot_that_pytorch_does_not_refresh_is_marked(shell):
    stale = shell("impl twice SparseCPU").out.partition("AutogradOther  ")[2]
    assert "now ambiguous autogradother" in stale
    assert "only in dumps" in stale


def test_a_def_needs_no_quotes_and_finds_the_only_namespace(shell):
    made = shell("def pad(Tensor(a!) x, str mode='a # b') -> ()")
    assert "warning[missing-kernel]" in made.out
    (operator,) = shell("dump-state acme::pad --format json").json["operators"]
    assert operator["schema"] == 'acme::pad(Tensor(a!) x, str mode="a # b") -> ()'
    assert "resolved[missing-kernel]" in shell("impl acme::pad CPU").out
    shell("def 'other::f(Tensor x) -> Tensor'")
    assert "names no namespace" in shell("def g(Tensor x) -> Tensor").err


def test_a_fallback_counts_the_operators_that_it_reaches(shell):
    shell("load acme.yaml --no-builtins")
    # The composite keeps its slot.
    assert shell("fallback XLA").out.endswith("now backend fallback, edit 1\n       for 1 operator\n")


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("def acme::scale(Tensor x) -> Tensor", "duplicate-def"),
        ("def acme::f(double x) -> Tensor", "invalid-schema"),
        ("def a-b::f(Tensor x) -> Tensor", "invalid-registry"),
        ("fallback BackendSelect", "duplicate-fallback"),
        ("impl scale CUDA --signature '(int _0) -> Tensor _0'", "schema-mismatch"),
        ("impl scale CUDA --python numpy.add", "invalid-registry"),
    ],
)
def test_a_refused_edit_is_not_kept(shell, line, rule):
    refused = shell("impl scale XLA", line)
    assert (refused.status, f"error[{rule}]" in refused.out) == (1, True)
    assert shell("edits").out == "1  impl acme::scale XLA\n"


def test_other_commands_see_the_edits(shell, write):
    write("old.yaml", ACME)
    shell("impl scale PrivateUse1", "def negate(Tensor x) -> Tensor")
    coverage = shell("coverage --backend PrivateUse1 --namespace acme --format json").json["operators"]
    assert {each["name"]: each["status"] for each in coverage}["acme::scale"] == "kernel"
    findings = shell("lint --select missing-kernel --format json").json["diagnostics"]
    assert [(each["path"], each["line"]) for each in findings] == [("<what-if>", 2)]
    assert shell("diff old.yaml acme.yaml --format json").json["added"] == ["acme::negate"]
    assert "acme::negate" in shell("export").out
    write("kernels.py", "def negate(x):\n    return -x.numpy()\n")
    shell("impl negate CPU --python kernels:negate")
    assert shell("call negate [1,2] --format json").json["result"] == [-1, -2]


def test_edits_work_with_no_inputs(shell):
    shell("unload", "impl aten::mm XLA")
    assert list(kernels(shell)) == ["aten::mm"]
    assert shell("ops").out.startswith("PyTorch 2.16 (newest) + 1 edit\n")


def test_edits_are_replayed_on_a_changed_input(shell, write):
    shell("impl scale CUDA")
    write("acme.yaml", ACME.replace("key: CPU", "key: XPU"))
    assert "the inputs have changed" in shell("ops").err
    assert kernels(shell)["acme::scale"] == ["CUDA", "XPU", "Meta"]
    assert shell("ops").err == ""


def test_the_options_of_a_load_end_with_the_next(shell):
    assert shell("load acme.yaml --torch 2.4", "ops --format json").json["torch"] == "2.4"
    assert shell("lint --format json").json["torch"] == "2.4"
    assert shell("load acme.yaml", "ops --format json").json["torch"] == "2.16"


def test_a_saved_file_loads_to_the_same_state(shell, opreg_cli):
    shell("def f(Tensor x, int[] d=[0, 1]) -> Tensor", "impl f CPU", "impl twice CPU --kernel k")
    shell("impl f Autograd --fallthrough", "fallback XLA --then return", "save edits.yaml")

    def tables(result):
        operators = result.json["operators"]
        return [(op["schema"], [(slot["key"], slot["label"]) for slot in op["table"]]) for op in operators]

    for name in ("acme::f", "acme::twice", "acme::scale"):
        saved = opreg_cli("dump-state", name, "-r", "acme.yaml", "-r", "edits.yaml", "--format", "json")
        assert tables(saved) == tables(shell(f"dump-state {name} --format json"))


def test_save_overwrites_only_when_told_to(shell, write):
    write("edits.yaml", "mine")
    assert shell("impl scale CUDA", "save edits.yaml").status == 2
    assert Path("edits.yaml").read_text() == "mine"
    assert shell("save edits.yaml --force").status == 0
    assert "key: CUDA" in Path("edits.yaml").read_text()


def test_edits_saved_among_the_inputs_are_not_registered_twice(shell):
    shell("load .", "def f(Tensor x) -> Tensor", "save edits.yaml")
    assert shell("load").status == 0
    assert "acme::f" in kernels(shell)


def test_loading_the_saved_file_takes_over_from_the_edits_in_it(shell):
    shell("def f(Tensor x) -> Tensor", "save edits.yaml", "impl f CPU")
    assert shell("load acme.yaml edits.yaml").status == 0
    assert shell("edits").out.split() == ["1", "impl", "acme::f", "CPU"]


def test_save_says_that_it_would_replace_an_input(shell):
    assert "acme.yaml is an input" in shell("impl scale CUDA", "save acme.yaml").err


def test_a_comment_after_a_def(shell):
    shell('def f(Tensor x, str s="a#b") -> Tensor  # it\'s new')
    assert shell("edits").out == '1  def acme::f(Tensor x, str s="a#b") -> Tensor\n'


def test_a_refusal_names_the_earlier_edit(shell):
    assert "the first one: edit 1" in shell("fallback XLA", "fallback XLA").out


@pytest.mark.parametrize("line", ["impl scale CUDA --fake", "impl scale --fake --fallthrough"])
def test_a_fake_is_a_kernel_at_meta(shell, line):
    assert "a fake is a kernel at Meta" in shell(line).err


def test_why_blames_no_edit(shell, write):
    write("log.txt", "Could not run 'acme::scale' ... from the 'CUDA' ...")
    (explanation,) = shell("impl scale CUDA", "why log.txt --format json").json["explanations"]
    assert explanation["cause"] == "never-written"
    assert "impl acme::scale CUDA" in shell("edits").out


def test_where_and_unused_see_the_edits(shell):
    (scale,) = shell("impl scale CUDA", "where scale --format json").json["operators"]
    assert ("CUDA", "<what-if>") in [(each["key"], each["path"]) for each in scale["kernels"]]
    assert "acme::more" in shell("def more(Tensor x) -> Tensor", "ops --unused").out


def test_a_fix_is_seen_by_the_next_command_and_a_diff_is_not(shell, write, acme):
    write(acme, "libraries: [{kind: def, namespace: acme, ops: [f(double k) -> ()]}]")
    after_diff = shell("lint --diff", "ops")
    assert "acme::f" not in after_diff.out
    assert "have changed" not in after_diff.err
    assert "acme::f" in shell("lint --fix", "ops").out
