import sys

import click

from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg_cli import options
from opreg_cli.session import Session


@click.command("server")
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing. Some editors pass it.")
@options.path_arguments
def command(_: Session, request: Request) -> int:
    """A language server, on standard input and output.

    It checks what `lint` would check in each folder of the editor's workspace, with the unsaved edits.
    """
    if sys.stdin is None:
        raise InputError("standard input is closed, so no editor can talk to the server")
    from opreg_cli.server.features import serve

    return serve(request)
