import pytest

from opreg.fixes.comments import suppression
from opreg.fixes.texts import Text
from opreg.lint.suppressible import SuppressionSite

PYTHON = 'import torch\nlib = torch.library.Library("acme", "DEF")\n'
DEF = 'lib.define("f(Tensor x) -> Tensor")'
CPP_DEF = 'm.def("f(Tensor x) -> Tensor");'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", f"{PYTHON}{DEF}«  # opreg: ignore[duplicate-def] it was, see #12→»\n"),
        ("a.py", f"{PYTHON}«# opreg: ignore[duplicate-def, invalid-key]\n→»{DEF}\n"),
        ("a.py", f"{PYTHON}{DEF}  # opreg: ignore[«invalid-key, →»missing-kernel] plug-ins\n"),
        ("a.py", f"{PYTHON}{DEF}  # noqa: E501«  # opreg: ignore[invalid-key]→»"),
        ("a.py", f"{PYTHON}{DEF}  «# opreg: ignore[invalid-key] why  →»# noqa: E501\n"),
        ("a.cpp", f"TORCH_LIBRARY(a, m) {{\n«  // opreg: ignore[invalid-key]\n→»  {CPP_DEF}\n}}"),
        ("a.cpp", f"TORCH_LIBRARY(a, m) {{ «/* opreg: ignore[invalid-key] */ →»{CPP_DEF} }}"),
        ("a.cpp", f"/* More.\n« opreg: ignore[invalid-key]\n→» */\nTORCH_LIBRARY(a, m) {{ {CPP_DEF} }}"),
        ("a.yaml", "libraries:\n  - {kind: def, namespace: a}« # opreg: ignore[invalid-key]→»\n"),
    ],
)
def test_an_unused_suppression_goes(check, name, text):
    check({name: text}, rule="unused-suppression")


def test_a_suppression_that_another_fix_makes_needed_stays(check):
    text = f'{PYTHON}lib.define("f(«double→float» k) -> int")  # opreg: ignore[missing-kernel] plug-ins\n'
    check({"a.py": text}, rule="invalid-schema")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", 'text = """a\nb"""; f()'),
        ("a.py", 'text = f"""a\n{torch.ops.a.b(x)}"""'),
        ("a.cpp", 'auto text = R"(a\nb)"; f();'),
    ],
)
def test_no_suppression_is_written_into_a_string(name, text):
    assert suppression(SuppressionSite("missing-kernel", name, 2, 2), Text(name, text)) is None
    assert suppression(SuppressionSite("missing-kernel", name, 1, 2), Text(name, text))


def test_a_suppression_goes_between_the_parts_of_a_string():
    assert suppression(SuppressionSite("missing-kernel", "a.py", 2, 2), Text("a.py", 'f("a"\n  "b")'))
