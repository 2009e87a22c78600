import click

from opreg.analysis.request import Request
from opreg.dispatcher.dumps import dump_state, dump_table
from opreg_cli import completion, options, output
from opreg_cli.render.operator import operator_json, render_state, render_table
from opreg_cli.session import Session


@click.command("dump-state")
@click.argument("operator", metavar="[OP]", required=False, shell_complete=completion.operators)
@click.option("--table", is_flag=True, help="The computed table, with the reason for each slot.")
@click.option("--all", "everything", is_flag=True, help="Every operator, in place of OP.")
@options.formats("torch")
@options.query_options
def command(
    session: Session,
    request: Request,
    operator: str | None,
    table: bool,
    everything: bool,
    output_format: str,
) -> None:
    """Show an operator's schema and kernels, or its table.

    With --format torch, the text is that of torch._C._dispatch_dump, or with --table of
    _dispatch_dump_table.
    """
    if everything == (operator is not None):
        raise click.UsageError("name one operator, or give --all.")
    analysis, dispatcher = session.query(request)
    operators = [
        dispatcher.operator(name)
        for name in ([operator] if operator is not None else dispatcher.operator_names())
    ]
    if output_format == "json":
        output.report(analysis, operators=[operator_json(each) for each in operators])
    elif output_format == "torch":
        dump = dump_table if table else dump_state
        output.write_verbatim(
            "".join((f"# {each.name}\n" if everything else "") + dump(each) for each in operators)
        )
    else:
        with output.page(analysis.title) as page:
            for each in operators:
                if everything:
                    page.gap()
                (render_table if table else render_state)(page, each)
