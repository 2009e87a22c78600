"""The examples in the rules' docstrings, and a way to lint any files."""

import re
from pathlib import Path
from typing import NamedTuple

from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.lint.catalog import all_rules
from opreg.lint.engine import check
from opreg.lint.inputs import LintInputs

PYTHON_IMPORTS = (
    "import torch\nfrom torch import Tensor\nfrom torch.library import Library, custom_op, register_fake\n"
)
_BLOCK = re.compile(r"^(Before|Bad|Good|This)\b[^\n]*:\n\n```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_FILE_NAMES = {"python": "ops.py", "cpp": "ops.cpp", "yaml": "ops.yaml"}


class Example(NamedTuple):
    language: str
    code: str

    @property
    def files(self):
        named = re.match(r"# (\S+\.yaml)\n", self.code)
        return {named[1] if named else _FILE_NAMES[self.language]: self.code}


def examples_of(rule):
    """By label: `Bad`, `Good`, `Before`, and `This` for the code that tells the first two apart."""
    blocks = _BLOCK.findall(all_rules()[rule].documentation)
    return {label: Example(language, code) for label, language, code in blocks}


def project_of(folder, files, **request):
    """Each Python file gets the imports that the examples leave out, as its first line."""
    Path(folder).mkdir(parents=True)
    for name, text in files.items():
        prefix = PYTHON_IMPORTS.replace("\n", "; ").rstrip("; ") + "\n" if name.endswith(".py") else ""
        Path(folder, name).write_text(prefix + text, encoding="utf-8")
    config = str(Path(folder, "pyproject.toml")) if "pyproject.toml" in files else None
    yaml = tuple(str(Path(folder, name)) for name in files if name.endswith(".yaml"))
    return Analysis(
        Request(inputs=yaml if len(yaml) == len(files) else (str(folder),), config=config, **request)
    )


def lint(folder, files, rules=None, *, before=None, required_backends=(), torch="2.16"):
    project = project_of(Path(folder, "new"), files, torch=torch)
    previous = before and project_of(Path(folder, "old"), before, torch=torch).loaded
    uses = lambda: project.inputs.uses  # noqa: E731
    bodies = project.all_bodies().of
    return check(LintInputs(project.loaded, uses, previous, required_backends, bodies=bodies), rules)


def brief(diagnostics):
    """Each as `severity rule file:line`. A Python file's lines are counted without the added imports."""
    places = ((each, Path(each.location.path).name) for each in diagnostics)
    return [f"{d.severity} {d.rule} {name}:{d.location.line - name.endswith('.py')}" for d, name in places]
