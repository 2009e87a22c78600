import random
import re
from pathlib import Path

import pytest

from opreg.index.python.syntax import MAX_TOKENS
from tests.readers.memory_project import readings_of
from tests.readers.python.check import reading

SAMPLE = Path(__file__).parents[2] / "oracle" / "python_extension"
DEFINE = 'torch.library.define(name, "() -> ()")'


@pytest.mark.parametrize(
    "source",
    [
        "def broken(:",
        "x = '\0'",
        "x = " + "(" * 5000,
        "name = 'a::f'" + " + ''" * 100_000 + f"\n{DEFINE}",
        f"name = 'a' * 10**12\n{DEFINE}",
        f"name = f'{{1:>999999999999}}'\n{DEFINE}",
        "name = 'ab'\n" + "name = name + name\n" * 60 + DEFINE,
        f"def f(name):\n  f(name); f(name)\n  {DEFINE}\nf('a::f')",
        f"for a in range(4000):\n for b in range(4000):\n  if a < 0: {DEFINE}",
        "name = [" + "1," * MAX_TOKENS + f"]\n{DEFINE}",
        "x = 1\n" * MAX_TOKENS,
    ],
    ids=[
        "syntax",
        "null",
        "brackets",
        "chain",
        "repeat",
        "width",
        "doubling",
        "recursion",
        "loops",
        "size",
        "count",
    ],
)
def test_what_is_past_a_limit_is_not_read(source):
    assert reading(f"\n{source}").not_read


@pytest.mark.parametrize("opening", ['"""', "("])
def test_what_is_left_open_in_a_large_file_is_reported(opening):
    filler = "def f(): pass\n" * 1000
    (entry,) = reading(f"\n{filler}x = {opening}\n{filler}").not_read
    assert "does not parse" in entry.reason


def test_modules_that_import_each_other():
    others = {"a.py": "\nfrom b import name", "b.py": "\nfrom a import name"}
    assert len(reading(f"\nfrom a import name\n{DEFINE}", others).not_read) == 1


def test_modules_that_all_import_everything_from_each_other():
    imports = "".join(f"\nfrom m{i} import *" for i in range(14))
    assert len(reading(f"{imports}\n{DEFINE}", {f"m{i}.py": imports for i in range(14)}).not_read) == 1


def test_positions_far_down_a_file_and_after_accents():
    source = "\n" * 9000 + 'é = "𝄞"; torch.library.define("a::f", "() -> ()")'
    location = reading(source).declarations[0].origin.location
    assert (location.line, location.column) == (9001, 10)


def fuzz(seed):
    rng = random.Random(seed)
    files = {f"acme_py/{path.name}": path.read_text() for path in sorted(SAMPLE.glob("acme_py/*.py"))}
    victim = rng.choice(sorted(files))
    tokens = re.findall(r'"[^"\n]*"|\w+|\s+|.', files[victim])
    places = [i for i, token in enumerate(tokens) if re.match(r'["\w]', token)]
    values = ["None", "0", "()", "[]", "{}", '""', "*x", "(lambda: 0)", "(a if b else ())"]
    for place in rng.sample(places, min(len(places), rng.randint(1, 3))):
        tokens[place] = rng.choice([tokens[rng.choice(places)], rng.choice(values)])
    files[victim] = "".join(tokens)
    assert readings_of(files, "python", named=files).keys() == files.keys()
    for path, result in readings_of(files, "uses").items():
        assert all(use.location.line <= files[path].count("\n") + 1 for use in result.uses)


def test_damaged_sources_give_readings_that_the_cache_can_store(fuzz_rounds):
    for seed in range(fuzz_rounds(30)):
        fuzz(seed)
