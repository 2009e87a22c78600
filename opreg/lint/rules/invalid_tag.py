"""A tag or an alias analysis kind does not exist, or does not fit the schema.

PyTorch refuses the def. Which tags there are depends on its version.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor", tags=[torch.Tag.pt2_compliant])
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
