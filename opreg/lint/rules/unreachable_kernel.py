"""An operator without tensor arguments has kernels for devices only.

The dispatcher takes the device from the tensors, and not from a `Device` argument. With none it selects no
backend, and every call fails.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("ones(int n) -> Tensor")
lib.impl("ones", lambda n: torch.ones(n), "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("ones(int n) -> Tensor")
lib.impl("ones", lambda n: torch.ones(n), "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.ones(2)
```
"""

from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.context import COMPOSITES, LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.first_defs:
        types = [argument.type for argument in each.schema.arguments]
        if each.schema.is_vararg or any(t.carries_dispatch_keys or t.mentions("Generator") for t in types):
            continue
        impls = context.inventory.impls_for(each.name)
        kernel = next((impl for impl in impls if context.is_device(impl.key)), None)
        if kernel and not {impl.key for impl in impls} & {*COMPOSITES, names.BACKEND_SELECT}:
            message = f"{each.name} has no tensor to dispatch on, so no call reaches its {kernel.key} kernel"
            help = f"register the kernel at {names.COMPOSITE_EXPLICIT}"
            yield from lacking(context, kernel, message, help)


RULE = RuleSpec("suspect", "warning", check)
