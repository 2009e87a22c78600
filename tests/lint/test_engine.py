"""Which findings the engine gives: every build's, each once, and no error that a version excuses."""

import pytest

from opreg.analysis.bases import choose_base, open_base
from opreg.lint.catalog import all_rules
from opreg.lint.engine import check
from opreg.lint.inputs import LintInputs
from opreg.loader import load
from tests.lint.rules.examples import brief, lint, project_of

F = 'm.def("f(Tensor x) -> Tensor");'
KERNEL = 'm.impl("f", c10::DispatchKey::CompositeExplicitAutograd, &f);'


def library(*lines):
    return "TORCH_LIBRARY_FRAGMENT(n, m) {\n" + "\n".join(lines) + "\n}\n"


def on_no_chosen_version(folder, files):
    loaded = project_of(folder / "project", files).loaded
    reloads = []

    def others():
        reloads.append(open_base(choose_base("2.4")))
        return reloads

    return check(LintInputs(loaded, other_bases=others)), len(reloads)


def test_pytorchs_own_registrations_give_no_finding():
    assert (
        check(LintInputs(load(open_base(choose_base(None)), []), required_backends=("XLA",)), all_rules())
        == []
    )


def test_opt_in_rules_run_only_when_named(tmp_path):
    files = {"a.cpp": library(F, KERNEL)}
    assert lint(tmp_path / "default", files) == []
    assert brief(lint(tmp_path / "named", files, ["missing-autograd"])) == [
        "warning missing-autograd a.cpp:2"
    ]


@pytest.mark.parametrize("settings", ["", "defines = {A = 1}", "defines = {A = false}"])
def test_every_arm_is_checked_whatever_the_defines(tmp_path, settings):
    source = "at::Tensor f(const at::Tensor& x);\n" + library(
        "#ifdef A", F, F, KERNEL, "#else", 'm.def("f(Tensor x, int n) -> Tensor");', KERNEL, "#endif"
    )
    assert brief(lint(tmp_path, {"a.cpp": source, "pyproject.toml": f"[tool.opreg]\n{settings}\n"})) == [
        "error duplicate-def a.cpp:5",
        "error schema-mismatch a.cpp:9",
    ]


def test_kernels_are_checked_against_a_def_that_lost_to_another_files(tmp_path):
    files = {
        "a.cpp": "at::Tensor f(const at::Tensor& x);\n" + library(F, KERNEL),
        "b.cpp": "at::Tensor f(const at::Tensor& x);\n"
        + library('m.def("f(Tensor x, int n) -> Tensor");', KERNEL),
    }
    assert brief(lint(tmp_path, files, ["duplicate-def", "schema-mismatch"])) == [
        "warning duplicate-def b.cpp:3",
        "error schema-mismatch b.cpp:4",
    ]


def test_a_def_repeated_in_a_file_that_lost_to_another_is_an_error(tmp_path):
    findings = brief(lint(tmp_path, {"a.cpp": library(F), "b.cpp": library(F, F)}, ["duplicate-def"]))
    assert findings == ["warning duplicate-def b.cpp:2", "error duplicate-def b.cpp:3"]


def test_each_def_that_two_files_share_is_a_warning_that_says_what_it_assumes(tmp_path):
    source = library(*(f'm.def("f{n}() -> ()");' for n in range(6)))
    findings = lint(tmp_path, {"a.cpp": source, "b.cpp": source}, ["duplicate-def"])
    assert brief(findings) == [f"warning duplicate-def b.cpp:{line}" for line in range(2, 8)]
    assert all("`targets`" in each.help and len(each.assumptions) == 1 for each in findings)


def test_an_error_that_another_version_lacks_is_a_warning(tmp_path):
    source = "TORCH_LIBRARY_IMPL(_, AutocastMPS, m) { m.fallback(torch::CppFunction::makeFallthrough()); }\n"
    source += library('m.def("f(Dimname d) -> ()");', 'm.def("g(Tensr x) -> ()");')
    findings, _ = on_no_chosen_version(tmp_path, {"a.cpp": source})
    assert brief(findings) == [
        "error duplicate-fallback a.cpp:1",
        "warning invalid-schema a.cpp:3",
        "error invalid-schema a.cpp:4",
    ]
    assert "PyTorch 2.4" in findings[1].help
    assert "`--torch`" in findings[1].help


def test_other_versions_are_not_loaded_for_an_error_in_the_users_own_namespace(tmp_path):
    findings, reloads = on_no_chosen_version(tmp_path, {"a.cpp": library(F, KERNEL, 'm.impl("g", &f);')})
    assert (brief(findings), reloads) == (["error undefined-operator a.cpp:4"], 0)


@pytest.mark.parametrize("arm", ["#ifdef A", "#ifndef A"])
@pytest.mark.parametrize(("place", "severity"), [("a.cpp", "error"), ("b.cpp", "warning")])
def test_a_kernel_that_fits_one_arms_def_is_certainly_wrong_only_in_that_file(tmp_path, arm, place, severity):
    defs = [F, 'm.def("f(Tensor x, int n) -> Tensor");'][:: 1 if arm == "#ifdef A" else -1]
    files = {"a.cpp": library(arm, defs[0], "#else", defs[1], "#endif"), "b.cpp": ""}
    files[place] += "at::Tensor f(const at::Tensor& x);\n" + library(KERNEL)
    assert [(each.severity, each.rule) for each in lint(tmp_path, files)] == [(severity, "schema-mismatch")]


@pytest.mark.parametrize(("guard", "severity"), [("if True", "error"), ("if has_gpu()", "warning")])
def test_a_fake_under_a_branch_may_never_meet_one_builds_composite(tmp_path, guard, severity):
    files = {
        "a.cpp": library(F, "#ifdef CPU_ONLY", 'm.impl("f", &f);', "#endif"),
        "a.py": f'from elsewhere import has_gpu\n{guard}:\n    register_fake("n::f", lambda x: x.clone())',
    }
    assert [(each.severity, each.rule) for each in lint(tmp_path, files)] == [(severity, "fake-on-composite")]


@pytest.mark.parametrize("wrong", ["a.cpp", "b.cpp"])
def test_a_kernel_that_misfits_the_schema_is_blamed_and_not_its_sibling(tmp_path, wrong):
    files = {"ops.cpp": library(F)}
    for name, key in (("a.cpp", "CPU"), ("b.cpp", "Meta")):
        files[name] = f"at::Tensor f(const at::Tensor& x{', double k' * (name == wrong)});\n"
        files[name] += library(f'm.impl("f", c10::k{key}, &f);')
    assert brief(lint(tmp_path, files)) == [f"error schema-mismatch {wrong}:3"]
