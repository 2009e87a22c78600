"""A schema or an operator name does not parse.

PyTorch refuses the statement. In C++ that happens while the library loads, after the build, and it aborts
the process.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, bool clamp=false) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, bool clamp=False) -> Tensor")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
