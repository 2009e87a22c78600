// A small extension as real sources: `opreg load registries/examples/project`.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

at::Tensor box_cpu(const at::Tensor& image, int64_t radius);
at::Tensor box_cuda(const at::Tensor& image, int64_t radius);

#define BLUR_KERNEL(key, name, function) \
  TORCH_LIBRARY_IMPL(blur, key, m) { m.impl(name, &function); }

TORCH_LIBRARY(blur, m) {
  m.def("box(Tensor image, int radius=1) -> Tensor");
}

BLUR_KERNEL(CPU, "box", box_cpu)

#ifdef WITH_CUDA
BLUR_KERNEL(CUDA, "box", box_cuda)
#endif
