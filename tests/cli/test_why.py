import io
from pathlib import Path

import pytest

from opreg.analysis.plain_text import MAX_TEXT_BYTES

EXTENSION = Path(__file__).parents[2] / "registries" / "examples" / "extension.yaml"
ERROR = """Could not run 'acme::scale' ... from the 'CUDA' ... backends: [CPU].
CPU: registered at café.cpp:3 [kernel]"""


def test_standard_input(opreg_cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ERROR.encode())))
    result = opreg_cli("why")
    assert result.status == 0
    assert "acme::scale was called for CUDA" in result.out
    assert "CPU  café.cpp:3" in result.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_file_with_inputs(write, opreg_cli, encoding):
    write("log.txt", ERROR.replace("\n", "\r\n").encode(encoding))
    report = opreg_cli("why", "log.txt", "-r", EXTENSION, "--format", "json").json
    (explanation,) = report["explanations"]
    subject = [explanation[field] for field in ("kind", "operator", "key", "cause")]
    assert subject == ["missing-kernel", "acme::scale", "CUDA", "never-written"]


@pytest.mark.parametrize(
    ("content", "words"), [("KeyError: 3", "not recognised"), ("", "not recognised: the text is empty")]
)
def test_not_recognised_is_an_answer(write, opreg_cli, content, words):
    result = opreg_cli("why", write("log.txt", content))
    assert (result.status, result.err) == (0, "")
    assert words in result.out.splitlines()
    report = opreg_cli("why", "log.txt", "--format", "json").json
    assert (report["recognised"], report["explanations"]) == (False, [])


def test_too_much_text(write, opreg_cli):
    result = opreg_cli("why", write("log.txt", b"x" * (MAX_TEXT_BYTES + 1)))
    assert (result.status, result.out) == (2, "")
    assert "limit of 8 MiB" in result.err
