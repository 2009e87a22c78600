import click

from opreg.analysis.request import Request
from opreg.analysis.where import where
from opreg_cli import completion, options, output
from opreg_cli.render.where import places_json, render_places
from opreg_cli.session import Session


@click.command("where")
@click.argument("operator", metavar="OP", shell_complete=completion.own_operators)
@options.formats()
@options.query_options
def command(session: Session, request: Request, operator: str, output_format: str) -> None:
    """Show all places of an operator.

    These are its defs, its kernels with their functions, what those do to each tensor, and its callers, in
    every build. A name without an overload means all of them. With no inputs, it looks at the current folder.
    """
    analysis = session.open(session.or_loaded(request), default_inputs=(".",))
    operators, notices = where(analysis, operator)
    session.other_internal_errors += analysis.inputs.internal_errors_of_uses
    output.notices([*analysis.notices, *notices])
    if output_format == "json":
        output.report(analysis, operators=list(map(places_json, operators)))
    else:
        with output.page(analysis.title) as page:
            for each in operators:
                render_places(page, each)
