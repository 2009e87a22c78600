"""`why` on what real PyTorch says, as it is and as terminals and logs mangle it.

OPREG_ORACLE_PYTHON names another interpreter, whose PyTorch then supplies the messages.
"""

import json
import os
import random
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import get_args
from unittest.mock import ANY

import pytest

import opreg
from opreg.query.why.explain import explain
from opreg.query.why.fields import Kind
from opreg.query.why.messages import recognise

EXPECTED = {
    "missing_kernel": ("missing-kernel", "acme::scale", "CPU", "a kernel for CUDA."),
    "missing_sparse_kernel": ("missing-kernel", "acme::dense_only", "SparseCPU", "to_dense"),
    "missing_builtin_kernel": ("missing-kernel", "aten::cumsum", "SparseCPU", "composite"),
    "missing_on_a_new_backend": ("missing-kernel", "aten::relu", "PrivateUse1", "opreg stub aten::relu"),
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
    "function_without_backward": ("no-autograd", None, None, "no `backward` method"),
    "missing_on_the_cpu": (
        "missing-kernel",
        "aten::cudnn_affine_grid_generator",
        "CPU",
        "run it on CUDA, or use",
    ),
    "no_derivative": ("no-autograd", "aten::zeta", None, "PyTorch has no gradient formula"),
    "pytorchs_own_on_meta": ("no-fake", "aten::_unique2", None, "left on the meta device"),
    "only_overrideable": ("missing-kernel", "aten::convolution_overrideable", None, "only raises"),
    "library_not_loaded": ("no-such-operator", "absent::f", None, "mend this first"),
    "data_pointer": ("traced-data-access", "acme::peek", None, "at its backend"),
    "data_pointer_in_fake_mode": ("traced-data-access", None, None, "custom_op"),
    "data_pointer_under_vmap": ("traced-data-access", None, None, "register_vmap"),
    "aliased_result": ("returned-alias", "acme::bump", None, "`-> ()`"),
    "mutation_under_functionalize": ("returned-alias", "acme::fill", None, "changes an argument"),
    "output_is_input": ("undeclared-alias", None, None, "a kernel of same returned"),
    "unsupported_parameter": ("uninferable-schema", None, None, "has the type dict"),
    "unsupported_list": ("uninferable-schema", None, None, "parameter names"),
    "unsupported_result": ("uninferable-schema", None, None, "it returns"),
    "no_annotation": ("uninferable-schema", None, None, "n has no annotation"),
    "unresolved_annotation": ("uninferable-schema", None, None, "Missing"),
    "unsupported_default": ("uninferable-schema", None, None, "default of n"),
    "missing_argument": ("call-mismatch", "acme::axpy", None, "lacks the argument k"),
    "extra_argument": ("call-mismatch", "acme::axpy", None, "passes 3 arguments, and the schema has 2"),
    "wrong_argument": ("call-mismatch", "acme::axpy", None, "str for k, which must be float"),
    "unknown_keyword": ("call-mismatch", "acme::lerp", None, "keyword alpha"),
    "keyword_by_position": ("call-mismatch", "acme::lerp", None, "2 arguments by position"),
    "no_overload_fits": ("call-mismatch", "acme::axpy", None, "none of its overloads"),
    "wrong_argument_when_compiled": ("call-mismatch", "acme::shift", None, "lacks the argument n"),
    "kernel_takes_fewer": ("parameter-mismatch", None, None, "the Python kernel"),
    "fake_takes_fewer": ("parameter-mismatch", "acme::repeat", None, "the fake"),
    "fake_raises": ("failing-fake", ANY, None, "mend the fake"),
    "fake_has_other_sizes": ("wrong-fake", "acme::shorter", None, "real size is 3, and the fake promised 4"),
    "fake_has_other_strides": ("wrong-fake", "acme::turned", None, "stride is 1, and the fake promised 4"),
    "fake_has_other_rank": ("wrong-fake", "acme::flat", None, "number of dimensions"),
    "fake_fails_opcheck": ("wrong-fake", "acme::shorter", None, "results that differ"),
    "mutation_fails_opcheck": ("undeclared-mutation", None, None, "`Tensor(a!) x`"),
    "too_few_gradients": ("gradient-count", "acme::product", None, "2 gradients, and the forward call had 3"),
    "too_many_gradients": ("gradient-count", None, None, "the backward of Twice returned 2"),
    "backward_for_mutation": ("refused-autograd", "acme::fill", None, "mark_dirty"),
    "meta_on_composite": ("meta-on-composite", None, None, "for made"),
    "not_for_this_dtype": ("unsupported-dtype", None, None, "the dtype Bool"),
    "untraceable_extension": ("untraceable-function", None, None, "zlib.crc32"),
    "graph_break_at_extension": ("untraceable-function", None, None, "zlib.adler32"),
    "auto_functionalized_left": ("auto-functionalized", None, None, "Inductor"),
    "no_batching_rule": ("no-batching-rule", "acme::fill", "FuncTorchBatched", "register_vmap"),
    "invalid_schema": ("invalid-schema", None, None, "`Tensr` is not a type"),
    "misspelt_api": ("missing-api", None, None, "register_fakes"),
    "no_class": ("no-such-class", None, None, "acme.Bag"),
}
UNCHECKED_BY_OLD_RELEASES = ("fake_has_other_sizes", "fake_has_other_strides", "fake_has_other_rank")
READ_BY_LINE = ("invalid_schema", "fake_raises", "library_not_loaded")
"""What these quote ends only where its line does."""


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
    # A missing symbol takes a compiler to provoke.
    assert {each[0] for each in EXPECTED.values()} == set(get_args(Kind)) - {"load-error"}


@pytest.mark.parametrize("case", EXPECTED)
def test_real_messages(said, case):
    *subject, words = EXPECTED[case]
    if not said[case] and case in UNCHECKED_BY_OLD_RELEASES:
        pytest.skip("this release does not check a custom operator's results")
    (plain,) = opreg.why(said[case])
    assert [plain.kind, plain.operator, plain.key] == subject
    assert words in f"{plain.message} {plain.help}"
    for name, mangle in MANGLERS.items():
        if not (case in READ_BY_LINE and name in ("one line", "wrapped", "wrapped in a log")):
            assert opreg.why(mangle(said[case])) == [plain], name
    for width in () if case in READ_BY_LINE else (80, 101, 132):
        (broken,) = opreg.why(cut(said[case], width))
        assert (broken.kind, broken.operator, broken.message) == (plain.kind, plain.operator, plain.message)


def test_places_and_types(said):
    def facts(case):
        return [(label, value.rpartition(":")[2]) for label, value in opreg.why(said[case])[0].facts]

    assert facts("second_fallback")[1] == ("second", "7")
    assert facts("schema_mismatch")[2:] == [("kernel", "(Tensor _0) -> Tensor _0"), ("", "9")]
    assert facts("signature_mismatch")[2:] == [("XLA", "Tensor const&)"), ("", "5")]
    assert facts("overridden_kernel") == [("new kernel", "4")]
    # 2.4 names no file for a kernel from Python.
    assert [label for label, _ in facts("missing_kernel")] == ["CUDA"] * (
        "/dev/null" not in said["missing_kernel"]
    )
    assert [label for label, _ in facts("second_def")] == ["first", "second"]


def test_the_same_error_from_many_ranks_is_explained_once(said):
    log = "".join(prefixed(f"[rank{rank}]: ")(said["missing_kernel"]) for rank in range(8))
    assert opreg.why(log) == opreg.why(said["missing_kernel"])


@pytest.mark.parametrize("case", EXPECTED)
def test_a_summary_that_repeats_the_start_of_a_message_adds_nothing(said, case):
    """As pytest ends its report, at whatever width."""
    whole, line = opreg.why(said[case]), max(said[case].splitlines(), key=len, default="")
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


LIBRARY = 'import torch\nlib = torch.library.Library("acme", "FRAGMENT")\n'


@pytest.mark.parametrize(
    ("case", "source", "cause", "words"),
    [
        (
            "fake_takes_fewer",
            'lib.define("repeat(Tensor x, int times) -> Tensor")\n'
            '@torch.library.register_fake("acme::repeat")\ndef _(x): return x.clone()',
            "lint-finding",
            "[parameter-mismatch]",
        ),
        (
            "missing_argument",
            'lib.define("axpy(Tensor x, float k) -> Tensor")\ndef f(x): return torch.ops.acme.axpy(x)',
            "lint-finding",
            "ops.py:4",
        ),
        (
            "aliased_result",
            'lib.define("bump(Tensor(a!) x) -> Tensor(a!)")\nlib.impl("bump", torch.relu_, "CPU")',
            "lint-finding",
            "[returned-alias]",
        ),
        (
            "data_pointer",
            'lib.define("peek(Tensor x) -> Tensor")\ndef peek(x): return x + x.data_ptr()\n'
            'lib.impl("peek", peek, "CompositeImplicitAutograd")',
            "lint-finding",
            "[traced-data-access]",
        ),
        (
            "output_is_input",
            '@torch.library.custom_op("acme::same", mutates_args=())\n'
            "def same(x: torch.Tensor) -> torch.Tensor: return x",
            "lint-finding",
            "[undeclared-alias]",
        ),
        (
            "too_few_gradients",
            'lib.define("product(Tensor x, Tensor y, float k) -> Tensor")\ndef back(ctx, g): return g, g\n'
            'torch.library.register_autograd("acme::product", back)',
            "lint-finding",
            "[return-mismatch]",
        ),
        (
            "unsupported_list",
            '@torch.library.custom_op("acme::words", mutates_args=())\n'
            "def words(x: torch.Tensor, names: list[str]) -> torch.Tensor: ...",
            "lint-finding",
            "[uninferable-schema]",
        ),
        ("second_def", 'lib.define("again(Tensor x) -> Tensor")', "ran-twice", "only once, at ops.py:3"),
        (
            "missing_on_a_new_backend",
            'every = torch.library.Library("_", "IMPL")\nevery.fallback(print, "PrivateUse1")',
            "not-loaded",
            "fallback is registered at ops.py:4",
        ),
    ],
)
def test_what_the_inputs_show(said, write, case, source, cause, words):
    write("ops.py", f"{LIBRARY}{source}\n")
    (explained,) = opreg.why(said[case], "ops.py")
    assert explained.cause == cause
    assert words in explained.finding


def test_no_fake_or_gradient_is_asked_for_pytorchs_own_operators(said):
    for case in ("no_meta", "no_fake", "compiled_without_fake", "no_autograd_kernel", "fake_has_other_sizes"):
        for name in ("aten", "c10d", "quantized"):
            for each in opreg.why(said[case].replace("acme", name)):
                assert not re.search("register_|make the fake", each.help), (case, name)


def test_every_suggested_command_works(said, opreg_cli, write):
    write("ops.cpp", DEF)
    helps = " ".join(each.help for text in said.values() for each in opreg.why(text))
    commands = set(re.findall(r"`opreg ([^`]+)`", helps))
    assert len(commands) >= 3
    for command in commands:
        assert opreg_cli(*shlex.split(command)).status == 0, command


def test_fuzz_with_real_messages(said, fuzz_rounds):
    """Cut, spliced and corrupted, they give whole sentences or nothing, and never an exception."""
    rng, texts, base = random.Random(14), [text[-3000:] for text in said.values() if text], opreg.load().base
    for _ in range(fuzz_rounds(600)):
        pieces = []
        for text in rng.choices(texts, k=rng.randint(1, 3)):
            start = rng.choice([0, rng.randrange(len(text))])
            pieces += text[start : rng.choice([len(text), rng.randint(start, len(text))])]
        for _ in range(rng.randrange(8) if pieces else 0):
            pieces[rng.randrange(len(pieces))] = rng.choice(
                ["", "\n", "'", "{", "}", "\\", "(", "9" * 5000, "é"]
            )
        for each in explain("".join(pieces), base)[0]:
            assert each.message.endswith(".") and each.help and "of None" not in each.message, "".join(pieces)
