"""What `load` has to say."""

from msgspec import Struct

from opreg.analysis.core import Analysis
from opreg.diagnostics import Diagnostic
from opreg.loader.summary import LoadSummary, summarize
from opreg.model.declarations import NotRead


class LoadReport(Struct, frozen=True):
    diagnostics: list[Diagnostic]
    not_read: tuple[NotRead, ...]
    summary: LoadSummary


def load_report(analysis: Analysis) -> LoadReport:
    def compute() -> LoadReport:
        build = analysis.loaded
        return LoadReport(analysis.diagnostics, tuple(build.inventory.not_read), summarize(build))

    return analysis.cached("load", LoadReport, compute)
