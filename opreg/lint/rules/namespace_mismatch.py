"""A name's namespace is not that of its library.

A library registers in one namespace only, and PyTorch refuses the statement.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("tools::scale(Tensor x) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
