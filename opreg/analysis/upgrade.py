"""What a move from one PyTorch to another breaks in the inputs."""

from msgspec.structs import replace

from opreg.analysis.bases import BaseChoice
from opreg.analysis.core import Analysis
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.ranges import identities
from opreg.diagnostics import Diagnostic
from opreg.query.diff.upgrade import Break, break_of, broken_calls, unchecked_kernels


def upgrade_breaks(project: Analysis, old: Analysis, new: Analysis) -> list[Break] | None:
    """By line. None unless each side is a PyTorch alone: a version or a snapshot."""
    first, second = _as_base(old), _as_base(new)
    if first is None or second is None:
        return None
    before, after = project.on(first), project.on(second)
    known, found = _faults(before), _faults(after)
    calls = list(broken_calls(project.inputs.uses, before.base, after.base))
    # Lint reports an operator that is gone at its first use only, and `calls` holds them all.
    listed = {(each.path, each.line, each.rule) for each in calls}
    worse = (break_of(each) for identity, each in found.items() if _is_worse(each, known.get(identity)))
    faults = [each for each in worse if (each.path, each.line, each.rule) not in listed]
    mismatches = {(each.path, each.line) for each in faults if each.rule == "call-mismatch"}
    calls = [each for each in calls if each.rule or (each.path, each.line) not in mismatches]
    judged = {
        each.operator for each in (*known.values(), *found.values()) if each.rule == "parameter-mismatch"
    }
    kernels = [
        each
        for each in unchecked_kernels(after.loaded, before.base, after.base)
        if each.operator not in judged
    ]
    return sorted(
        {*faults, *calls, *kernels}, key=lambda each: (each.path, each.line, each.column, each.message)
    )


def _is_worse(now: Diagnostic, was: Diagnostic | None) -> bool:
    return was is None or (was.severity, now.severity) == ("warning", "error")


def _as_base(side: Analysis) -> BaseChoice | None:
    if not side.inputs.paths:
        return side.base_choice
    registries = side.inputs.registries
    is_snapshot = len(registries) == 1 and registries[0].header.is_snapshot and not side.inputs.has_sources
    return replace(side.base_choice, layers="all") if is_snapshot else None


def _faults(analysis: Analysis) -> dict[object, Diagnostic]:
    report = [] if analysis.inputs.is_empty else lint(analysis, LintFlags(use_baseline=False)).diagnostics
    faults = [each for each in report if each.severity != "note"]
    return dict(zip(identities(faults), faults, strict=True))
