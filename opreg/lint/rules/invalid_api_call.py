"""A function of `torch.library` does not exist in this PyTorch, or refuses its arguments.

The import fails. Functions and keywords differ between releases, and a call is held to the one that is
checked. Every release wants one overload, such as `torch.ops.aten.abs.default`, where it takes an operator,
and refuses a backward for an operator that mutates its arguments or returns nothing.

Bad:

```python
@custom_op("acme::scale")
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

RULE = RuleSpec("refused", "error", varies_by_release=True)
