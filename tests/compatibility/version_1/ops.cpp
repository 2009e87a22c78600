TORCH_LIBRARY(TORCH_EXTENSION_NAME, m) {
  m.def("old(Tensor x) -> ()");
  m.def("f(Tensor! x) -> ()");
  m.impl("f", torch::kCPU, first);
  m.impl("f", torch::kCPU, second);
  m.impl("f", torch::kCPU, third);
#ifdef WITH_ROCM
  m.def("rocm_only() -> ()");  // opreg: ignore[missing-kernel] a plug-in has it
#endif
}
