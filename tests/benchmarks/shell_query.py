"""A query in a running shell on all of PyTorch, against the baseline."""

import contextlib
import io
import statistics
import time

from opreg.analysis.request import Request
from opreg_cli.shell.commands import run_line
from opreg_cli.shell.session import ShellSession
from tests.benchmarks.processes import over_baseline

LIMIT = 0.02
QUERIES = ("dispatch {} --tensor cuda", "dump-state {} --table")
# Each is asked for once, so that no answer is ready from an earlier round.
OPERATORS = ("add.Tensor", "mm", "linear", "relu", "cat", "sum", "conv2d", "softmax.int", "view")


def measure() -> list[tuple[str, float, float]]:
    """The median wall time of each kind of query, as (what, ratio, limit)."""
    session = ShellSession(Request(torch="2.16"), is_interactive=False)
    results = []
    for query in QUERIES:
        _seconds(query.format("aten::abs"), session)
        median = statistics.median(_seconds(query.format(f"aten::{name}"), session) for name in OPERATORS)
        results.append((f"shell: {query.format('OP')}", over_baseline(median), LIMIT))
    return results


def _seconds(line: str, session: ShellSession) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        status = run_line(line, session)
        seconds = time.perf_counter() - start
    if status > 1:
        raise RuntimeError(f"`{line}` was not answered")
    return seconds
