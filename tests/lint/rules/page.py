"""Writes docs/lint-rules.md from the rules' docstrings: `python -m tests.lint.rules.page`."""

from pathlib import Path

from opreg.lint.catalog import all_rules
from opreg.lint.rule import GROUPS
from tests.lint.rules.examples import PYTHON_IMPORTS

PAGE = Path(__file__).parents[3] / "docs" / "lint-rules.md"

_INTRODUCTION = f"""\
# Lint rules

<!-- Generated from opreg/lint/rules/ by `python -m tests.lint.rules.page`. -->

`opreg rules NAME` prints each entry of this page. The rules work alike on registries, C++ and Python, see
every `#if` arm and target, and never report on PyTorch's own registrations.

| Severity | Means |
|---|---|
| error | It is certain. Unless you name your PyTorch version, it is an error on every bundled one. |
| warning | It is probably a fault, or information is missing. The help names the setting that supplies it. |
| note | Code that was not read may explain it, or it is probably meant. |

A rule's own severity is the highest that it gives. The tests lint each example below, and run those in
Python and C++ on PyTorch. The Python examples leave out these imports:

```python
{PYTHON_IMPORTS}```
"""


def page():
    rules = [rule for group in GROUPS for rule in all_rules().values() if rule.group == group]
    rows = (f"| [{r.name}](#{r.name}) | {r.group} | {r.severity} | {r.summary} |\n" for r in rules)
    parts = [_INTRODUCTION, "| Rule | Group | Severity | Finds |\n|---|---|---|---|\n" + "".join(rows)]
    for group, heading in GROUPS.items():
        parts.append(f"## {heading}\n")
        parts += (f"### {rule.name}\n\n{rule.documentation}\n" for rule in rules if rule.group == group)
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
