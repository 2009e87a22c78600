version: 1
libraries:
  - {kind: impl, namespace: _, key: AutocastPrivateUse1, fallback: fallthrough}
  - kind: impl
    namespace: _
    fallback: {key: XLA, kernel: to_cpu, convention: boxed, then: return, python: "builtins:print", debug: fallback}
