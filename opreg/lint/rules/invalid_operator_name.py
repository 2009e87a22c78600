"""A function of `torch.library` is given an operator name without its namespace.

Only the methods of a `Library` know the namespace already. The import fails.

Bad:

```python
@custom_op("scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2
```

Good:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
