# yaml-language-server: $schema=../opreg_registries/registry.schema.json
# Typical mistakes. `opreg load` finds those that PyTorch refuses, and `opreg lint` the rest too.
version: 1
libraries:
  - kind: def
    namespace: oops
    ops:
      - scale(Tensor x, float k=1.0) -> Tensor
      - scale(Tensor x) -> Tensor                  # a second def needs an overload name
      - shift(Tensor x, double by) -> Tensor       # a C++ type in a schema
      - norm(Tensor x) -> Tensor
      - blend(Tensor a, Tensor b) -> Tensor

  - kind: impl
    namespace: oops
    key: CPU
    impls:
      - op: scale
        signature: "(Tensor _0, int _1) -> Tensor _0"   # the kernel takes int64_t, the schema says float
      - nrom                                       # accepted by PyTorch, and never runs
      - {op: norm, key: CUDA}                      # in a block for another key

  - kind: impl
    namespace: oops
    key: AutogradCUDO                              # no such key
    impls: [norm]

  # In this order, calls keep running the first kernel, although PyTorch's dump shows the second.
  - kind: fragment
    namespace: oops
    impls:
      - {op: blend, key: CompositeImplicitAutograd, kernel: blend_slow}
      - {op: blend, key: CompositeExplicitAutograd, kernel: blend_fast}

  - kind: impl
    namespace: _
    key: AutogradCPU
    fallback: fallthrough                          # PyTorch already has a fallback there
