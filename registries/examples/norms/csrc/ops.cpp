#include <torch/extension.h>

at::Tensor add_norm(const at::Tensor& x, const at::Tensor& residual, double scale);

#define DEFINE_LIBRARY(name, m) TORCH_LIBRARY(name, m)

DEFINE_LIBRARY(TORCH_EXTENSION_NAME, m) {
  m.def("add_norm(Tensor x, Tensor residual, float scale) -> Tensor");
  m.impl("add_norm", torch::kCUDA, &add_norm);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}
