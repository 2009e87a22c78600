import click

from opreg.analysis.load_report import load_report
from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg_cli import options, output
from opreg_cli.render.diagnostics import render_diagnostics, render_not_read
from opreg_cli.render.diagnostics_json import diagnostic_json, not_read_json
from opreg_cli.render.summary import render_summary
from opreg_cli.session import Session


@click.command("load")
@click.option(
    "--not-read", "list_not_read", is_flag=True, help="List what could not be read, with file:line."
)
@options.formats()
@options.path_arguments
def command(session: Session, request: Request, list_not_read: bool, output_format: str) -> int:
    """Register files and folders, and remember them.

    Reports everything that PyTorch would refuse. Later commands in this folder and below use the same
    inputs, until `opreg unload`. Exits 1 if there are errors.
    """
    request = request.or_remembered(session.store)
    analysis = session.open(request)
    report = load_report(analysis)
    output.notices(analysis.notices)
    try:
        session.remember(request)
    except InputError as error:
        output.notices([f"{error.message}, so nothing is remembered; give later commands `-r PATH`"])
    if output_format == "json":
        output.report(
            analysis,
            diagnostics=[diagnostic_json(each) for each in report.diagnostics],
            not_read=[not_read_json(each) for each in report.not_read],
            summary=report.summary,
        )
    else:
        with output.page(analysis.title) as page:
            render_diagnostics(page, analysis.store, report.diagnostics)
            render_summary(page, report.summary, report.diagnostics)
            render_not_read(page, report.not_read, list_not_read)
    return int(analysis.error_count > 0)
