import pytest

RULE = "parameter-mismatch"


def project(arguments, fake, more=""):
    return {
        "ops.py": f'import torch\nlib = torch.library.Library("acme", "DEF")\n'
        f'lib.define("f({arguments}) -> ()")\n'
        f'@torch.library.register_fake("acme::f")\n{fake}\n    pass\n{more}'
    }


@pytest.mark.parametrize(
    ("arguments", "fake"),
    [
        ("Tensor x, float k, int[] s=[1, 2]", "def _(x«→, k, s=[1, 2]»):"),
        ("Tensor x, Tensor y, int n, bool b=True", "def _(x, «→y, n, »b=True):"),
        ("Tensor x, int n=1, *, str m='a', int k", 'def _(x, n=1«→, *, m="a", k»):'),
        ("Tensor x, *, int a=1, int b=2", "def _(x, *, «→a=1, »b=2):"),
        ("Tensor x, float lambda", "def _(x«→, lambda_»):"),
        (
            "Tensor x, Tensor? y, SymInt n, Scalar s=1",
            "def _(\n    x: T,  # in\n    «→y: T | None,\n    »n: int,«→\n    s=1,»\n):",
        ),
    ],
)
def test_missing_parameters(check, arguments, fake):
    check(project(arguments, fake), rule=RULE)


def test_a_lambda(check):
    code = 'import torch\ntorch.library.define("a::f", "(Tensor x, int n) -> Tensor")\n'
    check({"ops.py": code + 'torch.library.register_fake("a::f", lambda x«→, n»: x + 1)'}, rule=RULE)


def test_other_names_leave_the_place_in_doubt(check):
    check(project("Tensor x, Tensor y, int n", "def _(a, b«→, n»):"), rule=RULE, safe=False)


def test_a_direct_call_would_break(check):
    check(project("Tensor x, int n", "def fake(x«→, n»):", "fake(1)"), rule=RULE, safe=False)


@pytest.mark.parametrize(
    "files",
    [
        project("Tensor x", "def _(x, extra):"),
        project("Tensor x, int n", "def _(x):\n    print(n)"),
        project("Tensor x, int n", "def _(x, n):", 'lib.impl("f", lambda x: None, "CPU")'),
        project(
            "Tensor x, int n", "def fake(x):", 'lib.define("g(Tensor x) -> ()")\nlib.impl("g", fake, "Meta")'
        ),
    ],
    ids=["too many", "hides a global", "a real kernel", "serves another schema"],
)
def test_what_is_left_alone(check, files):
    check(files, rule=RULE)
