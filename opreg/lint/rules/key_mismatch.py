"""A kernel's dispatch key is not that of its library.

In a library that has a key, every kernel is for that key. PyTorch refuses any other.

Bad:

```python
lib = Library("aten", "IMPL", "XLA")
lib.impl("abs", lambda x: x.cpu().abs(), "PrivateUse1")
```

Good:

```python
lib = Library("aten", "IMPL", "XLA")
lib.impl("abs", lambda x: x.cpu().abs())
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
