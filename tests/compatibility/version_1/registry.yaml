version: 1
torch: snapshot.yaml
builtins: true
include: [common.yaml]
x-cpu: &cpu {key: CPU}
libraries:
  - kind: def
    namespace: kept
    source: csrc/ops.cpp:12
    python_module: kept.fakes
    classes: [Bag]
    ops:
      - weigh(__torch__.torch.classes.kept.Bag bag) -> float
      - schema: "f(Tensor x) -> Tensor"
        tags: [pt2_compliant_tag]
        alias_analysis: CONSERVATIVE
        backward: builtins:print
        impl: {kernel: f_any, key: CompositeExplicitAutograd}
        structured_delegate: kept::weigh
        debug: the def
  - kind: impl
    namespace: kept
    impls:
      - weigh
      - {<<: *cpu, op: f, kernel: old}
      - <<: *cpu
        op: f
        kernel: f_cpu
        convention: unboxed
        signature: "(Tensor _0) -> Tensor _0"
        cpp_signature: "at::Tensor(const at::Tensor&)"
        source: csrc/cpu.cpp:3
        then: return
        python: numpy:negative
        with_keyset: false
        replaces: true
      - {op: f, fake: true, convention: boxed, source: "fakes.py:1"}
