import pytest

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
