// The stable ABI, whose kernels are boxed.
#include <torch/csrc/stable/library.h>

namespace {

int64_t twice(int64_t n) { return 2 * n; }
void by_hand(StableIValue*, uint64_t, uint64_t) {}

}  // namespace

STABLE_TORCH_LIBRARY(cpp_sample_stable, ops) {
  ops.def("twice(int n) -> int");
  ops.def("by_hand(Tensor x) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(cpp_sample_stable, CompositeExplicitAutograd, ops) {
  ops.impl("twice", TORCH_BOX(&twice));
  ops.impl("by_hand", &by_hand);
}
