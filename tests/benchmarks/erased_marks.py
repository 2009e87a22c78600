"""How many arguments marked with `!` are found written: `python -m tests.benchmarks.erased_marks DIR...`.

Read in full, a body is judged without its own marks, so lint would report these with the marks erased.
"""

import argparse
import contextlib
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import LintContext

CPP, TRITON, PYTHON = "C++ schemas", "Python, reaching Triton", "other Python"


class Marked(NamedTuple):
    group: str
    operator: str
    argument: str
    verdict: str
    """`written` if any kernel of the operator, in any build, writes to it."""


def marked_in(folder):
    with contextlib.chdir(folder):
        analysis = Analysis(Request(inputs=(".",)))
        context = LintContext(replace(analysis.lint_inputs(), bodies=analysis.all_bodies().of))
        bodies, found = KernelBodies(context), set()
        for definition in context.defs:
            if definition.planned.declaration.marks_all:
                continue
            operator = bodies.of_operator(definition.name)
            group = TRITON if any(each.body.reaches_triton for each in operator.kernels) else PYTHON
            found |= {
                Marked(
                    CPP if definition.planned.dialect == "c++" else group,
                    str(definition.name),
                    each.name,
                    operator.effects[each.name].verdict,
                )
                for each in definition.schema.arguments
                if each.is_written and each.name in operator.effects
            }
    return sorted(found)


def recall(marked, group):
    """How many were found, and of how many."""
    verdicts = [each.verdict for each in marked if each.group == group]
    return verdicts.count("written"), len(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", metavar="DIR", type=Path, nargs="+")
    parser.add_argument("--list", action="store_true", help="print every miss too")
    options = parser.parse_args()
    groups, misses = (CPP, TRITON, PYTHON), []
    print(f"| Project | {' | '.join(groups)} |\n|---|---|---|---|")
    for project in options.projects:
        marked = marked_in(project)
        cells = ("{} of {}".format(*recall(marked, group)) for group in groups)
        print(f"| {project.name} | {' | '.join(cells)} |", flush=True)
        misses += (each for each in marked if each.verdict != "written")
    for each in misses if options.list else ():
        print(f"{each.group}: {each.operator} {each.argument}: {each.verdict}")


if __name__ == "__main__":
    main()
