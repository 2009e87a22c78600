"""The entry point."""

import gc
import io
import os
import sys
from typing import NoReturn

import click

from opreg.analysis.memo import RARE_COLLECTION
from opreg_cli.running import CONTEXT_SETTINGS, Commands, run
from opreg_cli.session import Session


class _WithShell(Commands):
    """The shell runs the other commands, so it stands above them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*super().list_commands(ctx), "shell"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != "shell":
            return super().get_command(ctx, cmd_name)
        from opreg_cli.shell.command import command

        return command


@click.group("opreg", cls=_WithShell, context_settings=CONTEXT_SETTINGS)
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
    gc.set_threshold(*RARE_COLLECTION)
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
