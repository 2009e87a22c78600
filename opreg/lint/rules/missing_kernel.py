"""An operator is defined and has no kernel.

Every call fails. If another package supplies the kernels, list the namespace in `external-namespaces`.
Ten or more such operators in a namespace suggest absent sources, and are one note.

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
from opreg.lint.findings import Finding, by_namespace, folded, lacking

GROUP = "suspect"
SEVERITY = "warning"

_IF_EXTERNAL = "if another package has the kernels, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    if not any(map(context.is_device, context.fallback_keys)):
        help = f"add the sources that implement them; {_IF_EXTERNAL}"
        for namespace, group in by_namespace(_findings(context)).items():
            yield from folded(
                group, "have no kernel among the inputs", help, context.inventory.flood_in(namespace)
            )


def _findings(context: LintContext) -> Iterator[Finding]:
    for each in context.first_defs:
        keys = context.keys_of(each.name)
        if keys <= {names.META} and not each.declaration.structured_delegate:
            message = f"{each.name} has no kernel" + (" but its fake" if keys else "")
            help = _IF_EXTERNAL.format(namespace=each.declaration.library.namespace)
            yield from lacking(context, each.planned, message, f"register one or remove the def; {help}")
