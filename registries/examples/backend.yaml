# yaml-language-server: $schema=../opreg_registries/registry.schema.json
# The start of an out-of-tree backend at PrivateUse1.
version: 1
libraries:
  - kind: impl
    namespace: aten
    key: PrivateUse1
    source: csrc/aten.cpp:140
    impls:
      - empty.memory_format
      - empty_strided
      - as_strided
      - view
      - resize_
      - _copy_from
      - _local_scalar_dense
      - fill_.Scalar
      - op: add.out
        kernel: add_out
        signature: "(Tensor _0, Tensor _1, Scalar _2, Tensor _3) -> Tensor _0"
      - mm.out

  # Without this, every call under autocast fails on the backend.
  - kind: impl
    namespace: _
    key: AutocastPrivateUse1
    source: csrc/autocast.cpp:9
    fallback: fallthrough

  - kind: impl
    namespace: aten
    key: AutocastPrivateUse1
    source: csrc/autocast.cpp:13
    impls:
      - {op: mm, kernel: mm_in_half}
