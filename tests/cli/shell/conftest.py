import pytest

from opreg.analysis.request import Request
from opreg_cli.shell.commands import run_line
from opreg_cli.shell.session import ShellSession
from tests.conftest import Result

ACME = """\
libraries:
  - kind: def
    namespace: acme
    ops:
      - scale(Tensor x) -> Tensor
      - {schema: twice(Tensor x) -> Tensor, impl: {kernel: twice}}
    impls:
      - {op: scale, key: CPU}
      - {op: scale, fake: true}
"""


@pytest.fixture
def acme(write):
    return write("acme.yaml", ACME)


@pytest.fixture
def shell(acme, capsys, monkeypatch):
    """Runs lines in one shell on acme.yaml, and gives the result of the last."""
    monkeypatch.setenv("OPREG_TRACEBACK", "1")
    session = ShellSession(Request(inputs=(acme,)), is_interactive=False)

    def enter(*lines):
        for line in lines:
            capsys.readouterr()
            status = run_line(line, session)
        return Result(status, *capsys.readouterr())

    return enter
