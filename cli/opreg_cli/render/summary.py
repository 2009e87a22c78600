"""What `load` found."""

from collections.abc import Sequence

from opreg.diagnostics import Diagnostic, counted, listed
from opreg.loader.summary import LoadSummary
from opreg_cli.page import Cell, Page, comma_list
from opreg_cli.render.diagnostics import tally


def render_summary(page: Page, summary: LoadSummary, diagnostics: Sequence[Diagnostic]) -> None:
    page.gap()
    rows: list[list[Cell]] = [
        [
            (each.name, "key"),
            counted(each.operators, "operator") if each.operators else ("no defs", "dim"),
            comma_list([f"{key} {count:,}" for key, count in each.kernels.items()])
            if each.kernels
            else ("no kernels", "dim"),
        ]
        for each in summary.namespaces
    ]
    if summary.fallbacks:
        rows.append([("_", "key"), counted(len(summary.fallbacks), "fallback"), ", ".join(summary.fallbacks)])
    page.table(rows)
    page.gap()
    parts = [counted(summary.operators, "operator"), counted(summary.kernels, "kernel")]
    parts += [counted(len(summary.fallbacks), "fallback")] if summary.fallbacks else []
    others = f" ({summary.alternatives:,} more in other builds)" if summary.alternatives else ""
    lead = f"Loaded {listed(parts)} from {counted(summary.files, 'file')}{others}: "
    verdict, style = tally(diagnostics)
    if page.width and len(lead + verdict) >= page.width:
        page.paragraph((f"{lead}{verdict}.", style))
    else:
        page.line(lead, (f"{verdict}.", style))
