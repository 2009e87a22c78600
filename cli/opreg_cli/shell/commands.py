"""The commands at the prompt, and how a line becomes one."""

import os
import re
import shlex

import click

from opreg.diagnostics import InputError
from opreg_cli import output
from opreg_cli.running import CONTEXT_SETTINGS, UNANSWERED, Commands, run
from opreg_cli.shell import edits
from opreg_cli.shell.session import ShellSession

_DEF = re.compile(r"\s*(?:opreg\s+)?def\s+([^-#'\"\s].*)")
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?)|#.*""")


class Leave(BaseException):
    """The user is done. Not an `Exception`, so that no handler of failures stops it."""


class _ShellCommands(Commands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*super().list_commands(ctx), *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or super().get_command(ctx, cmd_name)


@click.group(cls=_ShellCommands, commands=edits.COMMANDS, context_settings=CONTEXT_SETTINGS)
def group() -> None:
    """Every command of opreg, on inputs that stay loaded, and edits to try out.

    Tab completes, Ctrl-R searches the history, Ctrl-C cancels, Ctrl-D leaves.
    """


@group.command("help")
@click.argument("name", metavar="[COMMAND]", required=False)
@click.pass_context
def show_help(context: click.Context, name: str | None) -> int:
    """List the commands, or explain one."""
    return run([name, "--help"] if name else ["--help"], context.obj, group)


@group.command("exit")
def leave() -> None:
    """Leave the shell."""
    raise Leave


group.add_command(click.Command("quit", callback=leave.callback, hidden=True))


def run_line(line: str, session: ShellSession) -> int:
    try:
        words = words_of(line)
        if words[:1] == ["why"]:
            # The program that raised the error had no edits.
            session = session.without_edits()
        return run(words, session, group) if words else 0
    except InputError as error:
        output.error(error.message, error.help)
    except SystemExit:
        output.error("a kernel tried to end the process")
    return UNANSWERED


def words_of(line: str) -> list[str]:
    """As a POSIX shell splits it, but that a schema needs no quotes. A leading `opreg` is dropped."""
    if schema := _DEF.fullmatch(line.rstrip()):
        return ["def", _STRING_OR_COMMENT.sub(r"\1", schema[1]).rstrip()]
    try:
        words = shlex.split(line, comments=True)
    except ValueError as error:
        raise InputError(f"cannot read this line: {str(error).lower()}") from None
    return [os.path.expanduser(word) for word in (words[1:] if words[:1] == ["opreg"] else words)]
