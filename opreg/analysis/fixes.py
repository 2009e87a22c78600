"""The fixes of the findings that a lint run shows."""

from collections.abc import Mapping
from functools import cache as once

from opreg import cache
from opreg.analysis.core import Analysis
from opreg.diagnostics import Diagnostic, Fix
from opreg.model.repairs import ExtendMutatesArgs, Repair
from opreg.source.kinds import kind_of
from opreg.source.text import decoded

MAX_FIXED_BYTES = 256 * 2**20
"""More than any reader takes."""


def fixes_of(analysis: Analysis, repairs: Mapping[Diagnostic, Repair]) -> dict[Diagnostic, Fix]:
    """Only the inputs' own files are edited."""
    store, inputs = analysis.store, analysis.inputs
    own = {each.path for each in inputs.registries} | inputs.paths_read_in_full
    own.update(inputs.sources.targets_by_file if inputs.sources else ())
    repairs = {key: each for key, each in repairs.items() if all(e.location.path in own for e in each.steps)}
    if not repairs:
        return {}
    steps = [step for each in repairs.values() for step in each.steps]
    paths = {each.location.path for each in steps}
    paths |= {each.wrapper.path for each in steps if isinstance(each, ExtendMutatesArgs) and each.wrapper}
    content = once(lambda path: store.read_named(path, MAX_FIXED_BYTES) if store.is_file(path) else b"")

    def write_out() -> list[Fix | None]:
        from opreg.fixes.edits import fixes_for
        from opreg.fixes.texts import Text

        return fixes_for(
            [*repairs.values()], once(lambda path: Text(path, decoded(content(path), kind_of(path))))
        )

    digests = [(path, cache.digest(content(path))) for path in sorted(paths)]
    fixes = cache.kept(("fixes", [*repairs.values()], digests), list[Fix | None], write_out)
    return {key: fix for key, fix in zip(repairs, fixes, strict=True) if fix}
