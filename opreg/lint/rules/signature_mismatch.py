"""A C++ kernel has another C++ type than the operator's other kernels.

Both fit the schema, but PyTorch calls them through one function pointer type, so even `const` and `&` must
agree. It aborts the process while the library loads.

A kernel for `aten` must have the type in PyTorch's `ATen/RegistrationDeclarations.h`, and the finding shows
it. The kernel may take `int64_t` in place of every SymInt; a wrong type in that form may fail only at the
operator's first call.

Bad:

```cpp
void fill_cpu(at::Tensor& x) {}
void fill_cuda(const at::Tensor& x) {}

TORCH_LIBRARY(acme, m) {
  m.def("fill(Tensor(a!) x) -> ()");
  m.impl("fill", c10::kCPU, &fill_cpu);
  m.impl("fill", c10::kCUDA, &fill_cuda);
}
```

Good:

```cpp
void fill_cpu(at::Tensor& x) {}
void fill_cuda(at::Tensor& x) {}

TORCH_LIBRARY(acme, m) {
  m.def("fill(Tensor(a!) x) -> ()");
  m.impl("fill", c10::kCPU, &fill_cpu);
  m.impl("fill", c10::kCUDA, &fill_cuda);
}
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
