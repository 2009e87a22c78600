import click

from opreg.analysis.export import export
from opreg.analysis.request import Request
from opreg_cli import options, output
from opreg_cli.session import Session


@click.command("export")
@options.output_option
@options.path_arguments
def command(session: Session, request: Request, path: str | None) -> int:
    """Write one build of the inputs as one registry file.

    Says what it had to drop. Exits 1 if the inputs have errors.
    """
    analysis = session.open(request.or_remembered(session.store))
    result = export(analysis, path)
    output.notices([*analysis.notices, *(f"dropped {loss}" for loss in result.dropped)])
    output.write_file(path, result.text)
    return int(analysis.error_count > 0)
