import click
from msgspec.structs import replace

from opreg.analysis.request import Request
from opreg.analysis.target_list import list_targets
from opreg_cli import options, output
from opreg_cli.render.targets import render_targets
from opreg_cli.session import Session


@click.command("targets")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@click.option(
    "--all", "everything", is_flag=True, help="Show each target's files and flags, and all that was not read."
)
@options.formats()
@options.query_options
def command(
    session: Session, request: Request, paths: tuple[str, ...], everything: bool, output_format: str
) -> None:
    """List the targets that the project builds.

    They are those of [tool.opreg], else those of compile_commands.json, CMakeLists.txt and setup.py, which
    are read and never run. With no inputs, it looks at the current folder.
    """
    request = session.or_loaded(replace(request, inputs=paths + request.inputs))
    analysis = session.open(request, default_inputs=(".",))
    found = list_targets(analysis)
    output.notices(analysis.notices)
    if output_format == "json":
        gaps = [
            {"path": each.location.path, "line": each.location.line, "reason": each.reason}
            for each in found.gaps
        ]
        output.report(analysis, targets=found.targets, not_read=gaps)
    else:
        with output.page(analysis.title) as page:
            render_targets(page, found, everything)
