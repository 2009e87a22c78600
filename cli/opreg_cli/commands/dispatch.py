import click

from opreg.analysis.request import Request
from opreg.query.call_context import call_context_of
from opreg.query.call_tree import tree_below
from opreg.query.trace import trace_call
from opreg_cli import completion, options, output
from opreg_cli.render.call_tree import render_call_tree
from opreg_cli.render.trace import render_trace
from opreg_cli.session import Session


def _keys_option(name: str, help: str) -> options.Decorator:
    return click.option(name, multiple=True, metavar="A,B", shell_complete=completion.keys, help=help)


@click.command("dispatch")
@click.argument("operator", metavar="OP", shell_complete=completion.operators)
@_keys_option("--keys", "The call's key set, taken as given: no thread state is added.")
@options.tensor_options
@_keys_option("--include", "Keys for the thread's include set.")
@_keys_option("--exclude", "Keys for the thread's exclude set, which wins.")
@options.formats()
@options.query_options
def command(
    session: Session,
    request: Request,
    operator: str,
    keys: tuple[str, ...],
    tensors: tuple[str, ...],
    under: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    output_format: str,
) -> int:
    """Simulate a call, step by step.

    Shows which kernels it reaches and why, or why it fails. For a factory operator, --tensor is the
    requested device. Exits 1 if the call would fail.
    """
    analysis, dispatcher = session.query(request)
    call_context = call_context_of(
        dispatcher.base,
        keys=keys or None,
        tensors=tensors,
        under=under,
        include=include,
        exclude=exclude,
        backend_names=analysis.backend_names,
    )
    called = dispatcher.operator(operator)
    trace = trace_call(dispatcher, called, call_context)
    tree = tree_below(dispatcher, trace)
    if output_format == "json":
        output.report(analysis, **output.fields_of(trace), observed=tree)
    else:
        with output.page(analysis.title) as page:
            render_trace(page, dispatcher, trace)
            if tree:
                render_call_tree(page, tree)
    return int(trace.outcome != "ok")
