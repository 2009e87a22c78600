"""Kernels with many C++ types, judged by opreg and by the compiler and PyTorch.

`python -m tests.oracle.cpp_types COUNT [SEED [PYTHON]]` compares that many of each interface.
"""

import random
import sys
import tempfile
from typing import NamedTuple

from opreg.model.declarations import DefDecl
from opreg.schema import format_signature, parse_signature
from tests.oracle.compiler import HEADER, STABLE_HEADER, Compiler
from tests.readers.cpp.check import read

TAKEN = """
at::Tensor int64_t int8_t double bool std::string at::Scalar at::ScalarType at::Layout at::QScheme
at::MemoryFormat at::Device at::Generator at::Storage c10::Stream c10::SymInt c10::SymFloat c10::SymBool
c10::IValue c10::complex<double> c10::intrusive_ptr<Bag> at::IntArrayRef c10::SymIntArrayRef at::TensorList
at::OptionalIntArrayRef at::OptionalSymIntArrayRef at::ITensorListRef std::vector<int64_t> c10::List<bool>
std::optional<at::Tensor> std::optional<c10::SymInt> std::tuple<int64_t,double>
"""
TRIED = """
float int size_t at::Tensor* void* char* Bag Plain Mode std::pair<int64_t,double> std::list<int64_t>
std::map<int64_t,double> std::unordered_map<int64_t,double> std::shared_ptr<Bag> std::complex<double>
at::Half c10::complex<float> at::TensorOptions c10::DeviceType c10::DispatchKey at::DimVector
at::OptionalTensorRef c10::SmallVector<int64_t,5> at::TensorBase c10::MaybeOwned<at::Tensor>
std::span<int64_t> caffe2::TypeMeta std::variant<int64_t,double> std::vector<bool> std::set<int64_t>
std::any at::BFloat16
"""
CONTAINERS = """
std::optional<{}> std::vector<{}> c10::List<{}> c10::ArrayRef<{}> c10::OptionalArrayRef<{}> std::array<{},2>
c10::Dict<std::string,{}> c10::Dict<{},double> std::tuple<{},double>
"""
STABLE = """
torch::stable::Tensor int64_t int32_t double bool std::string std::string_view acme::Mode void*
torch::headeronly::ScalarType torch::stable::Device torch::headeronly::IntHeaderOnlyArrayRef
std::pair<int64_t,int64_t> std::map<int64_t,double> std::tuple<int64_t,double> at::Tensor
"""
STABLE_CONTAINERS = "std::optional<{}> std::vector<{}>"
PASSING = ("{}", "{}", "{}", "const {}&", "const {}&", "{}&", "{}&&")


class Verdict(NamedTuple):
    kernel: str
    ours: str | None
    """`refused`, the inferred schema, or None if opreg cannot tell."""
    theirs: str


def kernels(rng, count, leaves, containers):
    """Declarations of `k@` with one parameter or a result."""
    found = {}
    while len(found) < count:
        written = rng.choice(rng.choice(leaves).split())
        if rng.random() < 0.6:
            written = rng.choice(containers.split()).format(written)
        if rng.random() < 0.6:
            passed = written if written.endswith("*") else rng.choice(PASSING).format(written)
            found[f"void k@({passed} x)"] = None
        else:
            found[f"{written} k@()"] = None
    return list(found)


def predicted(kernel, header=HEADER, block="TORCH_LIBRARY", argument="&k"):
    source = f'{header}{kernel.replace("@", "")};\n{block}(probe, m) {{ m.def("f() -> ()", {argument}); }}'
    (impl,) = (each.impl for each in read(source).declarations if isinstance(each, DefDecl))
    return "refused" if impl.function.refused_types else impl.kernel.signature


def compare(compiler, declarations):
    """PyTorch infers each kernel's schema, and then checks the kernel against it."""
    body = """ { throw 1; } std::string case@() {
        static torch::Library m(torch::Library::FRAGMENT, "probe", std::nullopt, "", 1); m.def("f@", &k@);
        return toString(c10::Dispatcher::singleton().findSchemaOrThrow("probe::f@", "").schema()); }"""
    cases = {kernel + " ".join(body.split()): kernel for kernel in declarations}
    ours = {case: predicted(kernel) for case, kernel in cases.items()}
    rejected = _rejected(compiler, HEADER, ours)
    built = [case for case in cases if case not in rejected]
    outcomes = dict(zip(built, compiler.outcomes(HEADER, built), strict=True))
    theirs = {
        case: "refused" if outcomes.get(case, "!")[0] == "!" else _printed(outcomes[case]) for case in cases
    }
    return [Verdict(kernel, _printed(ours[case]), theirs[case]) for case, kernel in cases.items()]


def compare_stable(compiler, declarations):
    """Only whether `TORCH_BOX` compiles."""
    cases = {f"{kernel}; auto boxed@ = TORCH_BOX(&k@);": kernel for kernel in declarations}
    ours = {c: predicted(k, STABLE_HEADER, "STABLE_TORCH_LIBRARY", "TORCH_BOX(&k)") for c, k in cases.items()}
    rejected = _rejected(compiler, STABLE_HEADER, ours)
    return [
        Verdict(
            kernel,
            "refused" if ours[case] == "refused" else "taken",
            "refused" if case in rejected else "taken",
        )
        for case, kernel in cases.items()
    ]


def _rejected(compiler, header, predictions):
    """Each round of compiling shows only some failures, so those that should compile are kept out of them."""
    groups = ([c for c, ours in predictions.items() if (ours == "refused") == flag] for flag in (True, False))
    return {case for group in groups for case in compiler.rejected(header, group)}


def _printed(signature):
    if signature in (None, "refused"):
        return signature
    return format_signature(parse_signature(signature[signature.index("(") :]))


def disagreements(folder, count, seed=0, python=None):
    rng, compiler = random.Random(seed), Compiler(folder, python)
    verdicts = compare(compiler, kernels(rng, count, [TAKEN, TAKEN, TAKEN, TRIED], CONTAINERS))
    if compiler.has_header("torch/csrc/stable/device.h"):
        verdicts += compare_stable(compiler, kernels(rng, min(count, 150), [STABLE], STABLE_CONTAINERS))
    return [each for each in verdicts if each.ours != each.theirs]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wrong = disagreements(scratch, *map(int, sys.argv[1:3]), *sys.argv[3:])
    print(*wrong, f"{len(wrong)} disagree", sep="\n")
    sys.exit(bool(wrong))
