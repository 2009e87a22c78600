"""What opreg finds in real projects, by identity: `python -m tests.benchmarks.corpus DIR`.

DIR holds one folder of sources for each project. A plain text search gives the names that are written out
in registering statements, and each must be read or listed as not read. `--save` and `--compare` pin every
registration and finding, so that the effect of a change to opreg can be read line by line.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from opreg.analysis.core import Analysis
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.request import Request
from opreg.loader.planning import PlannedDef, PlannedImpl
from opreg.source.store import FileStore

_NAME = r"""\s*(?:TORCH_SELECTIVE_\w+\(\s*)?r?["']+(?:\w+::)?(\w+)"""
_CPP_SEARCHES = [
    ("def", rf"""\.def\({_NAME}(?:\.\w+)?\("""),
    ("def", rf"""\.op\({_NAME}"""),
    ("kernel", rf"""\.impl\({_NAME}[."']"""),
]
_PYTHON_SEARCHES = [
    ("def", rf"""(?:\.define\(|\b(?:custom|triton)_op\(|_custom_op\(\s*op_name=){_NAME}[.("']"""),
    ("kernel", rf"""(?:\.impl|register_fake|register_kernel|impl_abstract)\({_NAME}[."']"""),
]
_CPP_COMMENT = re.compile(r'(?<![:"])//.*|/\*[\s\S]*?\*/')
_PYTHON_COMMENT = re.compile(r'(?<!")#.*|^\s*r?"""[\s\S]*?"""', re.MULTILINE)
LEAST_FOUND = 0.99


class Statement(NamedTuple):
    path: str
    line: int
    kind: str
    name: str

    def is_in(self, places):
        return any(p.path == self.path and p.line <= self.line <= (p.end_line or p.line) for p in places)


def analysis_of(folder):
    """With no configuration."""
    return Analysis(Request(inputs=(".",)), FileStore(str(folder)))


def findings_of(analysis):
    return lint(analysis, LintFlags()).diagnostics


def searched(analysis):
    """Shares nothing with the readers but the choice of files."""
    for path in analysis.inputs.sources.targets_by_file:
        is_python = path.endswith(".py")
        text = Path(analysis.store.absolute(path)).read_text(encoding="utf-8", errors="replace")
        if not re.search("torch" if is_python else "LIBRARY|Library|RegisterOperators", text):
            continue
        comment = _PYTHON_COMMENT if is_python else _CPP_COMMENT
        text = comment.sub(lambda match: "\n" * match[0].count("\n"), text)
        for kind, pattern in _PYTHON_SEARCHES if is_python else _CPP_SEARCHES:
            for match in re.finditer(pattern, text):
                yield Statement(path, text.count("\n", 0, match.start()) + 1, kind, match[1])


def registrations(analysis):
    return [each for each in analysis.loaded.plan if isinstance(each, PlannedDef | PlannedImpl)]


def verdicts(analysis):
    """For each statement that the search finds: read, listed or missed."""
    read = defaultdict(list)
    for each in registrations(analysis):
        kind = "def" if isinstance(each, PlannedDef) else "kernel"
        read[kind, each.name.name] += filter(None, (each.location, each.origin.source))
    not_read = [each.location for each in analysis.loaded.inventory.not_read]
    for each in searched(analysis):
        places = {"read": read[each.kind, each.name], "listed": not_read}
        yield each, next((verdict for verdict in places if each.is_in(places[verdict])), "missed")


def identities(analysis, findings):
    for each in registrations(analysis):
        what = each.declaration.schema if isinstance(each, PlannedDef) else each.key
        yield f"{each.location} {each.name} {' '.join(str(what).split())}"
    yield from (f"{each.location} not read" for each in analysis.loaded.inventory.not_read)
    yield from (f"{each.location} {each.severity} {each.rule} {each.operator}" for each in findings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", action="append", metavar="PROJECT")
    parser.add_argument("--list", action="store_true", help="print every finding too")
    parser.add_argument("--save", type=Path, metavar="FILE")
    parser.add_argument("--compare", type=Path, metavar="FILE")
    options = parser.parse_args()
    total, findings, missed, pins = Counter(), [], [], set()
    print("| Project | Operators | Statements searched | Read | Listed | Missed | Places not read |")
    print("|---|---|---|---|---|---|---|")
    for name in options.only or sorted(each.name for each in options.corpus.iterdir() if each.is_dir()):
        analysis = analysis_of(options.corpus / name)
        found, statements = findings_of(analysis), dict(verdicts(analysis))
        counts, inventory = Counter(statements.values()), analysis.loaded.inventory
        cells = [len({*inventory.defs, *inventory.impls}), len(statements)]
        cells += [counts["read"], counts["listed"], counts["missed"], len(inventory.not_read)]
        print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
        total += counts
        findings += ((name, each) for each in found)
        missed += ((name, each) for each, verdict in statements.items() if verdict == "missed")
        pins.update(f"{name}/{each}" for each in identities(analysis, found))
    print()
    for name, each in missed:
        print(f"missed: {name}/{each.path}:{each.line}: {each.kind} {each.name}")
    print_findings(findings, options.list)
    if options.compare:
        before = set(options.compare.read_text(encoding="utf-8").splitlines())
        for each in sorted(before ^ pins):
            print("+" if each in pins else "-", each)
    if options.save:
        options.save.write_text("".join(f"{each}\n" for each in sorted(pins)), encoding="utf-8")
    return len(missed) > (1 - LEAST_FOUND) * total.total()


def print_findings(findings, in_full):
    counts = Counter((each.rule, each.severity) for _, each in findings)
    print("\n| Rule | Errors | Warnings | Notes |\n|---|---|---|---|")
    for rule in sorted({rule for rule, _ in counts}):
        print(f"| {rule} | {counts[rule, 'error']} | {counts[rule, 'warning']} | {counts[rule, 'note']} |")
    for name, each in findings if in_full else ():
        print(f"{name}/{each.location}: {each.severity}: {each.rule}: {each.message}")


if __name__ == "__main__":
    raise SystemExit(main())
