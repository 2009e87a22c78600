"""Reads a small project, and gives what `m.py` registers as lines of text."""

from textwrap import dedent

from opreg.model.declarations import DefDecl, FallbackDecl, ImplDecl
from opreg.model.needs import FactNeed
from tests.readers.memory_project import readings_of

HEAD = "import torch; from torch import Tensor; from torch.library import Library, custom_op, impl"


def reading(source, others=None, wrappers=None):
    """The source's first line, which is empty in a triple-quoted string, holds the usual imports."""
    files = {path: HEAD + dedent(text) for path, text in {"m.py": source, **(others or {})}.items()}
    return readings_of(files, "python", wrappers=wrappers, named=["m.py"])["m.py"]


def entries(source, others=None, wrappers=None):
    return [d for d in reading(source, others, wrappers).declarations if hasattr(d, "library")]


def check(source, expected, others=None, wrappers=None):
    result = reading(source, others, wrappers)
    lines = [line for declaration in result.declarations if (line := _line(declaration))]
    needs = [(call, need) for call in result.calls for need in call.needs if isinstance(need, FactNeed)]
    lines += [f"{call.location.line} {need.rule}" for call, need in needs if need.table == "nothing"]
    lines += [f"{n.location.line} not read in {n.operator or n.namespace}" for n in result.not_read]
    assert lines == dedent(expected).strip().splitlines(), lines


def _line(d):
    match d:
        case DefDecl():
            text = f"def {d.schema}"
        case ImplDecl(implicit=False):
            text = f"{'fake' if d.kernel.fake else d.key} {d.operator} {d.kernel.name}"
        case FallbackDecl():
            text = f"fallback {d.key} {d.kernel.convention}"
        case _:
            return None
    return f"{d.origin.location.line} {d.library.namespace} {text}"
