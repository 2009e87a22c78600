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


def bodies_in(folder, files):
    """The `Body` of each operator, by its name."""
    for name, text in files.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
    bodies = Analysis(Request(inputs=(str(folder),))).all_bodies()
    assert not bodies.internal_errors, bodies.internal_errors
    return {OperatorName.split(k.schema.partition("(")[0]).name: b for k, b in bodies.by_kernel.items()}


def read(folder, bodies, helpers="", namespace="kernels", **other_modules):
    """The `Body` of each."""
    others = {f"{name}.py": dedent(text) for name, text in other_modules.items()}
    by_name = bodies_in(folder, {"ops.py": module_of(bodies, helpers, namespace), **others})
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
