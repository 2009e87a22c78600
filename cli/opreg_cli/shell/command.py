import sys

import click

from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg_cli import options, output
from opreg_cli.session import Session


@click.command("shell")
@options.query_options
def command(_: Session, request: Request) -> int:
    """Every command at a prompt, and what-if edits.

    The inputs stay loaded, and are read again when they change. `def`, `impl` and `fallback` try out a
    registration. With piped input it runs each line, and exits with the worst status among them.
    """
    from opreg_cli.shell.session import ShellSession

    if sys.stdin is None:
        raise InputError("standard input is closed, so there are no commands to read")
    session = ShellSession(request, is_interactive=sys.stdin.isatty())
    title = session.open_loaded().title
    if not session.is_interactive:
        from opreg_cli.shell.script import run_script

        return run_script(session)
    from opreg_cli.shell.prompt import interact

    with output.page(title) as page:
        page.line("`help` lists the commands; Tab completes; Ctrl-D leaves.")
    interact(session)
    return 0
