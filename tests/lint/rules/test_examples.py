"""The rules' documentation is complete, current and true of opreg."""

from pkgutil import iter_modules

import pytest

from opreg.lint import rules
from opreg.lint.catalog import all_rules
from tests.lint.rules.examples import examples_of, lint
from tests.lint.rules.page import PAGE, page

RULES = all_rules()
WITH_EXAMPLES = [
    name
    for name, rule in RULES.items()
    if rule.group != "housekeeping" and name not in ("over-limit", "unbuilt-source")
]
ONLY_WARNS_IN_SOURCES = {"undefined-class"}


def findings(folder, rule, label):
    examples = examples_of(rule)
    before = examples["Before"].files if "Before" in examples else None
    return lint(folder, examples[label].files, RULES, before=before, required_backends=("CPU",))


@pytest.mark.parametrize("rule", WITH_EXAMPLES)
def test_the_bad_example_is_reported_once_with_help(tmp_path, rule):
    (finding,) = (each for each in findings(tmp_path, rule, "Bad") if each.rule == rule)
    assert finding.severity == ("warning" if rule in ONLY_WARNS_IN_SOURCES else RULES[rule].severity)
    assert finding.help


@pytest.mark.parametrize("rule", WITH_EXAMPLES)
def test_the_good_example_is_not_reported_and_has_no_error(tmp_path, rule):
    assert [
        each for each in findings(tmp_path, rule, "Good") if each.rule == rule or each.severity == "error"
    ] == []


def test_every_module_is_a_rule():
    assert {each.name.replace("_", "-") for each in iter_modules(rules.__path__)} == RULES.keys()


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `python -m tests.lint.rules.page`"
