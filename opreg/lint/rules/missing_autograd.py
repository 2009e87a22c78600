"""An operator that computes tensors from tensors has no Autograd kernel.

A backward pass through it raises, or warns and gives a wrong gradient. Operators for inference need none, so
this rule is off by default.

Bad:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2
```

Good:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2

scale.register_autograd(lambda context, gradient: gradient * 2)
```

This fails after the bad example, and works after the good one:

```python
scale(torch.ones(1, requires_grad=True)).backward()
```
"""

from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.first_defs:
        schema, keys = each.schema, context.keys_of(each.name) - {names.META}
        on_tensors = all(
            any(a.type.mentions_tensor for a in side) for side in (schema.arguments, schema.returns)
        )
        has_gradients = names.COMPOSITE_IMPLICIT in keys or any(map(context.keys.is_autograd, keys))
        if keys and on_tensors and not schema.is_mutable and not has_gradients:
            help = "add one with `torch.library.register_autograd`"
            yield from lacking(context, each.planned, f"{each.name} has no Autograd kernel", help)


RULE = RuleSpec("opt-in", "warning", check)
