"""The entry point."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from opreg_cli.running import CONTEXT_SETTINGS, Commands, run
from opreg_cli.session import Session

_SESSIONS = ("server", "shell")


class _WithSessions(Commands):
    """Adds the commands that take over standard input, and so are not among the shell's own."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*super().list_commands(ctx), *_SESSIONS])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SESSIONS:
            return super().get_command(ctx, cmd_name)
        command: click.Command = import_module(f"opreg_cli.{cmd_name}.command").command
        return command


@click.group("opreg", cls=_WithSessions, context_settings=CONTEXT_SETTINGS)
@click.version_option(package_name="opreg", message="opreg %(version)s")
def cli() -> None:
    """Inspect and lint PyTorch operator registrations, with no build, no GPU and no PyTorch.

    \b
    Try:  opreg dispatch aten::add.Tensor --tensor cuda
          opreg dump-state aten::linear --table
          opreg lint .

    Exit status: 0 fine, 1 the answer is bad news, 2 the question could not be answered.
    """


def main() -> NoReturn:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed when the process started.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if "_OPREG_COMPLETE" in os.environ:
        from opreg_cli.completion_protocols import install

        install()
    status = run(sys.argv[1:], Session(), cli)
    gc.freeze()
    sys.exit(status)
