"""A dispatch key does not exist, or is missing where one is needed.

PyTorch refuses the statement. Keys are case-sensitive, and `opreg keys` lists them. In Python a backend
that has renamed PrivateUse1 can use its own name in capitals, so an unfamiliar name in capitals is a warning.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "cpu")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
