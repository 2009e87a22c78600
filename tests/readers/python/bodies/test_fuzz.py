"""Any valid Python is read to a verdict or to a stated budget, with no fault."""

import random

import pytest

from tests.readers.python.bodies.check import read
from tests.readers.python.bodies.idioms import HELPERS
from tests.readers.python.bodies.test_idioms import KERNELS

ATOMS = (
    *("a", "b", "o", "ts", "flag", "n", "x", "y", "None", "True", "0", "-1", "2.5", "'t'", "...", "()", "{}"),
    *("torch", "torch.Tensor", "F.relu", "torch.add", "torch.ops.aten.add_", "torch.ops.acme.f", "into", "g"),
    *("Doubler", "Step", "ACTIONS", "k", "k.copy", "k.guessed", "k.tl.store", "k.tl.where", "k.triton.jit"),
    *("zip", "dict", "list", "len", "enumerate", "isinstance", "bool", "functools.partial", "missing"),
    "torch.library.wrap_triton",
)
ATTRIBUTES = (
    *("T", "data", "shape", "add_", "copy_", "view", "clone", "data_ptr", "numpy", "to", "chunk", "apply"),
    *("append", "extend", "get", "items", "update", "pop", "run", "store", "contiguous"),
)
EXPRESSIONS = (
    *("(@)(@)", "(@)()", "(@)(@, @)", "(@)(*@, out=@)", "(@)(@, **@)", "(@).$", "(@).$(@)", "(@).$()"),
    *("(@)[@]", "(@)[@:]", "(@)[@](@, @)", "(@ + @)", "(@ * @)", "(not @)", "(-@)", "(@ is @)", "(@ in @)"),
    *("(@ == @)", "(@ < @ < @)", "(@ and @)", "(@ or @)", "(@ if @ else @)", "(@, @)", "[*@, @]", "{@}"),
    *("{@: @, **@}", "(lambda x=@, *y: @)", "[@ for x in (a, b) if @]", "{x: @ for x, y in ts}", "f'{(a)}'"),
)
STATEMENTS = (
    *("@", "x = @", "y = @", "x, *y = @", "a, b = @", "x += @", "(@)[@] = @", "(@)[@] += @", "(@).$ = @"),
    *("x: int = @", "return @", "assert @", "raise @", "del x", "yield @", "(y := @)", "x = x + x"),
    *("if @:\n#\nelse:\n#", "for x in @:\n#", "while @:\n#\n    break\nelse:\n#", "with @ as x:\n#"),
    *("try:\n#\nexcept E:\n#\nfinally:\n#", "def g(x=@, **y):\n#", "match @:\n  case [x]:\n#"),
    "class y(@):\n    def run(self, x): return x",
)


def generated(rng, forms, depth):
    def part(character):
        if character == "@":
            return rng.choice(ATOMS) if rng.random() < depth / 4 else generated(rng, EXPRESSIONS, depth + 1)
        if character == "#":
            inner = [each for each in STATEMENTS if depth < 2 or "#" not in each]
            lines = "\n".join(generated(rng, inner, depth + 1) for _ in range(2)).splitlines()
            return "\n".join(f"    {line}" for line in lines)
        return rng.choice(ATTRIBUTES) if character == "$" else character

    return "".join(map(part, rng.choice(forms)))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_random_bodies(tmp_path, fuzz_rounds):
    for seed in range(fuzz_rounds(2)):
        check_bodies(tmp_path, seed)


def check_bodies(tmp_path, seed):
    rng = random.Random(seed)
    sources = ["\n".join(generated(rng, STATEMENTS, 1) for _ in range(6)) for _ in range(150)]
    bodies = read(tmp_path, sources, f"import triton_kernels as k\n{HELPERS}", triton_kernels=KERNELS)
    assert all(body.definition and len(body.arguments) == 4 and not body.exceeded for body in bodies)
    assert {each.verdict for body in bodies for each in body.arguments} == {"written", "escapes", "read"}
