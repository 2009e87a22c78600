# Operators that `opreg call` can run. Their kernels are in kernels.py, beside this file.
version: 1
libraries:
  - kind: def
    namespace: demo
    ops:
      - schema: scale(Tensor x, float k=2.0) -> Tensor
        backward: kernels:scale_backward
      - schema: mul(Tensor a, Tensor b) -> Tensor
        backward: kernels:mul_backward
      - add(Tensor a, Tensor b) -> Tensor
      - scaled_square(Tensor x, float k=2.0) -> Tensor
      - width(Tensor x) -> int

  - kind: impl
    namespace: demo
    key: CPU
    impls:
      - {op: scale, python: "kernels:scale"}
      - {op: mul, python: "numpy:multiply"}
      - {op: add, python: "numpy:add"}

  - kind: impl
    namespace: demo
    impls:
      - {op: scaled_square, python: "kernels:scaled_square"}   # no key: a composite
      - {op: width, python: "kernels:width"}
      - {op: scale, key: Meta, python: "kernels:scale_meta"}
      - {op: mul, key: Meta, python: "kernels:broadcast_meta"}
      - {op: add, key: Meta, python: "kernels:broadcast_meta"}
      - {op: mul, key: AutocastCPU, python: "kernels:mul_autocast"}
      - {op: scale, key: NestedTensorCPU, python: "kernels:scale_nested"}
      - {op: scale, key: AutogradNestedTensor, convention: fallthrough}

  # A new device that logs every operator and runs it on the CPU.
  - kind: impl
    namespace: _
    key: PrivateUse1
    fallback: {convention: boxed, python: "kernels:log_and_use_cpu"}
