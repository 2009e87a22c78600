"""Two `custom_op` functions have one operator name.

PyTorch lets the second replace the first without a word, and calls to the first then run the second's body.
Doing that in a function or under a condition is usually meant, so that is a note.

Bad:

```python
@custom_op("acme::scale", mutates_args=())
def double(x: Tensor) -> Tensor:
    return x * 2

@custom_op("acme::scale", mutates_args=())
def triple(x: Tensor) -> Tensor:
    return x * 3
```

Good:

```python
@custom_op("acme::double", mutates_args=())
def double(x: Tensor) -> Tensor:
    return x * 2

@custom_op("acme::triple", mutates_args=())
def triple(x: Tensor) -> Tensor:
    return x * 3
```

This fails after the bad example, and works after the good one:

```python
assert double(torch.ones(1)).item() == 2
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.context import LintContext
from opreg.lint.findings import REPLACES_BY_MISTAKE, at
from opreg.lint.rule import RuleSpec
from opreg.loader.assumptions import assumption_about_collision
from opreg.model.conditions import implies
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for name, group in context.inventory.defs.items():
        defs = [each for each in group if each.declaration.on_repeat == "replace"]
        for index, planned in enumerate(defs):
            earlier = next((defs[i] for i in range(index) if planned.coexists_with(defs[i])), None)
            if earlier and earlier.location != planned.location:
                message = (
                    f"{name} is already a `custom_op`, and whichever is defined later replaces the other"
                )
                related = Related(earlier.location, "the other one")
                is_optional = not implies(earlier.declaration.condition, planned.declaration.condition)
                yield at(planned, message, "give each function a name of its own", related).assuming(
                    assumption_about_collision(planned, earlier), REPLACES_BY_MISTAKE if is_optional else None
                )


RULE = RuleSpec("suspect", "warning", check)
