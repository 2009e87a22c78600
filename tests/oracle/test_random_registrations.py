import json
import subprocess
import sys
from pathlib import Path


def test_random_sequences_agree_on_acceptance_dumps_and_calls(live_snapshot):
    command = [sys.executable, "-m", "tests.oracle.random_registrations", live_snapshot, "1500"]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert finished.returncode == 0, finished.stderr[-4000:]
    tally = json.loads(finished.stdout)
    assert tally["sequences"] == 1500
    # The run proves something only if it met each kind of case often.
    assert min(tally[kind] for kind in ("accepted", "refused", "calls", "slots", "stale slots")) > 50
