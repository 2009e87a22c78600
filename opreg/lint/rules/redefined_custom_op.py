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
from opreg.lint.findings import Finding, at
from opreg.model.conditions import implies
from opreg.model.declarations import DefDecl

GROUP = "suspect"
SEVERITY = "warning"


def check(context: LintContext) -> Iterator[Finding]:
    for name, plan in context.inventory.defs.items():
        defs = [
            s for s in plan if isinstance(s.declaration, DefDecl) and s.declaration.on_repeat == "replace"
        ]
        for index, planned in enumerate(defs):
            earlier = next((defs[i] for i in range(index) if planned.coexists_with(defs[i])), None)
            if earlier and earlier.declaration.origin.location != planned.declaration.origin.location:
                message = (
                    f"{name} is already a `custom_op`, and whichever is defined later replaces the other"
                )
                related = Related(earlier.declaration.origin.location, "the other one")
                is_chosen = not implies(earlier.declaration.condition, planned.declaration.condition)
                help = "give each function a name of its own"
                yield at(planned, message, help, related, severity="note" if is_chosen else None)
