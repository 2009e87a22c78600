import textwrap
from pathlib import Path

import pytest

from tests.fixes.schemas import CHANGE


@pytest.fixture
def check(write, opreg_cli):
    """In each file, `«old→new»` is what the fixes change. `safe` says whether `--fix` alone does that."""

    def check_files(files, *, rule, safe=True):
        texts = {name: textwrap.dedent(text) for name, text in files.items()}
        before, after = (
            {name: CHANGE.sub(side, text) for name, text in texts.items()} for side in (r"\1", r"\2")
        )
        for name, text in before.items():
            write(name, text.encode())

        def lint(*options):
            result = opreg_cli("lint", "--torch", "2.13", "--format", "json", *options)
            assert result.status != 2, result.err
            return [each for each in result.json["diagnostics"] if each["rule"] == rule]

        def on_disk():
            return {name: Path(name).read_bytes().decode() for name in files}

        found = lint()
        assert found
        assert {each["fix"] and each["fix"]["safe"] for each in found} == {None if before == after else safe}
        if not safe:
            assert lint("--fix") == found
            assert on_disk() == before
        left = lint("--fix", *["--unsafe-fixes"] * (not safe))
        assert on_disk() == after
        assert left == (found if before == after else [])

    return check_files
