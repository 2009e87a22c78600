import click

from opreg.analysis.export import export
from opreg.analysis.project import Request
from opreg_cli import options, output
from opreg_cli.session import Session


@click.command("export")
@options.output_option
@options.path_arguments
def command(session: Session, request: Request, path: str | None) -> int:
    """Write one build of the inputs as one registry file.

    Says what it had to drop. Exits 1 if the inputs have errors.
    """
    project = session.open(request.or_remembered())
    result = export(project, path)
    output.notices([*project.notices, *(f"dropped {loss}" for loss in result.dropped)])
    output.write_file(path, result.text)
    return int(project.error_count > 0)
