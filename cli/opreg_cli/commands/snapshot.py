import click

from opreg.analysis.snapshot import take_snapshot
from opreg.diagnostics import counted
from opreg_cli import options, output


@click.command("snapshot")
@options.python_option
@click.option(
    "--import", "imports", multiple=True, metavar="MODULE", help="A module to import too; repeatable."
)
@options.output_option
def command(python: str | None, imports: tuple[str, ...], path: str | None) -> None:
    """Record a live PyTorch as one registry file.

    This runs the interpreter and the imported modules. Pass the file to --torch to use all of it as the
    base, or as an input to treat what the imports added as your own.
    """
    snapshot = take_snapshot(python, imports)
    output.write_file(
        path, snapshot.text, f": PyTorch {snapshot.torch}, {counted(snapshot.operators, 'operator')}"
    )
