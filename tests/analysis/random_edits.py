"""Warm answers against cold ones, in a copy of any project: `python -m tests.analysis.random_edits DIR`."""

import argparse
import difflib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from opreg.source.kinds import kind_of

COMMANDS = [("load", ".", "--not-read"), ("lint", "--format", "json"), ("ops", "-r", ".", "--format", "json")]
TELLING = re.compile(rb"TORCH_LIBRARY|torch\.library|torch\.ops|custom_op|register_|\.impl\(|\.def(ine)?\(")


class Editor:
    """Most edits fall on lines that register, and on files that a registering file names."""

    def __init__(self, root, seed):
        self.chance = random.Random(seed)
        paths = sorted(
            path
            for path in root.rglob("*")
            if path.is_file() and (kind_of(path.name) or path.name == "CMakeLists.txt")
        )
        self.originals = {path: path.read_bytes() for path in paths}
        telling = [path for path, content in self.originals.items() if TELLING.search(content)]
        words = {word for path in telling for word in re.findall(rb"\w+", self.originals[path])}
        named = [
            path for path in paths if path.stem.encode() in words or path.stem in ("setup", "CMakeLists")
        ]
        self.groups = [group for group in (telling, telling, named) if group]
        self.edited = []

    def edit(self):
        """Makes one, and says which."""
        chance = self.chance
        path = chance.choice(chance.choice([*self.groups, self.edited or self.groups[0]]))
        self.edited.append(path)
        kinds = [self.comment, self.comment, self.cut, self.repeat, self.misspell, self.restore]
        change = (
            chance.choice([*kinds, self.rename, self.copy, self.delete]) if path.exists() else self.restore
        )
        change(path)
        return f"{change.__name__} {path.name}"

    def comment(self, path):
        mark = b"//" if kind_of(path.name) == "c++" else b"#"
        self._change_a_line(path, lambda line: mark + b" library\n" + line)

    def cut(self, path):
        self._change_a_line(path, lambda line: b"")

    def repeat(self, path):
        self._change_a_line(path, lambda line: line * 2)

    def misspell(self, path):
        self._change_a_line(path, lambda line: re.sub(rb"(\w+)(\W*)$", rb"\1x\2", line))

    def restore(self, path):
        path.write_bytes(self.originals[path])

    def rename(self, path):
        path.replace(path.with_stem(f"{path.stem}_moved"))

    def copy(self, path):
        shutil.copy(path, path.with_stem(f"{path.stem}_copy"))

    def delete(self, path):
        path.unlink()

    def _change_a_line(self, path, change):
        lines = path.read_bytes().splitlines(keepends=True) or [b"\n"]
        telling = [index for index, line in enumerate(lines) if TELLING.search(line)]
        index = self.chance.choice(self.chance.choice([telling or [0], range(len(lines))]))
        lines[index] = change(lines[index])
        path.write_bytes(b"".join(lines))


def answers(root, home):
    environment = os.environ | {"XDG_CACHE_HOME": str(home), "XDG_STATE_HOME": str(home)}
    lines = []
    for command in COMMANDS:
        run = subprocess.run(
            [sys.executable, "-m", "opreg_cli", *command],
            cwd=root,
            env=environment,
            capture_output=True,
            text=True,
        )
        lines += [f"{command[0]}: {run.returncode}", *run.stdout.splitlines(), *run.stderr.splitlines()]
    return lines


def differences(project, seed, rounds):
    """For each round of edits: which they were, and the lines in which the answers differ."""
    with tempfile.TemporaryDirectory() as folder:
        root, warm, cold = (Path(folder, name) for name in ("project", "warm", "cold"))
        editor = Editor(shutil.copytree(project, root), seed)
        answers(root, warm)
        for _ in range(rounds):
            edits = [editor.edit() for _ in range(editor.chance.randint(1, 3))]
            # Time stamps are trusted only once they are two seconds old, so both ways are tried.
            time.sleep(editor.chance.choice([0, 2.1]))
            yield (
                edits,
                list(difflib.unified_diff(answers(root, warm), answers(root, cold), lineterm="", n=1)),
            )
            shutil.rmtree(cold)


def main(description, differences, rounds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("project", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=rounds)
    options = parser.parse_args()
    failed = False
    for edits, lines in differences(options.project, options.seed, options.rounds):
        print(", ".join(edits), *(lines[:30] or ["  same"]), sep="\n" if lines else ":", flush=True)
        failed |= bool(lines)
    return failed


if __name__ == "__main__":
    raise SystemExit(main(__doc__, differences, rounds=30))
