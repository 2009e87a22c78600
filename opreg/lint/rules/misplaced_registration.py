"""A def, kernel or fallback stands in a library that cannot hold it.

A def or a custom class needs a `DEF` or `FRAGMENT` library. A fallback needs an `IMPL` library for the
namespace `_`, which can hold nothing else. PyTorch refuses the statement.

Bad:

```python
lib = Library("acme", "IMPL")
lib.define("scale(Tensor x) -> Tensor")
```

Good:

```python
lib = Library("acme", "FRAGMENT")
lib.define("scale(Tensor x) -> Tensor")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
