"""Lints a few operators, at a fraction of the cost of all."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.diagnostics import Diagnostic
from opreg.schema import OperatorName


def lint_operators(
    analysis: Analysis, operators: Collection[OperatorName]
) -> tuple[list[Diagnostic], Callable[[Diagnostic], bool]]:
    """What `lint` finds about them and those that they depend on; and a test for a finding about these.

    It gives no fixes, which can depend on any other operator.
    """
    part = _with_callees(analysis, set(operators))
    covers = part.loaded.covers

    def is_covered(finding: Diagnostic) -> bool:
        return finding.operator is not None and covers(OperatorName.split(finding.operator))

    found = filter(is_covered, lint(part, LintFlags()).diagnostics)
    return [replace(each, fix=None) for each in found], is_covered


def _with_callees(analysis: Analysis, operators: set[OperatorName]) -> Analysis:
    """What a kernel does to an argument depends on the operators to which it passes it."""
    while True:
        part = analysis.about(operators)
        bodies = part.all_bodies(trusts_marks=True).by_kernel.values()
        called = {each for body in bodies for each in body.callees if not part.loaded.covers(each)}
        if not called:
            return part
        operators |= called
