import click

from opreg.analysis.project import Request
from opreg.diagnostics import InputError
from opreg.loader.summary import summarize
from opreg_cli import options, output
from opreg_cli.render.diagnostics import diagnostic_json, not_read_json, render_diagnostics, render_not_read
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
    request = request.or_remembered()
    project = session.open(request)
    loaded = project.loaded
    project.store_outcome()
    output.notices(project.notices)
    try:
        session.remember(request)
    except InputError as error:
        output.notices([f"{error.message}, so nothing is remembered; give later commands `-r PATH`"])
    diagnostics, summary = project.diagnostics, summarize(loaded)
    if output_format == "json":
        output.report(
            project,
            diagnostics=[diagnostic_json(each) for each in diagnostics],
            not_read=[not_read_json(each) for each in loaded.inventory.not_read],
            summary=summary,
        )
    else:
        with output.page(project.title) as page:
            render_diagnostics(page, diagnostics)
            render_summary(page, summary, diagnostics)
            render_not_read(page, loaded.inventory.not_read, list_not_read)
    return int(project.error_count > 0)
