"""An operator or a custom class is defined twice.

PyTorch refuses the second def, even if both schemas are the same. Across source files this is a warning
until `targets` says whether they are linked together.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
lib.define("scale(Tensor x, Tensor k) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
lib.define("scale.Tensor(Tensor x, Tensor k) -> Tensor")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
