import click

from opreg.analysis.request import Request
from opreg.query.listing import kernel_keys, matching
from opreg_cli import completion, options, output
from opreg_cli.render.listing import render_operators
from opreg_cli.session import Session


@click.command("ops")
@click.argument("pattern", required=False, shell_complete=completion.operators)
@click.option("--all", "everything", is_flag=True, help="Add the base's operators to the inputs' own.")
@options.formats()
@options.query_options
def command(
    session: Session, request: Request, pattern: str | None, everything: bool, output_format: str
) -> None:
    """List operators: the inputs' own, or with no inputs the base's.

    PATTERN is part of a name, or a glob such as 'aten::*_backward'.
    """
    analysis, dispatcher = session.query(request)
    own = dispatcher.changed_names()
    only_own = bool(analysis.inputs.paths or own) and not everything
    operators = [
        dispatcher.operator(name)
        for name in matching(own if only_own else dispatcher.operator_names(), pattern)
    ]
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
            render_operators(page, operators, only_own)
