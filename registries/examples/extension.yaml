# yaml-language-server: $schema=../opreg_registries/registry.schema.json
# A small extension: three operators, with C++ kernels and Python fakes.
version: 1
libraries:
  - kind: def
    namespace: acme
    source: csrc/ops.cpp:12
    python_module: acme.fakes
    ops:
      - scale(Tensor x, float k=1.0) -> Tensor
      - schema: "fill_(Tensor(a!) x, float value) -> ()"
        tags: [pt2_compliant_tag]
      - schema: double_it(Tensor x) -> Tensor
        impl: {kernel: double_it}

  - kind: impl
    namespace: acme
    key: CPU
    impls:
      - op: scale
        kernel: scale_cpu
        signature: "(Tensor _0, float _1) -> Tensor _0"
        source: csrc/ops.cpp:31
      - {op: fill_, kernel: fill_cpu, source: "csrc/ops.cpp:32"}

  - kind: impl
    namespace: acme
    key: CUDA
    impls:
      - {op: fill_, kernel: fill_cuda, source: "csrc/ops.cu:58"}

  - kind: fragment
    namespace: acme
    impls:
      - {op: scale, kernel: scale_fake, fake: true, convention: boxed, source: "acme/fakes.py:7"}
