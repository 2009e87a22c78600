"""A registry or codegen file has an unknown, repeated, missing or ill-formed field.

The entry would not mean what its author intended.

Bad:

```yaml
version: 1
libraries:
  - kind: def
    namespace: acme
    operators: ["scale(Tensor x) -> Tensor"]
```

Good:

```yaml
version: 1
libraries:
  - kind: def
    namespace: acme
    ops: ["scale(Tensor x) -> Tensor"]
```
"""

GROUP = "refused"
SEVERITY = "error"
