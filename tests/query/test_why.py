"""With only the few words that mark each message. The oracle tests use whole, real ones."""

import random

import pytest

import opreg
from opreg.query.why import messages
from opreg.query.why.explain import MAX_EXPLANATIONS, MAX_PASTE_CHARACTERS, explain

OPS = 'TORCH_LIBRARY(n, m) { m.def("f(Tensor x) -> Tensor"); }\n'


def missing(key, name="n::f", has=("CPU",)):
    table = "".join(f"{each}: registered at k.cpp:1 [kernel]\n" for each in has)
    return f"Could not run '{name}' ... from the '{key}' ... backends: [{', '.join(has)}].\n{table}"


def impl(key, name="f", kernel="kernel"):
    return f'TORCH_LIBRARY_IMPL(n, {key}, m) {{ m.impl("{name}", {kernel}); }}\n'


@pytest.fixture
def why(write):
    def explained(text, **files):
        for name, content in files.items():
            write(f"src/{name.replace('_', '.')}", content)
        (explanation,) = opreg.why(text, *(["src"] if files else []))
        return explanation

    return explained


@pytest.mark.parametrize(
    ("cuda", "cause", "words"),
    [
        ("", "never-written", "no CUDA kernel for n::f"),
        (impl("CUDA"), "not-loaded", "src/k.cpp:1"),
        (impl("CompositeExplicitAutograd"), "not-loaded", "src/k.cpp:1"),
        (f"#if A\n#else\n{impl('CUDA')}#endif\n", "compiled-out", "#if A"),
        (f"#ifdef A\n{impl('CUDA')}#endif\n{impl('CUDA')}", "not-loaded", "src/k.cpp:4"),
        (impl("XPU"), "never-written", "no CUDA kernel"),
        (impl("AutogradCUDA"), "never-written", "no CUDA kernel"),
        (impl("XPU", kernel="f_cuda"), "other-key", "at XPU"),
        (impl("SparseCUDA"), "other-key", "at SparseCUDA"),
        (impl("HIP"), "other-key", "at HIP"),
        (impl("CUDA", "f.out"), "other-key", "n::f.out, which has no def"),
        ("TORCH_LIBRARY_IMPL(n, CUDA, m) { m.impl(name(), kernel); }", "not-read", "src/k.cpp:1"),
        (f"double kernel(double x) {{ return x; }}\n{impl('CUDA')}", "refused", "refuse"),
    ],
)
def test_causes_of_a_missing_kernel(why, cuda, cause, words):
    explanation = why(missing("CUDA"), ops_cpp=OPS + impl("CPU"), k_cpp=cuda)
    assert explanation.cause == cause
    assert words in explanation.finding


def test_a_guard_that_the_def_shares_is_not_blamed(why):
    source = f"#ifdef ALL\n{OPS}#ifdef GPU\n{impl('CUDA')}#endif\n#endif\n"
    finding = why(missing("CUDA", has=()), ops_cpp=source).finding
    assert "#ifdef GPU" in finding
    assert "ALL" not in finding


def test_a_namespace_that_only_the_build_knows(why):
    source = impl("CUDA").replace("(n,", "(TORCH_EXTENSION_NAME,")
    assert why(missing("CUDA"), ops_cpp=OPS, k_cpp=source).cause == "not-loaded"


def test_a_loaded_file_without_its_kernel_is_an_old_build(why):
    assert "rebuild" in why(missing("CUDA"), ops_cpp=OPS + impl("CPU") + impl("CUDA")).help


def test_an_autograd_kernel_alone_is_at_another_key(why):
    assert why(missing("CPU", has=()), ops_cpp=OPS + impl("Autograd")).cause == "other-key"


def test_inputs_that_do_not_know_the_operator_give_no_cause(why):
    assert why(missing("CUDA", "other::g"), ops_cpp=OPS + impl("CUDA")).cause is None


def test_only_a_backends_inputs_speak_for_pytorchs_operators(why):
    assert why(missing("CPU", "quantized::linear", ()), ops_cpp=OPS + impl("CPU")).cause is None
    backend = impl("XLA", "abs").replace("(n,", "(aten,")
    assert why(missing("XLA", "aten::nonzero"), ops_cpp=backend).cause == "never-written"


def test_a_registry_is_not_a_file_to_compile(why):
    library = "libraries: [{kind: def, namespace: n, ops: [f() -> ()], impls: [{op: f, key: CUDA%s}]}]"
    assert "links the code that registers it" in why(missing("CUDA"), ops_yaml=library % "").help
    assert "k.cu, and" in why(missing("CUDA"), ops_yaml=library % ", source: 'k.cu:3'").help


def test_a_fake_in_a_module_that_was_not_imported(why):
    fakes = 'import torch\n@torch.library.register_fake("n::f")\ndef _(x): ...\n'
    explanation = why("n::f: attempted to run this ...", ops_cpp=OPS, fakes_py=fakes)
    assert (explanation.cause, explanation.help) == ("not-loaded", "import src/fakes.py before the call.")


def test_no_such_operator(why):
    def asked(name):
        return f"'_OpNamespace' 'n' ... attribute '{name}'"

    source = f'{OPS}#ifdef GPU\nTORCH_LIBRARY_FRAGMENT(n, m) {{ m.def("gemm.out() -> ()"); }}\n#endif\n'
    assert why(asked("gemm"), ops_cpp=source).cause == "compiled-out"
    assert why(asked("f"), ops_cpp=source).cause == "not-loaded"
    assert why(asked("gem"), ops_cpp=source).cause == "never-written"


def test_a_builtin_kernel_that_this_build_lacks(why):
    assert "built without CUDA" in why(missing("CUDA", "aten::nonzero")).help
    assert "--backend XLA" in why(missing("XLA", "aten::nonzero")).help


def test_no_dense_tensor_is_asked_of_an_operator_that_makes_sparse_ones(why):
    assert "to_dense" in why(missing("SparseCUDA", "aten::nonzero", ())).help
    assert "to_dense" not in why(missing("SparseXLA", "aten::_sparse_coo_tensor_with_dims", ("XLA",))).help


def test_a_line_inside_torch_library_is_no_place_to_show(why):
    assert why(missing("CUDA").replace("k.cpp", "site-packages/torch/_library/custom_ops.py")).facts == ()


def test_a_call_through_the_wrong_type(why):
    text = "a wrong signature operator: n::f( correct signature: A (B) registered at k.cpp:2"
    assert why(f"{text} accessed/called as: C (D)").facts == (
        ("kernel", "A (B)"),
        ("", "k.cpp:2"),
        ("call", "C (D)"),
    )


def test_windows_paths_and_spaces(why):
    place = r"C:\new folder\tools\native.cpp:12"
    text = f"multiple backend fallbacks dispatch key XLA; previous registration registered at {place}, new"
    for spelling in (text, repr(text + "\n")):
        assert why(spelling).facts == (("first", place),)


FALLS_BACK = (
    "'aten::isin.Tensor_Tensor_out' is not currently supported on the NPU backend and will fall back\n"
)


def test_a_fallback_to_a_cpu_that_has_no_kernel(why):
    assert "only a warning" in why(FALLS_BACK).help
    assert "none for the CPU" in why(FALLS_BACK + missing("CPU", "aten::isin.Tensor_Tensor_out", ())).message


def test_an_operator_that_the_inputs_leave_to_their_fallback(why):
    fallback = "m.fallback(torch::CppFunction::makeFromBoxedFunction<&on_cpu>());"
    explanation = why(FALLS_BACK, k_cpp=f"TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {{ {fallback} }}")
    assert (explanation.key, explanation.cause) == ("PrivateUse1", "fallback")


@pytest.mark.parametrize(
    ("above", "cause"),
    [
        ("OSError: libn.so: cannot open shared object file", "load-error"),
        ("Failed to import from n._C with ImportError('libcudart.so.12')", "load-error"),
        ("dso_loader.cc:64] dlerror: libcudart.so: cannot open shared object file", None),
    ],
)
def test_a_load_error_higher_up(why, above, cause):
    assert why(f"{above}\n'_OpNamespace' 'n' ... attribute 'f'").cause == cause


def test_a_module_that_ran_again(why):
    text = "register an operator (n::f(Tensor x) -> Tensor)"
    assert why(text).cause is None
    assert why(f'File "importlib/__init__.py", line 169, in reload\n{text}').cause == "ran-twice"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('"infer_schema(func): Parameter n has unsupported type list[int]"', "n has the type list[int]."),
        ("access data pointer of Tensor that doesn't have storage (e.g. FakeTensor", "being traced"),
        ("FakeTensor(..., size=(2,)), 1), **{}): got KeyError('n')", "raised an error on fake tensors"),
        (
            "assert_size_stride(arg0_1, (2,), (1,))\nexpected size 3==2, stride 1==1 at dim=0",
            "arg0_1, an input",
        ),
        ("a.so: undefined symbol: _ZN3c105ErrorC2Ev", "a.so did not load"),
        ("a.so: undefined symbol: THPVariableClass", "Python bindings"),
        ("Unknown builtin op: n::f", "n::f was not defined"),
        ("may not alias any inputs. Offending op: f", "a kernel of f returned"),
        ("derivative for _thnn_fused_lstm_cell_backward is not implemented", "a second derivative"),
    ],
)
def test_parts_of_messages(why, text, words):
    assert words in why(text).message


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ZeroDivisionError: division by zero",
        "the file a::b does not exist",
        "Could not run 'make' today",
        "TypeError: unsupported operator: +",
        "tried to backward through the graph twice",
    ],
)
def test_other_text_is_not_recognised(text):
    assert opreg.why(text) == []


def test_limits():
    base = opreg.load().base
    explanations, more = explain("".join(missing("CUDA", f"n::f{n}") for n in range(30)), base)
    assert (len(explanations), more) == (MAX_EXPLANATIONS, 30 - MAX_EXPLANATIONS)
    with pytest.raises(opreg.InputError, match="limit"):
        explain(" " * (MAX_PASTE_CHARACTERS + 1), base)


def test_fuzz(fuzz_rounds):
    """Any jumble of the words that the readers look for gives explanations, and never an exception."""
    labels = ["from the '", "backends: [", "functions are [", "for schema", "attribute '", "overload name '"]
    labels += ["operator", "operator:", "namespace", "dispatch key:", "expected schema:", "inferred schema:"]
    labels += ["reason:", "kernel 1:", "kernel 2:", "registered at", "[kernel]", "[math kernel]", "key and"]
    labels += ["but we found", "namespace.", "'s behavior for", "import the '"]
    debris = [
        "n::f",
        "aten::add.out",
        "n.f.default",
        "CUDA",
        "Autograd",
        "npu",
        "(Tensor _0) -> ()",
        "é",
        "\\n",
    ]
    debris += ["n::f(Tensor x) -> ()", "k.cpp:1", "\x1b[0m", "[rank0]:", *"'()[];,.:\n\r\0\\"]
    generator, base, kinds = random.Random(6), opreg.load().base, set()
    for _ in range(fuzz_rounds(1500)):
        pools = generator.choices(
            [list(messages._READERS), labels, debris], (1, 3, 6), k=generator.randrange(40)
        )
        text = "".join(generator.choice(pool) + generator.choice(("", " ")) for pool in pools)
        for explanation in explain(text, base)[0]:
            assert explanation.message and explanation.help and "None" not in explanation.message, text
            kinds.add(explanation.kind)
    assert len(kinds) >= 9
