"""Compares opreg with PyTorch on generated Python programs: the first refusal, or else what they register.

python -m tests.oracle.random_python COUNT PYTHON...
"""

import json
import os
import subprocess
import sys
import tempfile
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path

from opreg.analysis.bases import choose_base, open_base
from opreg.loader import load, other_builds
from opreg.model.declarations import InputFile
from tests.oracle.python_programs import NAMES, program
from tests.readers.memory_project import readings_of


class Sample:
    """Programs that are read once, as a range of releases reads them."""

    def __init__(self, count):
        self.programs = {f"p{seed}": program(seed) for seed in range(count)}
        self.sources = {f"{name}.py": "\n".join(parts) + "\n" for name, parts in self.programs.items()}
        self.readings = readings_of(self.sources, "python")

    def compare(self, python):
        """PyTorch's version, how many programs it refuses, and a report for each on which opreg differs."""
        answer = self._run_on(python)
        base = open_base(choose_base(answer["torch"].partition("+")[0]))
        outcomes, reports = answer["outcomes"], []
        for name, theirs in outcomes.items():
            ours = self._outcome(name, base)
            if self._essence(name, ours) != self._essence(name, theirs):
                text = "\n".join(self.programs[name][1:])
                reports.append(
                    f"{text}\n  PyTorch: {self._shown(name, theirs)}\n  opreg:   {self._shown(name, ours)}"
                )
        return answer["torch"], sum("line" in each for each in outcomes.values()), reports

    def _run_on(self, python):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        with tempfile.TemporaryDirectory() as folder:
            for path, text in self.sources.items():
                Path(folder, path).write_text(text)
            command = [python, Path(__file__).with_name("run_programs.py"), folder, *NAMES]
            result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def _outcome(self, name, base):
        path = f"{name}.py"
        build = load(base, [InputFile(path=path, reading=self.readings[path], input=0, kind="source")])
        findings = (found for each in (build, *other_builds(build)) for found in each.findings.values())
        certain = [each for found in findings for each in found if not each.assumptions]
        if certain:
            line, message = min(((each.statement or each.location).line, each.message) for each in certain)
            return {"line": line, "error": message}
        operators = {}
        for local in NAMES:
            if operator := build.dispatcher.find(f"{name}::{local}"):
                definition, keys = operator.definition, sorted(each.key for each in operator.kernels())
                operators[local] = definition and [definition.schema, sorted(set(definition.tags)), keys]
        return {"operators": operators}

    def _essence(self, name, outcome):
        """The index of the refused statement, or the operators."""
        if "line" not in outcome:
            return outcome["operators"]
        return bisect_left(
            list(accumulate(each.count("\n") + 1 for each in self.programs[name])), outcome["line"]
        )

    def _shown(self, name, outcome):
        essence = self._essence(name, outcome)
        return f"{outcome['error']!r} at {self.programs[name][essence]!r}" if "line" in outcome else essence


if __name__ == "__main__":
    sample = Sample(int(sys.argv[1]))
    for python in sys.argv[2:]:
        version, refused, reports = sample.compare(python)
        count = len(sample.programs)
        print(
            *reports,
            f"{version}: {count - len(reports)} of {count} agree; PyTorch refuses {refused}",
            sep="\n\n",
            flush=True,
        )
