"""A file is not valid YAML.

Nothing in it is registered. The usual cause is a schema that holds `: ` or starts a flow list, and has no
quotes.

Bad:

```yaml
version: 1
libraries:
  - {kind: def, namespace: acme, ops: [sum(Tensor[] xs) -> Tensor]}
```

Good:

```yaml
version: 1
libraries:
  - {kind: def, namespace: acme, ops: ["sum(Tensor[] xs) -> Tensor"]}
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
