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

from opreg.diagnostics import Related
from opreg.lint.context import COMPOSITES, Impl, LintContext
from opreg.lint.findings import Finding, at, unless_unread

GROUP = "breaking"
SEVERITY = "error"


def check(context: LintContext) -> Iterator[Finding]:
    if context.previous is None:
        return
    for old in {(each.name, each.key): each for each in context.previous.impls}.values():
        if context.inventory.may_be_defined(old.name) and not _is_replaced(context, old):
            planned = context.inventory.defs.get(old.name, [old.planned])[0]
            related = Related(old.declaration.origin.location, "where the older version had it")
            help = "restore it, or register a composite that serves its calls"
            finding = at(planned, f"{old.title} was removed", help, related)
            yield unless_unread(context, finding)


def _is_replaced(context: LintContext, old: Impl) -> bool:
    keys = context.keys_of(old.name)
    if old.name in context.base.contents.operators:
        keys |= context.base.contents.operator(old.name).kernels.keys()
    if old.key in COMPOSITES:
        return bool(keys & COMPOSITES)
    return context.serves(keys, old.key) or old.key in context.fallback_keys
