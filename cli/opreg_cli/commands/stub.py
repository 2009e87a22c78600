import click

from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg.source.files import has_content
from opreg.writers.stubs import Language, stubs
from opreg_cli import completion, options, output
from opreg_cli.session import Session


@click.command("stub")
@click.argument("operators", nargs=-1, required=True, metavar="OP...", shell_complete=completion.operators)
@click.option(
    "--key",
    required=True,
    metavar="KEY",
    shell_complete=completion.keys,
    help="Where to register the kernels, such as PrivateUse1.",
)
@click.option(
    "--language",
    type=click.Choice(["c++", "python"], case_sensitive=False),
    default="c++",
    help="Default: c++. For Meta, python gives fakes.",
)
@options.output_option
@options.query_options
def command(
    session: Session,
    request: Request,
    operators: tuple[str, ...],
    key: str,
    language: Language,
    path: str | None,
) -> None:
    """Write kernels to fill in, with their registration.

    The result is one file that compiles or imports. Each kernel has the exact signature, and only raises.
    """
    if path and has_content(path):
        help = "name a new file, or remove this one if it has no kernels that you filled in"
        raise InputError(f"{path} exists, and stubs would replace what it holds", help=help)
    _, dispatcher = session.query(request)
    result = stubs(dispatcher, operators, key, language)
    output.notices(result.notices)
    output.write_file(path, result.text)
