"""A C++ kernel's parameter or return types are not those of the schema.

It compiles. PyTorch compares the two while the library loads and aborts the process, so each such fault
costs a build.

Bad:

```cpp
at::Tensor scale(const at::Tensor& x, int64_t k) { return x; }

TORCH_LIBRARY(acme, m) {
  m.def("scale(Tensor x, float k) -> Tensor");
  m.impl("scale", c10::kCPU, &scale);
}
```

Good:

```cpp
at::Tensor scale(const at::Tensor& x, double k) { return x; }

TORCH_LIBRARY(acme, m) {
  m.def("scale(Tensor x, float k) -> Tensor");
  m.impl("scale", c10::kCPU, &scale);
}
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
