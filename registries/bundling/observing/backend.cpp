// A real PrivateUse1 backend that has no kernel of its own. Its fallback runs each one on the CPU, and a log
// keeps the tree of calls. Its memory is the host's, so a tensor changes device by changing its label.

#include <ATen/SequenceNumber.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/record_function.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

namespace {

const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);
const c10::Device kHost(c10::DeviceType::CPU);

// One event a line: `call NAME SEQUENCE`, `host` (a call that involves no tensor of ours), `node SEQUENCE`
// (of a backward pass), `end SEQUENCE` and `kernel NAME`. Autograd numbers its nodes in that sequence.
std::string events;

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kDevice.type(); }
  c10::Device exchangeDevice(c10::Device) const override { return kDevice; }
  c10::Device getDevice() const override { return kDevice; }
  void setDevice(c10::Device) const override {}
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Stream getStream(c10::Device) const noexcept override { return c10::Stream(c10::Stream::DEFAULT, kDevice); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
};
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};
const bool has_hooks = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

struct Labels : c10::TensorImpl {
  static void set(const at::Tensor& tensor, c10::Device device) {
    c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
    impl->_change_backend_component_keys(device);
    impl->*(&Labels::device_opt_) = device;
    const_cast<c10::DataPtr&>(impl->unsafe_storage().data_ptr()).unsafe_set_device(device);
  }
};

void collect(const c10::IValue& value, c10::Device device, std::vector<at::Tensor>& tensors) {
  if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect(item, device, tensors);
  } else if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (tensor.defined() && tensor.has_storage() && tensor.device().type() == device.type()) tensors.push_back(tensor);
  }
}

std::vector<at::Tensor> tensors_on(c10::Device device, c10::ArrayRef<const c10::IValue> values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values) collect(value, device, tensors);
  return tensors;
}

bool names_device(const c10::IValue& value) { return value.isDevice() && value.toDevice().type() == kDevice.type(); }

struct OnHost {
  std::vector<at::Tensor> tensors;
  explicit OnHost(std::vector<at::Tensor> ours) : tensors(std::move(ours)) {
    for (const at::Tensor& tensor : tensors) Labels::set(tensor, kHost);
  }
  ~OnHost() {
    for (const at::Tensor& tensor : tensors) Labels::set(tensor, kDevice);
  }
};

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  events += "kernel " + c10::toString(op.operator_name()) + "\n";
  at::DisableRecordFunctionGuard unlogged;
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  auto last = [&](size_t count) { return c10::ArrayRef<const c10::IValue>(stack->data() + stack->size() - count, count); };
  const size_t count = op.schema().arguments().size();
  const std::vector<at::Tensor> staying = tensors_on(kHost, last(count));
  OnHost moved(tensors_on(kDevice, last(count)));
  std::replace_if(stack->end() - count, stack->end(), names_device, c10::IValue(kHost));
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  for (const at::Tensor& result : tensors_on(kHost, last(op.schema().returns().size()))) {
    auto is_result = [&](const at::Tensor& each) { return each.is_alias_of(result); };
    if (std::none_of(staying.begin(), staying.end(), is_result)) moved.tensors.push_back(result);
  }
}

std::string sequence() { return std::to_string(at::sequence_number::peek()); }

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& call) {
  if (call.scope() == at::RecordScope::BACKWARD_FUNCTION) {
    events += "node " + std::to_string(call.seqNr()) + "\n";
    return nullptr;
  }
  const auto name = call.operator_name();
  const auto inputs = call.inputs();
  const bool is_ours = !tensors_on(kDevice, inputs).empty() || std::any_of(inputs.begin(), inputs.end(), names_device);
  events += name && is_ours ? "call " + c10::toString(*name) + " " + sequence() + "\n" : "host\n";
  return nullptr;
}

void on_end(const at::RecordFunction&, at::ObserverContext*) { events += "end " + sequence() + "\n"; }

} // namespace

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_host>()); }

// A fallback never gets an operator that has a composite kernel, even one that only raises.
extern "C" void take_over(const char* name) {
  static auto* library = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  library->impl(name, torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
}

extern "C" void log_calls() {
  at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                            .needsInputs(true)
                            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
}

extern "C" const char* take_events() {
  static std::string taken;
  taken = std::exchange(events, "");
  return taken.c_str();
}
