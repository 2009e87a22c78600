"""A library's kind, namespace and key do not go together.

Only an `IMPL` library can have a key or the namespace `_`, and `prim` is reserved. PyTorch refuses the
library, so nothing in it is registered.

Bad:

```python
lib = Library("acme", "FRAGMENT", "CPU")
```

Good:

```python
lib = Library("acme", "IMPL", "CPU")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
