"""Erases the marks of mutation in a copy of a project, and lets `lint --fix --unsafe-fixes` restore them.

`python -m tests.benchmarks.fixed_marks PROJECT`
"""

import argparse
import ast
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from opreg.source.kinds import kind_of
from tests.benchmarks.processes import OPREG

RULE = "undeclared-mutation"
MOST_LEFT = 0.05
_MARK = re.compile(rb"\bTensor ?(?:!(?!=)|\(\w+!\))")
_MUTATES_ARGS = re.compile(rb"""(?<=mutates_args=)(?:\[[^\]]*\]|\([^()]*\)|\{[^}]*\}|"unknown")""")


def erased(content):
    return _MUTATES_ARGS.sub(b"[]", _MARK.sub(b"Tensor", content))


def without_marks(path, content):
    """The same for two files that differ in nothing else. A call can gain the keyword, and so lines."""
    if path.suffix != ".py":
        return erased(content)
    tree = ast.parse(erased(content))
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        call.keywords = [each for each in call.keywords if each.arg != "mutates_args"]
    return ast.dump(tree), re.findall(rb"#.*", erased(content))


def lint(project, *options):
    command = [OPREG, "lint", "--format", "json", *options]
    return json.loads(subprocess.run(command, cwd=project, stdout=subprocess.PIPE).stdout)["diagnostics"]


def contents(project):
    return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def kinds(findings):
    return Counter((each["rule"], each["operator"], each["argument"]) for each in findings)


def measure(project):
    for path, content in contents(project).items():
        if kind_of(path.name) in ("c++", "python") and erased(content) != content:
            path.write_bytes(erased(content))
    before, found = contents(project), lint(project)
    left = lint(project, "--fix", "--unsafe-fixes")
    after = contents(project)
    lint(project, "--fix", "--unsafe-fixes")
    is_settled = contents(project) == after

    changed = [path for path in after if after[path] != before[path]]
    other_fixes = {
        project / e["path"] for f in found if f["fix"] and f["rule"] != RULE for e in f["fix"]["edits"]
    }
    strays = [
        path for path in changed if without_marks(path, before[path]) != without_marks(path, after[path])
    ]
    first, last = ([each for each in findings if each["rule"] == RULE] for findings in (found, left))
    safe = sum(bool(each["fix"] and each["fix"]["safe"]) for each in first)
    print(f"{RULE}: {len(first)} before, {safe} of them with a safe fix; {len(last)} after")
    for each in last:
        print("  left: {path}:{line}: {message}".format(**each))
    print(f"Files changed: {len(changed)}")
    for path in strays:
        reason = "the fix of another rule" if path in other_fixes else "NO REASON"
        print(f"  in more than marks, by {reason}: {path.relative_to(project)}")
    for finding in kinds(left) - kinds(found):
        print("New finding:", *filter(None, finding))
    print("A second run changed", "nothing" if is_settled else "SOMETHING")
    return is_settled and set(strays) <= other_fixes and len(last) <= MOST_LEFT * len(first)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        return not measure(shutil.copytree(parser.parse_args().project, Path(folder, "copy"), symlinks=True))


if __name__ == "__main__":
    raise SystemExit(main())
