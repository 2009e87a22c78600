"""What is found while typing, against the same files saved: `python -m tests.editor.random_typing DIR`."""

import re
import shutil
import tempfile
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

from opreg.analysis.request import Request
from opreg.editor.project import Project
from opreg.editor.records import Findings
from opreg.interruption import Interrupted
from tests.analysis.random_edits import Editor, main


class Typist(Editor):
    """It leaves every file in its place, as a buffer cannot take one away."""

    def rename(self, path):
        self._change_a_line(path, lambda line: re.sub(rb"\b(\w{4,})\b", rb"\1x", line, count=1))

    def delete(self, path):
        content = path.read_bytes()
        path.write_bytes(content[: self.chance.randrange(len(content) + 1)])


def differences(project, seed, rounds):
    """For each edit: which it was, and the findings and operators that only one side has.

    Each check is first interrupted somewhere. An early finding must be an old one, or be confirmed.
    """
    with tempfile.TemporaryDirectory() as folder:
        open_, saved = (shutil.copytree(project, Path(folder, side, "project")) for side in ("open", "saved"))
        typist, patience = Typist(saved, seed), repeat(False)
        typed_in = Project(Request(), str(open_), is_outdated=lambda: next(patience))
        before = typed_in.check(buffers := {}).diagnostics
        operators = typed_in.index().operators
        for _ in range(rounds):
            edit = typist.edit()
            paths = {open_ / e.relative_to(saved): e for e in (*typist.edited, *saved.rglob("*_copy.*"))}
            opened = {str(each): each.read_text(errors="replace") for each in paths if each.exists()}
            if opened.keys() - buffers.keys():
                typed_in.check(opened | buffers, looks_at_disk=False)
            buffers = {str(path): each.read_text(errors="replace") for path, each in paths.items()}
            early = typed_in.check_early(buffers) or Findings()
            patience = chain(repeat(False, int(typist.chance.expovariate(1 / 10) ** 2)), repeat(True))
            with suppress(Interrupted):
                typed_in.check(buffers, looks_at_disk=False)
            patience = repeat(False)
            live = typed_in.check(buffers, looks_at_disk=False).diagnostics
            operators = index.operators if (index := typed_in.index()) else operators
            # It never writes the cache, so it cannot keep a stale result in the same way.
            anew = Project(Request(), str(saved))
            found = {*live, *operators.values()} ^ {
                *anew.check({}).diagnostics,
                *anew.index().operators.values(),
            }
            known = {(each.rule, each.severity, each.message) for each in (*before, *live)}
            found |= {
                each for each in early.diagnostics if (each.rule, each.severity, each.message) not in known
            }
            before = live
            yield [edit], list(found)


if __name__ == "__main__":
    raise SystemExit(main(__doc__, differences, rounds=100))
