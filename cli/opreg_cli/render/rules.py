"""The lint rules, as a list and one by one."""

from collections.abc import Sequence

from opreg.lint.rule import GROUPS, Rule
from opreg_cli.page import Cell, Page


def render_rules(page: Page, rules: Sequence[Rule]) -> None:
    rows: list[list[Cell]] = []
    for group, heading in GROUPS.items():
        if members := [rule for rule in rules if rule.group == group]:
            rows += [[], [(heading, "title"), "", (f"the group `{group}`", "dim")]]
            rows += (
                [(f"  {rule.name}", "key"), (rule.severity, rule.severity), rule.summary] for rule in members
            )
    page.table(rows, indent=0)
    page.gap()
    page.line(("`opreg rules NAME` explains one.", "dim"))


def render_rule(page: Page, rule: Rule) -> None:
    standing = f", in the group {rule.group}" + ("" if rule.is_default else ", off by default")
    page.line((rule.name, "title"), ": ", (rule.severity, rule.severity), standing)
    page.gap()
    page.markdown(rule.documentation)
