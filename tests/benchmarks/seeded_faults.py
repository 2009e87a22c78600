"""Seeds faults in copies of real projects and lints them: `python -m tests.benchmarks.seeded_faults DIR`.

DIR holds the `PROJECTS`. Each fault is an edit of the text, at a random one of the statements
that opreg found, whether or not it could read the function behind it. It counts as reported if a new error
or warning names the edited statement or, where a schema and a kernel now disagree, either of them.
"""

import argparse
import contextlib
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from opreg.loader.planning import key_of
from opreg.model.declarations import DefDecl, ImplDecl
from tests.benchmarks.corpus import analysis_of, findings_of
from tests.benchmarks.processes import empty_home

PROJECTS = {"vllm": 240, "vllm-ascend": 120, "torchcodec": 150, "bitsandbytes": 60, "torchao": 30}
"""How many faults each gets. The others have hardly a schema that is written out beside its kernels."""
AT_ONCE = 10
"""Faults in one run, each in another operator."""
RENAMES_AT_ONCE = 3
"""More would look like absent sources."""
LEAST_REPORTED = 0.95

_ARGUMENT = re.compile(r'(?<=[(," ])(Tensor|int|float|bool) \w+, ?')
_RETYPED = {"Tensor": "int", "int": "float", "float": "int", "bool": "float"}
_CPP_RETYPED = {"int64_t": "double", "double": "int64_t", "bool": "double"}
_CORRUPTIONS = [("->", "-"), ("Tensor ", "Tensr "), (", ", ", , "), (") ->", " ->")]


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


class Fault(NamedTuple):
    kind: str
    operator: str
    edits: list[Edit]
    statements: list
    """The locations at which a report is right."""


class Seeder:
    """Makes faults for the project in the current folder. No edit moves a line."""

    def __init__(self, loaded, generator):
        self.loaded, self.generator, self.texts = loaded, generator, {}

    def text(self, path):
        if path not in self.texts:
            self.texts[path] = Path(path).read_bytes().decode()
        return self.texts[path]

    def span(self, location):
        lines = self.text(location.path).split("\n")
        ends = ((location.line, location.column), (location.end_line, location.end_column))
        return [sum(map(len, lines[: line - 1])) + line - 1 + column - 1 for line, column in ends]

    def statement(self, step):
        location = step.declaration.origin.location
        start, end = self.span(location)
        return location.path, start, self.text(location.path)[start:end]

    def faults(self):
        kernels = {}
        for step in self.loaded.plan:
            if isinstance(step.declaration, ImplDecl) and not step.declaration.implicit:
                kernels.setdefault(step.name, []).append(step)
        for step in self.loaded.plan:
            if isinstance(step.declaration, DefDecl):
                is_sole = len(self.loaded.inventory.defs[step.name]) == 1
                own = [
                    each
                    for each in kernels.get(step.name, [])
                    if each.coexists_with(step) and (is_sole or each.file is step.file)
                ]
                yield from self.in_def(step, own)
                for kernel in own:
                    yield from self.in_kernel(kernel, step)

    def in_def(self, step, kernels):
        path, start, text = self.statement(step)
        if not re.match(r"[\w.]+\.def(ine)?\(", text) or "->" not in text:
            return
        here = [step.declaration.origin.location]

        def fault(kind, begin, end, new, statements=here):
            return Fault(kind, str(step.name), [Edit(path, start + begin, start + end, new)], statements)

        if "//" not in text and "#" not in text and '"""' not in text:
            yield fault("repeat a def", 0, 0, " ".join(text.rstrip(";").split()) + "; ")
        inside = text.find("(", text.find('"')), text.rindex("->") + len("->")
        old, new = self.generator.choice([pair for pair in _CORRUPTIONS if text.count(pair[0], *inside)])
        place = text.index(old, *inside)
        yield fault("corrupt a schema", place, place + len(old), new)
        arguments = list(_ARGUMENT.finditer(text, 0, text.rindex("->")))
        if arguments and kernels:
            both = here + [kernel.declaration.origin.location for kernel in kernels]
            match = self.generator.choice(arguments)
            yield fault("schema: add a parameter", match.start(), match.start(), "int seeded, ", both)
            yield fault("schema: drop a parameter", *match.span(), "", both)
            if any(kernel.declaration.library.dialect == "c++" for kernel in kernels):
                yield fault("schema: retype a parameter", *match.span(1), _RETYPED[match[1]], both)

    def in_kernel(self, step, definition):
        declaration, (path, start, text) = step.declaration, self.statement(step)
        here = [declaration.origin.location]
        is_python, is_fake = declaration.library.dialect == "python", step.key == "Meta"
        local = step.name.local
        name = re.search(rf'(?<=["\':]){re.escape(local)}(?=["\'])', text)
        if name and here != [definition.declaration.origin.location]:
            edit = Edit(path, start + name.end(), start + name.end(), "_v2")
            yield Fault(
                "rename a fake" if is_python and is_fake else "rename an impl", str(step.name), [edit], here
            )
        is_inferred = "(" not in definition.declaration.schema
        if declaration.function and not is_inferred and (is_fake or not is_python):
            lists = self.python_lists(declaration) if is_python else self.cpp_lists(declaration)
            for kind, edits in self.in_parameters(lists, is_python) if lists else ():
                yield Fault(f"{'fake' if is_python else 'C++ kernel'}: {kind}", str(step.name), edits, here)

    def python_lists(self, declaration):
        location = declaration.function.location
        start = self.span(location)[0]
        match = re.compile(r"(?:def )?\w+\((\s*\w[^)]*)").match(self.text(location.path), start)
        # A function that is the operator's kernel too gives the schema, which would change with it.
        is_only_a_fake = (
            sum(
                getattr(getattr(step.declaration, "function", None), "location", None) == location
                for step in self.loaded.registered
                if key_of(step) != "Meta"
            )
            == 0
        )
        return [(location.path, match)] if match and is_only_a_fake else []

    def cpp_lists(self, declaration):
        """The parameters of each declaration of the function in the files that the registration sees."""
        name = re.escape((declaration.kernel.name or "").partition("<")[0].rpartition("::")[2])
        pattern = re.compile(rf"\b{name}\s*\((\s*(?:const )?[\w:<>]+[ &]+\w[^;{{()]*)\)\s*[;{{]")
        paths = {declaration.function.location.path, declaration.origin.location.path}
        return [(path, match) for path in sorted(paths) for match in pattern.finditer(self.text(path))]

    def in_parameters(self, lists, is_python):
        added = "seeded, " if is_python else "double seeded, "
        yield "add a parameter", [Edit(path, m.start(1), m.start(1), added) for path, m in lists]
        firsts = [re.match(r"\s*(\w[^,\[\n/#]*,)", m[1]) for _, m in lists]
        types = [re.search(r"(?<![<\w])(int64_t|double|bool)(?= \w)", m[1]) for _, m in lists]
        for kind, matches, replace in (
            ("drop a parameter", firsts, lambda _: ""),
            ("retype a parameter", [None] if is_python else types, _CPP_RETYPED.get),
        ):
            if all(matches):
                yield (
                    kind,
                    [
                        Edit(path, m.start(1) + part.start(1), m.start(1) + part.end(1), replace(part[1]))
                        for (path, m), part in zip(lists, matches, strict=True)
                    ],
                )


def chosen(faults, count, generator):
    """As evenly over the kinds as their numbers allow."""
    generator.shuffle(faults)
    ranks, seen = [], Counter()
    for fault in faults:
        seen[fault.kind] += 1
        ranks.append(seen[fault.kind])
    return [faults[index] for index in sorted(range(len(faults)), key=ranks.__getitem__)[:count]]


def batches(faults):
    groups = []
    for fault in faults:
        group = next((group for group in groups if fits(fault, group)), None)
        groups.append([fault]) if group is None else group.append(fault)
    return groups


def fits(fault, group):
    renames = sum(each.kind.startswith("rename") for each in (fault, *group))
    edits = [edit for each in group for edit in each.edits]
    touches = any(a.path == b.path and abs(a.start - b.start) < 200 for a in fault.edits for b in edits)
    is_taken = fault.operator in {each.operator for each in group}
    return len(group) < AT_ONCE and renames <= RENAMES_AT_ONCE and not touches and not is_taken


def lint_with(faults, seeder):
    edited = {}
    for edit in sorted((edit for fault in faults for edit in fault.edits), reverse=True):
        text = edited.get(edit.path) or seeder.text(edit.path)
        edited[edit.path] = text[: edit.start] + edit.text + text[edit.end :]
    for path, text in edited.items():
        Path(path).write_bytes(text.encode())
    found = findings_of(analysis_of("."))
    for path in edited:
        Path(path).write_bytes(seeder.text(path).encode())
    return found


def identity(diagnostic):
    return diagnostic.location.path, diagnostic.location.line, diagnostic.severity, diagnostic.message


def outcomes(count, generator):
    """Each fault, with the highest severity at which it is reported, or `missed`."""
    analysis = analysis_of(".")
    known = set(map(identity, findings_of(analysis)))
    seeder = Seeder(analysis.loaded, generator)
    for batch in batches(chosen(list(seeder.faults()), count, generator)):
        new = [each for each in lint_with(batch, seeder) if identity(each) not in known]
        for fault in batch:
            severities = {
                each.severity
                for each in new
                for named in (each.location, *(related.location for related in each.related))
                for place in fault.statements
                if named.path == place.path and place.line <= named.line <= place.end_line
            }
            yield fault, next((each for each in ("error", "warning") if each in severities), "missed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=PROJECTS)
    options = parser.parse_args()
    counts = Counter()
    for name in options.only or PROJECTS:
        with tempfile.TemporaryDirectory() as folder, empty_home():
            copy = shutil.copytree(options.corpus / name, Path(folder, name), symlinks=True)
            with contextlib.chdir(copy):
                for fault, outcome in outcomes(PROJECTS[name], random.Random(f"{name} {options.seed}")):
                    counts.update([(fault.kind, outcome), ("all", outcome)])
                    if outcome == "missed":
                        print(
                            f"missed: {name}/{fault.statements[0]}: {fault.kind} ({fault.operator})",
                            flush=True,
                        )
    print("\n| Fault | Seeded | Error | Warning | Missed |\n|---|---|---|---|---|")
    for kind in sorted({kind for kind, _ in counts}, key=lambda kind: (kind == "all", kind.lower())):
        row = [counts[kind, outcome] for outcome in ("error", "warning", "missed")]
        print(f"| {kind} | {sum(row)} | {' | '.join(map(str, row))} |")
    share = 1 - row[-1] / sum(row)
    print(f"\nReported at the right statement: {share:.1%}")
    return share < LEAST_REPORTED


if __name__ == "__main__":
    raise SystemExit(main())
