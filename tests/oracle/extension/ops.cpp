// Registers operators in as many ways as real extensions do. The kernels are never called.
#include <ATen/autocast_mode.h>

#include "registration.h"

namespace sample {
namespace {

Tensor& fill(Tensor& x, const at::Scalar&) { return x; }
Tensor scale_below(c10::DispatchKeySet, const Tensor& x, double) { return x; }
void boxed(const c10::OperatorHandle&, torch::jit::Stack*) {}

template <int Bits, typename Count>
Tensor pack(const Tensor& x, Count) { return x; }

Tensor either(const Tensor& x) { return x; }
Tensor either(const Tensor& x, bool) { return x; }

struct Shift {
  static Tensor run(const Tensor& x, at::IntArrayRef) { return x; }
};

struct Bag : torch::CustomClassHolder {
  int64_t size() { return 0; }
};
int64_t count(const c10::intrusive_ptr<Bag>& bag) { return bag->size(); }

void scalars(long, int8_t, bool, std::string, std::string_view, c10::complex<double>, at::IValue) {}
void options(at::ScalarType, std::optional<at::Layout>, at::MemoryFormat, at::Device, at::QScheme) {}
void handles(at::Storage, at::Stream, at::Generator, std::optional<at::Generator>) {}
void symbols(c10::SymInt, c10::SymIntArrayRef, at::OptionalSymIntArrayRef, c10::SymFloat, c10::SymBool) {}
std::vector<Tensor> lists(at::TensorList, const at::ITensorListRef&, const c10::List<MaybeTensor>&,
                          at::OptionalIntArrayRef, std::array<bool, 3>, std::vector<at::ScalarType>) {
  return {};
}
auto nested(c10::Dict<std::string, Tensor>, std::tuple<int64_t, double>)
    -> std::tuple<std::tuple<Tensor, bool>> {
  return {};
}
std::tuple<MaybeTensor, c10::SymInt, std::vector<std::string>> several(void) { return {}; }

constexpr const char* kShift = "shift(Tensor x, int[] by) -> Tensor";

void define_helped(torch::Library& library, const std::string& name) {
  library.def((name + "(Tensor x, float k) -> Tensor").c_str());
}

}  // namespace

TORCH_LIBRARY(cpp_sample, m) {
  m.class_<Bag>("Bag").def(torch::init<>()).def("size", &Bag::size);
  m.def("scale(Tensor x, "
        "float k=1.0) -> Tensor", {COMPLIANT});
  m.def(R"schema(fill_(Tensor(a!) x, Scalar value) -> Tensor(a!))schema").def(kShift, &Shift::run);
  m.def(TORCH_SELECTIVE_SCHEMA("cpp_sample::halves.first(Tensor x, Tensor? y) -> (Tensor, Tensor)"));
  m.def(torch::schema("pure(Tensor x) -> Tensor", c10::AliasAnalysisKind::PURE_FUNCTION));
  m.def("count", count).def("scalars", scalars).def("options", options).def("handles", handles);
  m.def("symbols", symbols).def("lists", lists).def("nested", nested).def("several", several);
  m.def("version", [] { return 3L; });
  m.def("same", [](const at::Tensor& x) -> at::Tensor { return x; });
  m.def("either", static_cast<Tensor (*)(const Tensor&, bool)>(&either));
#define PACK(bits)                                    \
  m.def("pack" #bits "(Tensor x, int n) -> Tensor"); \
  ON_KEY(CPU, "pack" #bits, &pack<bits, int64_t>);
#include "packs.inc"
  for (const char* name : {"left", "right"}) {
    define_helped(m, name);
  }
#if SAMPLE_LEVEL >= 2
  m.impl("left", at::kCUDA, &scale);
#else
  m.impl("left", at::kCPU, &scale);
#endif
}

TORCH_LIBRARY_IMPL(cpp_sample, CPU, m) {
  m.impl("scale", &scale);
  m.impl(TORCH_SELECTIVE_NAME("cpp_sample::fill_"), TORCH_FN(fill));
  m.impl("right", torch::CppFunction::makeFromBoxedFunction<&boxed>());
}

TORCH_LIBRARY_IMPL(cpp_sample, Autograd, reg) {
  reg.impl("scale", scale_below);
  reg.impl("fill_", torch::CppFunction::makeFallthrough());
}

}  // namespace sample

SAMPLE_KERNEL(Meta, "fill_", sample::meta::fill)
SAMPLE_KERNEL(DefaultBackend, "halves.first", sample::halves);

SAMPLE_FRAGMENT(SAMPLE_JOIN(TORCH_EXTENSION_NAME, _io), io) {
  io.def("load(Tensor x, float k) -> Tensor", torch::dispatch(c10::kCPU, sample::scale));
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
  KERNEL_PRIVATEUSEONE(mm, lower_precision_fp)
  KERNEL_PRIVATEUSEONE(pow, Scalar, fp32)
}

static torch::Library direct(torch::Library::IMPL, "cpp_sample", c10::DispatchKey::XLA, __FILE__, __LINE__);
static const bool filled = [] {
  direct.impl("scale", torch::CppFunction(&sample::scale).debug("a label"));
  return true;
}();

static auto legacy =
    torch::RegisterOperators()
        .op("cpp_sample_old::scale", &sample::scale)
        .op("cpp_sample_old::zero() -> int", []() -> int64_t { return 0; })
        .op(torch::RegisterOperators::options()
                .schema("cpp_sample_old::keyed(Tensor x, float k) -> Tensor")
                .aliasAnalysis(c10::AliasAnalysisKind::FROM_SCHEMA)
                .kernel<decltype(sample::scale), &sample::scale>(c10::DispatchKey::CPU));
