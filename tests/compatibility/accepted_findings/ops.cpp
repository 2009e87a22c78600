#include <torch/library.h>
at::Tensor f(const at::Tensor& x);
at::Tensor scale(const at::Tensor& x, int64_t k);
TORCH_LIBRARY(kept, m) {
  m.def("untraced_a(Tensor x) -> Tensor"); m.impl("untraced_a", c10::kCPU, &f);
  m.def("untraced_b(Tensor x) -> Tensor"); m.impl("untraced_b", c10::kCPU, &f);
  m.def("untraced_c(Tensor x) -> Tensor"); m.impl("untraced_c", c10::kCPU, &f);
  m.def("untraced_d(Tensor x) -> Tensor"); m.impl("untraced_d", c10::kCPU, &f);
  m.def("untraced_e(Tensor x) -> Tensor"); m.impl("untraced_e", c10::kCPU, &f);
  m.def("untraced_f(Tensor x) -> Tensor"); m.impl("untraced_f", c10::kCPU, &f);
  m.def("untraced_g(Tensor x) -> Tensor"); m.impl("untraced_g", c10::kCPU, &f);
  m.def("untraced_h(Tensor x) -> Tensor"); m.impl("untraced_h", c10::kCPU, &f);
  m.def("untraced_i(Tensor x) -> Tensor"); m.impl("untraced_i", c10::kCPU, &f);
  m.def("untraced_j(Tensor x) -> Tensor"); m.impl("untraced_j", c10::kCPU, &f);
  m.def("grow(Tensor! x, int rows,"
        "int width) -> ()", grow);
  // opreg: ignore[int-size]
  m.def(
      "shrink(Tensor! x, int rows, int width) -> ()", shrink);
  m.def("scale(Tensor x, float k) -> Tensor");
  m.impl("scale", &scale);  // opreg: ignore[schema-mismatch]
  m.def("shift(Tensor x, float k) -> Tensor");
  m.impl("shift", &scale);
}
