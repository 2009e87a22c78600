"""Reads small Python kernels that all have one schema."""

from pathlib import Path
from textwrap import dedent, indent

from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.schema import OperatorName

TENSORS = ("a", "b", "o", "ts")
SCHEMA = "(Tensor a, Tensor b, Tensor? o, Tensor[] ts, bool flag, int n) -> Tensor"
_HEAD = "import functools\nimport torch\nimport torch.nn.functional as F\n"


def module_of(bodies, helpers="", namespace="kernels"):
    """The operators are `f0`, `f1` and so on. One that does not return gives a new tensor."""
    parts = [_HEAD, dedent(helpers), f'lib = torch.library.Library("{namespace}", "DEF")']
    for number, body in enumerate(bodies):
        parts += [
            f"def f{number}(a, b, o, ts, flag, n):",
            indent(dedent(body), "    "),
            "    return torch.zeros(1)",
            f'lib.define("f{number}{SCHEMA}")',
            f'lib.impl("f{number}", f{number}, "CPU")',
        ]
    return "\n".join(parts) + "\n"


def read(folder, bodies, helpers="", namespace="kernels", **other_modules):
    """The `Body` of each."""
    Path(folder, "ops.py").write_text(module_of(bodies, helpers, namespace), encoding="utf-8")
    for name, text in other_modules.items():
        Path(folder, f"{name}.py").write_text(dedent(text), encoding="utf-8")
    analysis = Analysis(Request(inputs=(str(folder),)))
    reader = analysis.all_bodies()
    assert not reader.internal_errors, reader.internal_errors
    by_name = {OperatorName.split(k.schema.partition("(")[0]).name: b for k, b in reader.by_kernel.items()}
    return [by_name[f"f{number}"] for number in range(len(bodies))]


def brief(body):
    """`a!` is a certain write, `a?` an assumed one, `a^` escapes, and `=a` is returned."""
    words = []
    for effect in body.arguments:
        if effect.verdict == "written":
            words.append(TENSORS[effect.index] + ("?" if effect.chain.assumptions else "!"))
        elif effect.verdict != "read":
            words.append(TENSORS[effect.index] + "^")
    return " ".join([*words, *sorted({f"={TENSORS[each.index]}" for each in body.returned})])
