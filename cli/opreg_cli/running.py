"""Finds a command, and turns every failure into a message and an exit status."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from opreg.analysis.inputs import REPORT_IT
from opreg.diagnostics import OpregError, did_you_mean
from opreg_cli import commands, output
from opreg_cli.session import Session

UNANSWERED = 2
INTERRUPTED = 130
CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"]}


class Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = [
            name.removesuffix(".py") for name in os.listdir(commands.__path__[0]) if name.endswith(".py")
        ]
        return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _unread_help_ignored(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # A broken pipe in a command's own work must not pass for success.
        if set(ctx.args).isdisjoint(ctx.help_option_names):
            return super().invoke(ctx)
        with _unread_help_ignored(ctx):
            return super().invoke(ctx)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing and args[0] not in self.list_commands(ctx):
            suggestion = did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f"there is no command {args[0]!r}" + (f"; {suggestion}" if suggestion else "."))
        return super().resolve_command(ctx, args)


@contextmanager
def _unread_help_ignored(context: click.Context) -> Iterator[None]:
    """click prints the help and the version itself, and would exit with 1 if nobody listens."""
    try:
        yield
    except BrokenPipeError:
        output.discard(sys.stdout)
        context.exit()


def run(arguments: Sequence[str], session: Session, group: click.Group) -> int:
    """Runs one command line, and returns its exit status."""
    status = _run(arguments, session, group)
    errors = session.take_internal_errors()
    if not errors or status == INTERRUPTED:
        return status
    for each in errors:
        output.error(str(each), REPORT_IT if each is errors[-1] else None)
    return UNANSWERED


def _run(arguments: Sequence[str], session: Session, group: click.Group) -> int:
    try:
        settings = session.context_settings()
        return int(group.main(list(arguments), "opreg", standalone_mode=False, **settings) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        output.write_to(sys.stderr, error.format_message() + "\n")
    except click.UsageError as error:
        usage = f"see `{error.ctx.command_path} --help`" if error.ctx else None
        output.error(error.format_message(), usage)
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except OpregError as error:
        output.error(error.message, error.help)
    except OSError as error:
        output.error(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        )
    except Exception as error:
        if os.environ.get("OPREG_TRACEBACK"):
            raise
        help = "this is a fault in opreg; set OPREG_TRACEBACK=1 for the details, and please report it"
        output.error(f"internal error: {type(error).__name__}: {error}", help)
    return UNANSWERED
