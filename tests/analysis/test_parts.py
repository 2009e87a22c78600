"""A few operators, linted alone, have the findings that they have among all."""

import pytest
from msgspec.structs import replace

from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.parts import lint_operators
from opreg.schema import OperatorName
from tests.lint.rules.examples import examples_of, project_of
from tests.lint.rules.test_examples import WITH_EXAMPLES

OPERATOR = '@custom_op("acme::{0}", mutates_args=())\ndef {0}({1}: Tensor) -> None:\n    {2}\n'
LIBRARY = 'lib = Library("acme", "FRAGMENT")\n'
DEPENDING_ON_OTHERS = {
    "a callee that only reads": (
        OPERATOR.format("outer", "x", "torch.ops.acme.middle(x)")
        + OPERATOR.format("middle", "x", "torch.ops.acme.inner(x)")
        + OPERATOR.format("inner", "x", "x.sum()"),
        [],
    ),
    "a callee that writes": (
        OPERATOR.format("outer", "x", "torch.ops.acme.inner(x)") + OPERATOR.format("inner", "x", "x.zero_()"),
        ["undeclared-mutation"],
    ),
    "the only caller, which tracing does not enter": (
        LIBRARY
        + 'lib.define("outer(Tensor x) -> Tensor")\nlib.impl("outer", lambda x: x.clone(), "CPU")\n'
        + OPERATOR.format("caller", "x", "torch.ops.acme.outer(x.clone())"),
        [],
    ),
    "a function that serves another operator too": (
        LIBRARY
        + "def kernel(x, both):\n    if both:\n        return x + 1, x + 2\n    return x + 1\n"
        + 'lib.define("outer(Tensor x, bool both) -> Tensor")\n'
        + 'lib.define("pair(Tensor x, bool both) -> (Tensor, Tensor)")\n'
        + 'lib.impl("outer", kernel, "CompositeImplicitAutograd")\n'
        + 'lib.impl("pair", kernel, "CompositeImplicitAutograd")\n',
        [],
    ),
    "an operator that a guard asks for": (
        LIBRARY
        + 'lib.define("other(int n) -> int")\n'
        + 'if not hasattr(torch.ops.acme, "other"):\n    lib.define("outer(double n) -> int")\n',
        [],
    ),
    "an earlier schema, at which an unknown class is reported": (
        LIBRARY + 'lib.define("other(Box box) -> int")\nlib.define("outer(Box box) -> int")\n',
        ["missing-kernel"],
    ),
    "a guard that was passed before its operator came": (
        LIBRARY
        + 'lib.define("outer(Tensor x) -> Tensor")\n'
        + 'if not hasattr(torch.ops.acme, "late"):\n    lib.define("other(int n) -> int")\n'
        + '    lib.impl("outer", lambda: torch.ones(1), "CompositeImplicitAutograd")\n'
        + 'lib.define("late(int n) -> int")\n',
        ["parameter-mismatch"],
    ),
    "a library that is refused": (
        'first = Library("acme", "DEF")\nlib = Library("acme", "DEF")\n'
        'lib.define("outer(double n) -> int")\n',
        [],
    ),
}


@pytest.mark.parametrize("case", DEPENDING_ON_OTHERS)
def test_what_an_operator_depends_on_is_taken_along(tmp_path, case):
    text, rules = DEPENDING_ON_OTHERS[case]
    analysis = project_of(tmp_path / "project", {"ops.py": text})
    alone, _ = lint_operators(analysis, [OperatorName("acme", "outer")])
    for findings in (alone, lint(analysis, LintFlags()).diagnostics):
        assert [each.rule for each in findings if each.operator == "acme::outer"] == rules


def test_a_guard_in_a_wrapper_does_not_tie_its_callers_together(tmp_path):
    text = LIBRARY + (
        "def define(name):\n    if not hasattr(torch.ops.acme, name):\n"
        '        lib.define(f"{name}(int n) -> int")\n'
        'define("one")\ndefine("two")\n'
    )
    part = project_of(tmp_path / "project", {"ops.py": text}).about([OperatorName("acme", "one")])
    assert part.loaded.stems == {"one"}


def test_the_rules_examples_give_the_same_findings_operator_by_operator(tmp_path):
    compared = set()
    for rule in WITH_EXAMPLES:
        for label in ("Bad", "Good"):
            analysis = project_of(tmp_path / rule / label, examples_of(rule)[label].files)
            whole = lint(analysis, LintFlags()).diagnostics
            named = (OperatorName.split(each.operator) for each in whole if each.operator)
            for name in {*analysis.inventory.defs, *analysis.inventory.impls, *named}:
                alone, is_covered = lint_operators(analysis, [name])
                assert alone == [replace(each, fix=None) for each in whole if is_covered(each)], (rule, label)
                compared.update(each.rule for each in alone)
    assert len(compared) > len(WITH_EXAMPLES) / 2
