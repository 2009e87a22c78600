import os
import subprocess
import sys

import pytest

ANSWERED = ["dump-state", "aten::mm"]
UNANSWERED = ["dump-state", "aten::no_such_operator"]


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor between fork and exec")
@pytest.mark.parametrize("is_closed", [True, False], ids=["closed", "broken pipe"])
@pytest.mark.parametrize(
    ("descriptor", "arguments", "status"),
    [(1, ANSWERED, 0), (1, ["--help"], 0), (1, ["lint", "--help"], 0), (2, UNANSWERED, 2)],
)
def test_a_stream_that_nobody_reads_changes_no_status(descriptor, arguments, status, is_closed):
    def cut_off():
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, descriptor)
        if is_closed:
            os.close(descriptor)

    command = [sys.executable, "-m", "opreg_cli", *arguments]
    result = subprocess.run(command, capture_output=True, preexec_fn=cut_off, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (status, b"", b"")
