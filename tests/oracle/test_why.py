"""`why` on what real PyTorch says, as it is and as terminals and logs mangle it.

OPREG_ORACLE_PYTHON names another interpreter, whose PyTorch then supplies the messages.
"""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import opreg
from opreg.query.why.messages import recognise

EXPECTED = {
    "missing_kernel": ("missing-kernel", "acme::scale", "CPU", "a kernel for CUDA."),
    "missing_sparse_kernel": ("missing-kernel", "acme::dense_only", "SparseCPU", "to_dense"),
    "missing_builtin_kernel": ("missing-kernel", "aten::cumsum", "SparseCPU", "composite"),
    "no_autocast_fallback": ("missing-kernel", "acme::idle", "AutocastPrivateUse1", "fallthrough"),
    "renamed_backend": ("missing-kernel", "acme::idle", "PrivateUse1", "a kernel for CPU."),
    "no_tensor_arguments": ("no-tensor-arguments", "acme::make", None, "a kernel for CPU."),
    "ambiguous": ("ambiguous-kernel", "acme::either", None, "AutogradOther"),
    "no_attribute": ("no-such-operator", "acme::scael", None, "import the package"),
    "no_overload": ("no-such-operator", "acme::scale.out", None, "torch.ops.acme.scale.overloads()"),
    "no_schema": ("no-such-operator", "acme::absent.out", None, "not defined"),
    "no_def": ("no-such-operator", "acme::orphan", None, "kernels and no def"),
    "fake_of_nothing": ("no-such-operator", "acme::nothing", None, "not defined"),
    "second_library": ("duplicate-library", None, None, "namespace twice"),
    "second_def": ("duplicate-def", "acme::again", None, "overload name"),
    "second_fallback": ("duplicate-fallback", None, "AutocastCPU", "PyTorch's own"),
    "schema_mismatch": ("schema-mismatch", "acme::typed", None, "2 arguments and the kernel has 1"),
    "signature_mismatch": ("signature-mismatch", "aten::abs_", None, "different C++ types"),
    "overridden_kernel": ("overridden-kernel", "acme::hidden", "CPU", "hides"),
    "refused_override": ("overridden-kernel", "acme::taken", "CPU", "refused"),
    "no_meta": ("no-fake", "acme::real_only", None, "torch.library.register_fake"),
    "no_fake": ("no-fake", "acme::real_only", None, "torch.library.register_fake"),
    "compiled_without_fake": ("no-fake", "acme::real_only", None, "torch.library.register_fake"),
    "custom_op_without_fake": ("no-fake", "acme::custom", None, "its `register_fake`"),
    "fake_not_imported": ("no-fake", "quantized::add", None, "split_dispatcher"),
    "no_autograd_kernel": ("no-autograd", "acme::real_only", None, "no Autograd kernel"),
    "custom_op_without_autograd": ("no-autograd", "acme::custom", None, "its `register_autograd`"),
    "not_differentiable": ("no-autograd", "aten::floor_divide", None, "PyTorch has no gradient formula"),
    "plain_tensor_for_quantized": ("missing-kernel", "quantized::relu6", "CPU", "to Quantized ones"),
    "script_without_operator": ("no-such-operator", "passing::f", None, "import the package"),
    "second_fake": ("overridden-kernel", "acme::shaped", "Meta", "already has a fake or a Meta kernel"),
    "fake_of_composite": ("overridden-kernel", "acme::built", "Meta", "remove the fake"),
    "no_derivative": ("no-autograd", "aten::zeta", None, "PyTorch has no gradient formula"),
}


def prefixed(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in text.splitlines())


def rewrapped(width):
    def wrap(text):
        lines = text.splitlines()
        return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in lines)

    return wrap


MANGLERS = {
    "as it is": str,
    "rank": prefixed("[rank3]: "),
    "pytest": prefixed("E       "),
    "worker": prefixed("\x1b[1;36m(VllmWorker rank=1 pid=4242)\x1b[0;0m ERROR 05-17 09:30:12 [core.py:515] "),
    "ci": prefixed("2026-05-17T09:30:12.1234567Z "),
    "glog": prefixed("[rank0]:E0517 09:30:12.345000 4242 torch/_dynamo/utils.py:1906] [0/0] "),
    "compose": prefixed("trainer-1  | 0: "),
    "crlf and colour": lambda text: "".join(f"\x1b[31m{line}\x1b[0m\r\n" for line in text.splitlines()),
    "one line": lambda text: " ".join(text.split()),
    "json": lambda text: json.dumps({"level": "error", "message": text}),
    "repr": repr,
    "wrapped": rewrapped(60),
    "wrapped in a log": lambda text: prefixed("[rank1]: ")(rewrapped(72)(text)),
}


@pytest.fixture(scope="module")
def said():
    python = os.environ.get("OPREG_ORACLE_PYTHON", sys.executable)
    script = Path(__file__).with_name("provoke.py")
    return json.loads(subprocess.run([python, script], check=True, stdout=subprocess.PIPE).stdout)


def cut(text, width):
    """As a terminal breaks lines, inside words too."""
    lines = text.splitlines()
    return "\n".join(line[start : start + width] for line in lines for start in range(0, len(line), width))


def test_every_case_has_an_expectation(said):
    assert set(said) == set(EXPECTED)


@pytest.mark.parametrize("case", EXPECTED)
def test_real_messages(said, case):
    *subject, words = EXPECTED[case]
    (plain,) = opreg.why(said[case])
    assert [plain.kind, plain.operator, plain.key] == subject
    assert words in f"{plain.message} {plain.help}"
    for name, mangle in MANGLERS.items():
        assert opreg.why(mangle(said[case])) == [plain], name
    for width in (80, 101, 132):
        (broken,) = opreg.why(cut(said[case], width))
        assert (broken.kind, broken.operator, broken.message) == (plain.kind, plain.operator, plain.message)


def test_places_and_types(said):
    def facts(case):
        return [(label, value.rpartition(":")[2]) for label, value in opreg.why(said[case])[0].facts]

    assert facts("second_fallback")[1] == ("second", "7")
    assert facts("schema_mismatch")[2:] == [("kernel", "(Tensor _0) -> Tensor _0"), ("", "9")]
    assert facts("signature_mismatch")[2:] == [("XLA", "Tensor const&)"), ("", "5")]
    assert facts("overridden_kernel") == [("new kernel", "4")]
    assert [label for label, _ in facts("missing_kernel")] == ["CUDA"]
    assert [label for label, _ in facts("second_def")] == ["first", "second"]


def test_the_same_error_from_many_ranks_is_explained_once(said):
    log = "".join(prefixed(f"[rank{rank}]: ")(said["missing_kernel"]) for rank in range(8))
    assert opreg.why(log) == opreg.why(said["missing_kernel"])


@pytest.mark.parametrize("case", EXPECTED)
def test_a_summary_that_repeats_the_start_of_a_message_adds_nothing(said, case):
    """As pytest ends its report, at whatever width."""
    whole, line = opreg.why(said[case]), max(said[case].splitlines(), key=len)
    for width in range(20, min(len(line), 200)):
        found = recognise(f"{said[case]}\nFAILED test.py::test - {line[:width]}...\n1 failed")
        assert [each.operator for each in found] == [each.operator for each in whole], width


def test_a_message_cut_before_its_table(said):
    (explained,) = opreg.why(said["missing_kernel"].rpartition("].\n")[0] + "].")
    assert explained.message.endswith("It has a kernel for CUDA.")


DEF = 'TORCH_LIBRARY(acme, m) { m.def("scale(Tensor x) -> Tensor"); }\n'


@pytest.mark.parametrize(
    ("source", "cause", "words"),
    [
        ("", "never-written", "no CPU kernel"),
        (
            '#ifdef WITH_CPU\nTORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("scale", f); }\n#endif',
            "compiled-out",
            "#ifdef WITH_CPU",
        ),
        ('TORCH_LIBRARY_IMPL(acme, XPU, m) { m.impl("scale", scale_cpu); }', "other-key", "at XPU"),
        ('TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("scale", f); }', "not-loaded", "src/cpu.cpp:1"),
    ],
)
def test_sources_tell_the_cause(said, write, source, cause, words):
    write("src/ops.cpp", DEF + 'TORCH_LIBRARY_IMPL(acme, CUDA, m) { m.impl("scale", scale_cuda); }\n')
    write("src/cpu.cpp", source)
    (explained,) = opreg.why(said["missing_kernel"], "src")
    assert explained.cause == cause
    assert words in explained.finding
