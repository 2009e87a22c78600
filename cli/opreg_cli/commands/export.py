import click

from opreg.workspace.export import export
from opreg.workspace.files import write_atomically
from opreg.workspace.project import Request
from opreg_cli import options, output
from opreg_cli.session import Session


@click.command("export")
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Default: standard output.",
)
@options.path_arguments
def command(session: Session, request: Request, path: str | None) -> int:
    """Write one build of the inputs as one registry file.

    Says what it had to drop. Exits 1 if the inputs have errors.
    """
    project = session.open(request.or_remembered())
    result = export(project, path)
    output.notices([*project.notices, *(f"dropped {loss}" for loss in result.dropped)])
    if path is None:
        output.write_file_content(result.text)
    else:
        write_atomically(path, result.text.encode())
        output.notices([f"wrote {path}"])
    return int(any(each.severity == "error" for each in project.loaded.diagnostics))
