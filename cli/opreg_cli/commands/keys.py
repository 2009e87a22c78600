import click

from opreg.analysis.request import Request
from opreg.query.listing import list_keys
from opreg_cli import options, output
from opreg_cli.render.listing import render_keys
from opreg_cli.session import Session


@click.command("keys")
@options.formats()
@options.query_options
def command(session: Session, request: Request, output_format: str) -> None:
    """List the dispatch keys, their fallbacks, and the aliases."""
    analysis, dispatcher = session.query(request)
    keys = list_keys(dispatcher)
    if output_format == "json":
        output.report(analysis, keys=keys)
    else:
        with output.page(analysis.title) as page:
            render_keys(page, keys, dispatcher.keys)
