import click

from opreg.analysis.operator_choice import list_operators
from opreg.analysis.request import Request
from opreg.query.listing import kernel_keys
from opreg_cli import completion, options, output
from opreg_cli.render.listing import render_operators
from opreg_cli.session import Session


@click.command("ops")
@click.argument("pattern", required=False, shell_complete=completion.operators)
@click.option("--all", "everything", is_flag=True, help="Add the base's operators to the inputs' own.")
@click.option("--unused", is_flag=True, help="Only those that the inputs define and never call.")
@options.formats()
@options.query_options
def command(
    session: Session,
    request: Request,
    pattern: str | None,
    everything: bool,
    unused: bool,
    output_format: str,
) -> None:
    """List operators: the inputs' own, or with no inputs the base's.

    PATTERN is part of a name, or a glob such as 'aten::*_backward'.
    """
    if unused and everything:
        raise click.UsageError("--unused lists only the inputs' operators, so it does not go with --all.")
    analysis, dispatcher = session.query(request, default_inputs=(".",) if unused else ())
    operators, only_own, notices = list_operators(
        analysis, dispatcher, pattern, everything=everything, unused=unused
    )
    output.notices(notices)
    if unused:
        session.other_internal_errors += analysis.inputs.internal_errors_of_uses
    if output_format == "json":
        rows = [
            {
                "name": each.name,
                "schema": each.definition and each.definition.schema,
                "kernels": kernel_keys(each),
            }
            for each in operators
        ]
        output.report(analysis, operators=rows)
    else:
        with output.page(analysis.title) as page:
            render_operators(page, operators, only_own, unused=unused)
