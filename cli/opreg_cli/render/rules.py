"""The lint rules, as a list and one by one."""

import re
from collections.abc import Sequence

from opreg.lint.rule import GROUPS, Rule
from opreg_cli.page import Page


def render_rules(page: Page, rules: Sequence[Rule]) -> None:
    width = max((len(rule.name) for rule in rules), default=0)
    for group, heading in GROUPS.items():
        if members := [rule for rule in rules if rule.group == group]:
            page.gap()
            page.line((heading, "title"), (f" ({group})", "dim"))
            page.table(
                [
                    [(rule.name.ljust(width), "key"), (rule.severity.ljust(7), rule.severity), rule.summary]
                    for rule in members
                ]
            )
    page.gap()
    page.line(("`opreg rules NAME` explains one.", "dim"))


def render_rule(page: Page, rule: Rule) -> None:
    standing = f", in the group {rule.group}" + ("" if rule.is_default else ", off by default")
    page.line((rule.name, "title"), ": ", (rule.severity, rule.severity), standing)
    # Splitting at the fences gives prose and code in turn.
    for index, part in enumerate(re.split(r"(?m)^```.*\n?", rule.documentation)):
        if index % 2:
            page.gap()
            for line in part.splitlines():
                page.line("    ", (line, "key"))
        else:
            _render_prose(page, part)


def _render_prose(page: Page, markdown: str) -> None:
    for paragraph in filter(str.strip, markdown.split("\n\n")):
        page.gap()
        for item in re.split(r"\n(?=- )", paragraph.strip()) if page.width else paragraph.strip().split("\n"):
            text = " ".join(item.split()) if page.width else item
            is_heading = text.startswith("#")
            page.paragraph(
                (text.lstrip("# "), "title") if is_heading else text, indent=2 * text.startswith("- ")
            )
