import click

from opreg.analysis.request import Request
from opreg.query.call_context import call_context_of
from opreg_cli import completion, options, output
from opreg_cli.session import Session


# Unknown options reach ARG, so that a negative number can be one.
@click.command("call", context_settings={"ignore_unknown_options": True})
@click.argument("operator", metavar="OP", shell_complete=completion.operators)
@click.argument("arguments", nargs=-1, metavar="[ARG]...")
@options.tensor_options
@click.option("--backward", is_flag=True, help="Then find the gradients of the sum of the results.")
@click.option("--hooks", is_flag=True, help="Install saved-tensor hooks, to show each pack and unpack.")
@options.formats()
@options.query_options
def command(
    session: Session,
    request: Request,
    operator: str,
    arguments: tuple[str, ...],
    tensors: tuple[str, ...],
    under: tuple[str, ...],
    backward: bool,
    hooks: bool,
    output_format: str,
) -> int:
    """Run a call on NumPy-backed tensors.

    Each ARG is JSON, or NAME=JSON; a tensor is nested lists. Imports and runs the registry's `python:`
    kernels, and shows the steps that ran. Exits 1 if the call fails.
    """
    # Listing the commands imports this module, and should not import NumPy.
    from opreg.query.run import run_call
    from opreg.runtime import Runtime
    from opreg_cli.render.run import render_run, run_json

    analysis, dispatcher = session.query(request)
    call_context = call_context_of(
        dispatcher.base, tensors=tensors, under=under, backend_names=analysis.backend_names
    )
    called = dispatcher.operator(operator)
    with output.printing_to_stderr():
        run = run_call(Runtime(dispatcher), called, arguments, call_context, backward=backward, hooks=hooks)
    if output_format == "json":
        output.report(analysis, **run_json(run))
    else:
        with output.page(analysis.title) as page:
            render_run(page, called, run)
    return int(run.outcome != "ok")
