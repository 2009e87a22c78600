"""The shell with piped input."""

import sys

from opreg_cli.running import INTERRUPTED
from opreg_cli.shell.commands import Leave, run_line
from opreg_cli.shell.session import ShellSession


def run_script(session: ShellSession) -> int:
    """Runs every line, and returns the worst exit status."""
    # A command that read standard input would swallow the rest of the script.
    worst, script, sys.stdin = 0, sys.stdin, None
    try:
        while worst != INTERRUPTED and (line := script.buffer.readline()):
            worst = max(worst, run_line(line.decode("utf-8-sig", "replace"), session))
    except Leave:
        pass
    finally:
        sys.stdin = script
    return worst
