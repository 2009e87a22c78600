import sys

from opreg_cli import progress


def test_a_later_read_erases_its_line_too(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.progress_line() as update:
        pass
    update(1, 2)
    update(2, 2)
    line = "reading sources 1/2"
    assert capsys.readouterr().err == f"\r{line}\r\r{' ' * len(line)}\r"
