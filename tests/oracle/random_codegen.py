"""Seeded mutations of codegen files, judged by torchgen and by opreg's reader.

python -m tests.oracle.random_codegen COUNT
"""

import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import torchgen
import yaml
from torchgen import gen, gen_backend_stubs

from opreg.model.declarations import DefDecl
from opreg.readers import codegen
from opreg.schema import GRAMMAR_PROBES, SchemaError, parse_schema

NATIVE = Path(torchgen.__file__).parent / "packaged/ATen/native"
FUNCTIONS, TAGS = str(NATIVE / "native_functions.yaml"), str(NATIVE / "tags.yaml")
FIELDS = (
    *("structured: True", "structured: 'True'", "device_guard: False", "device_guard: 0", "variants: method"),
    *("variants: function,method", "device_check: NoCheck", "device_check: Same", "python_module: nn"),
    *("manual_kernel_registration: True", "structured_delegate: f.out", "structured_inherits: Base"),
    *("tags: inplace_view", "tags: [core]", "tags:", "autogen: [f.out]", "cpp_no_default_args: [self]"),
    *("dispatch: CPU", "dispatch:", "dispatch: {XLA: f}", "dispatch: {CPU: f, CPU: g}", "dispatch: {CPU: }"),
    *("dispatch: {CompositeImplicitAutograd: f}", "dispatch: {CompositeImplicitAutograd: f_symint}"),
    *("dispatch: {CompositeImplicitAutograd: f, CompositeExplicitAutograd: f}", "dispatch: {CUDA: f}"),
    *("ufunc_inner_loop: {Generic: add (Bool)}", "variant: function"),
)
REWRITES = (
    *(
        ("self, T", "self,T"),
        (", ", ",  "),
        (" -> ", "->"),
        ("(a!)", "!"),
        ("(a!)", "(b!)"),
        ("(a!)", ""),
        ("(a)", "(a1)"),
    ),
    *(("Tensor self", "Tensor(z!) self"), ("Tensor ", "Tensor(z!) "), ("Tensor ", "Tensor[] "), ("*, ", "")),
    *(
        (") -> ", ", int last=1) -> "),
        (") -> ", ", Generator? g=None) -> "),
        (") -> ", ", int[] l=[1, 2]) -> "),
    ),
    *(("(", "_out("), ("(", "_("), ("(", "_like("), ("(", ".functional("), ("func: ", "func: _foreach_")),
    *(
        ("func: ", "func: rand"),
        ("-> Tensor", "-> (Tensor)"),
        ("-> Tensor", "-> (Tensor, int) #"),
        ("int ", "complex "),
    ),
    *(
        ("-> ", "-> () #"),
        ("=None", " = None"),
        ("bool ", "Dict(str, int) "),
        ("(Tensor", "(Tensor(y!) y, Tensor"),
    ),
)
BACKEND_LINES = (
    *("backend: XLA", "backend: CPU", "cpp_namespace: a", "cpp_namespace:", "supported: [abs]", "supported:"),
    *("supported: abs", "supported: ['aten::abs']", "autograd: [neg]", "autograd:", "full_codegen: [sin]"),
    *("full_codegen:", "symint: [abs]", "symint:", "symint: abs", "device_guard: yes", "device_guard: 1"),
    *("use_out_as_primary: 'True'", "ir_gen:", "class_nme: A"),
)


def families():
    """The entries of PyTorch's own file as text, with the variants of an operator together."""
    found = defaultdict(list)
    for entry in re.split(r"(?m)^(?=- func:)", Path(FUNCTIONS).read_text(encoding="utf-8"))[1:]:
        lines = [line for line in entry.splitlines() if line.strip() and not line.lstrip().startswith("#")]
        found[re.match(r"- func: (\w+)", entry)[1].rstrip("_")].append(lines)
    return list(found.values())


def mutated_functions(chance, family):
    entries = [list(lines) for lines in family]
    entry = chance.choice(entries)
    if chance.random() < 0.5:
        entry[0] = entry[0].replace(*chance.choice(REWRITES), 1)
    elif chance.random() < 0.2 and (flat := [line for line in entry if re.match(r"  \w+: ", line)]):
        entry.remove(chance.choice(flat))
    else:
        entry.append("  " + chance.choice(FIELDS))
    return "".join(f"{line}\n" for lines in entries for line in lines)


def mutated_backend(chance):
    lines = ["backend: PrivateUse1", "cpp_namespace: a", "supported: [cos]"]
    for line in chance.sample(BACKEND_LINES, 2):
        replaces = chance.random() < 0.9
        lines = [each for each in lines if not (replaces and each.split(":")[0] == line.split(":")[0])] + [
            line
        ]
    return "\n".join(lines)


def raises(action, *arguments, **keywords):
    try:
        action(*arguments, **keywords)
    except Exception:
        return True
    return False


def parse_functions(text):
    entries = yaml.load(text, Loader=gen.LineLoader)
    gen.parse_native_yaml_struct(entries, gen.parse_tags_yaml(TAGS), skip_native_fns_gen=True)


def parse_backend(text, grouped, indices):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "backend.yaml").write_text(text)
        gen_backend_stubs.parse_backend_yaml(f"{folder}/backend.yaml", grouped, dict(indices))


def opreg_refuses(text):
    """A schema that does not parse, and a second def, are for the loader to report."""
    reading = codegen.read("f.yaml", text)
    if reading is None:
        return None
    try:
        defs = (each for each in reading.declarations if isinstance(each, DefDecl))
        names = [parse_schema(each.schema, grammar=frozenset(GRAMMAR_PROBES)).name for each in defs]
    except SchemaError:
        return None
    return (
        any(each.severity == "error" for each in reading.diagnostics) if len({*names}) == len(names) else None
    )


def run(count):
    parsed = gen.parse_native_yaml(FUNCTIONS, TAGS)
    named = [each for each in parsed.native_functions if each.root_name in ("abs", "neg", "sin", "cos")]
    grouped = gen.get_grouped_native_functions(named)
    pool = [each for each in families() if not raises(parse_functions, "\n".join(sum(each, [])))]  # noqa: RUF017
    tally, disagreements = Counter(), []
    for seed in range(count):
        chance = random.Random(seed)
        if seed % 5:
            text = mutated_functions(chance, chance.choice(pool))
            theirs = raises(parse_functions, text)
        else:
            text = mutated_backend(chance)
            theirs = raises(parse_backend, text, grouped, parsed.backend_indices)
        if (ours := opreg_refuses(text)) is not None:
            tally["refused" if theirs else "accepted"] += 1
            if ours != theirs:
                disagreements.append(f"torchgen {'refuses' if theirs else 'accepts'}:\n{text}")
    return tally, disagreements


if __name__ == "__main__":
    tally, disagreements = run(int(sys.argv[1]))
    print(*disagreements, dict(tally), f"{len(disagreements)} disagreements", sep="\n")
