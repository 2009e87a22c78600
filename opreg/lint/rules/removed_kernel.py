"""An operator has lost a kernel that the older version had, and nothing takes its place.

Calls on that backend fail, or lose what the kernel did, such as gradients. This rule runs with `--against`.

Before:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CUDA")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Related
from opreg.lint.context import COMPOSITES, LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    if context.previous is None:
        return
    for old in {(each.name, each.key): each for each in context.previous.impls}.values():
        if context.inventory.may_be_defined(old.name) and not _is_replaced(context, old):
            planned = next(iter(context.inventory.defs.get(old.name, ())), old)
            related = Related(old.declaration.origin.location, "where the older version had it")
            help = "restore it, or register a composite that serves its calls"
            finding = at(planned, f"{old.title} was removed", help, related)
            yield replace(finding, subject=old.key).assuming(
                context.inventory.unread.assumption_about(old.name, "kernels")
            )


def _is_replaced(context: LintContext, old: PlannedImpl) -> bool:
    keys = context.keys_of(old.name)
    if context.inventory.in_base(old.name):
        keys |= context.base.contents.operator(str(old.name)).kernels.keys()
    if old.key in COMPOSITES:
        return bool(keys & COMPOSITES)
    return context.serves(keys, old.key) or old.key in context.fallback_keys


RULE = RuleSpec("breaking", "error", check)
