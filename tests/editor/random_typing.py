"""What is found while typing, against the same files saved: `python -m tests.editor.random_typing DIR`."""

import re
import shutil
import tempfile
from pathlib import Path

from opreg.analysis.request import Request
from opreg.editor.project import Project
from tests.analysis.random_edits import Editor, main


class Typist(Editor):
    """It leaves every file in its place, as a buffer cannot take one away."""

    def rename(self, path):
        self._change_a_line(path, lambda line: re.sub(rb"\b(\w{4,})\b", rb"\1x", line, count=1))

    def delete(self, path):
        content = path.read_bytes()
        path.write_bytes(content[: self.chance.randrange(len(content) + 1)])


def differences(project, seed, rounds):
    """For each edit: which it was, and the findings and operators that only one side has."""
    with tempfile.TemporaryDirectory() as folder:
        open_, saved = (shutil.copytree(project, Path(folder, side, "project")) for side in ("open", "saved"))
        typist, typed_in = Typist(saved, seed), Project(Request(), str(open_))
        typed_in.check({})
        operators = typed_in.index().operators
        for _ in range(rounds):
            edit = typist.edit()
            paths = {*typist.edited, *saved.rglob("*_copy.*")}
            buffers = {str(open_ / e.relative_to(saved)): e.read_text(errors="replace") for e in paths}
            live = typed_in.check(buffers, looks_at_disk=False).diagnostics
            operators = index.operators if (index := typed_in.index()) else operators
            # It never writes the cache, so it cannot keep a stale result in the same way.
            anew = Project(Request(), str(saved))
            found = {*live, *operators.values()} ^ {
                *anew.check({}).diagnostics,
                *anew.index().operators.values(),
            }
            yield [edit], list(found)


if __name__ == "__main__":
    raise SystemExit(main(__doc__, differences, rounds=100))
