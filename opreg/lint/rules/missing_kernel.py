"""An operator is defined and has no kernel.

Every call fails. If another package supplies the kernels, list the namespace in `external-namespaces`.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding

_IF_EXTERNAL = "if another package has the kernels, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    for each in () if any(map(context.is_device, context.fallback_keys)) else context.first_defs:
        keys = context.keys_of(each.name)
        if keys <= {names.META} and not each.planned.declaration.structured_delegate:
            message = f"{each.name} has no kernel" + (" but its fake" if keys else "")
            help = _IF_EXTERNAL.format(namespace=each.name.namespace)
            yield from lacking(context, each.planned, message, f"register one or remove the def; {help}")


RULE = RuleSpec("suspect", "warning", check)
