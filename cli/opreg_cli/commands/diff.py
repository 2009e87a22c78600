import click

from opreg.analysis.comparison import compare_sides
from opreg.analysis.request import Request
from opreg_cli import completion, options, output
from opreg_cli.render.diff import render_breaks, render_diff
from opreg_cli.session import Session


@click.command("diff")
@click.argument("old", metavar="A", shell_complete=completion.sides)
@click.argument("new", metavar="B", shell_complete=completion.sides)
@click.option("--exit-code", is_flag=True, help="Exit 1 if there are differences.")
@click.option("--all", "everything", is_flag=True, help="Show every difference.")
@options.formats()
@options.query_options
def command(
    session: Session,
    request: Request,
    old: str,
    new: str,
    exit_code: bool,
    everything: bool,
    output_format: str,
) -> int:
    """Compare two versions or inputs.

    A and B are each a bundled version, a snapshot, a registry or a source tree. Only an explicit -r counts
    here: it narrows the answer to the operators that those inputs define or implement, and between two
    versions or snapshots it lists the lines that the upgrade breaks.
    """
    comparison = compare_sides(session.store, old, new, request, session.open)
    first, second, sides, diff, only, breaks = comparison
    output.notices(
        f"{name}: {notice}" for name, each in ((old, first), (new, second)) for notice in each.query_notices
    )
    if output_format == "json":
        output.report(
            second,
            inputs=[*first.inputs.paths, *second.inputs.paths],
            old={"torch": first.version, "inputs": first.inputs.paths},
            new={"torch": second.version, "inputs": second.inputs.paths},
            narrowed_to=None if only is None else sorted(only.operators),
            breaks=breaks,
            **output.fields_of(diff),
        )
    else:
        with output.page(f"{first.title} -> {second.title}") as page:
            render_breaks(page, breaks)
            render_diff(page, diff, sides, None if only is None else len(only.operators), everything)
    return int(exit_code and comparison.differs)
