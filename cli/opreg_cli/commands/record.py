import click

from opreg.analysis.record import check_output, record
from opreg.diagnostics import counted
from opreg_cli import options, output


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.option(
    "-o", "--output", "path", required=True, type=click.Path(readable=False), metavar="FILE", help="The list."
)
@options.python_option
@click.argument(
    "words", nargs=-1, required=True, type=click.Path(readable=False), metavar="-- SCRIPT [ARG]..."
)
def command(path: str, python: str | None, words: tuple[str, ...]) -> None:
    """List the kernels that a script needs of a new backend.

    This runs the script, or `-m MODULE`, on the CPU, and needs no backend. Pass the list to
    `coverage --backend KEY --ops FILE`.
    """
    # Said now, and not after a long run.
    check_output(path)
    recording = record(python, words)
    output.write_file(
        path, recording.text, f": PyTorch {recording.torch}, {counted(len(recording.calls), 'operator')}"
    )
