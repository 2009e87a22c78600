"""An operator has an Autograd kernel and none that computes.

It works until the Autograd keys are skipped, as under `torch.inference_mode`. Then the call fails.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "Autograd")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeImplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
with torch.inference_mode():
    torch.ops.acme.scale(torch.ones(2))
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
        keys = {key for key in context.keys_of(each.name) if not key.startswith(names.AUTOCAST_PREFIX)} - {
            names.META
        }
        if keys and all(map(context.keys.is_autograd, keys)):
            message = f"{each.name} has no kernel below Autograd, so it fails under `inference_mode`"
            help = f"register one for each backend, or move the kernel to {names.COMPOSITE_IMPLICIT}"
            yield from lacking(context, each.planned, message, help)


RULE = RuleSpec("suspect", "warning", check)
