"""PyTorch cannot infer a schema from a Python function.

Every parameter and the result need an annotation of a supported type, and `mutates_args` must name
parameters that are tensors. Otherwise the import fails. Newer releases take more: `list[int]` from 2.7 on,
and `Optional[List[Tensor]]` from 2.15 on.

Bad:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor, k) -> Tensor:
    return x * k
```

Good:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor, k: float) -> Tensor:
    return x * k
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
