"""Python code uses an operator that its namespace does not have.

`torch.ops.NAMESPACE.NAME` raises `AttributeError` when that line runs. Only namespaces that the inputs define
and that were fully read are checked. A use in a `try`, or in a file that tests for it with `hasattr`, is not.
Ten or more such operators suggest that another package defines them, and are one note for each namespace.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")

def forward(x):
    return torch.ops.acme.scaled(x)
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")

def forward(x):
    return torch.ops.acme.scale(x)
```

This fails after the bad example, and works after the good one:

```python
forward(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.lint.context import LintContext
from opreg.lint.findings import Finding, folded
from opreg.model.declarations import OperatorUse

GROUP = "suspect"
SEVERITY = "warning"

_IF_EXTERNAL = "if another package adds to {namespace}, list it in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    inventory = context.inventory
    known = set(
        filter(
            inventory.is_fully_read, inventory.own_namespaces - inventory.external - inventory.base_namespaces
        )
    )
    first_uses: dict[str, OperatorUse] = {}
    uses = context.inputs.uses() if known else ()
    used = {f"{use.namespace}::{use.name}" for use in uses}
    # A project often tests for an operator in one module, and acts on the answer in another.
    optional = {(use.namespace, use.name) for use in uses if use.guarded}
    for use in uses:
        if (
            use.namespace in known
            and (use.namespace, use.name) not in optional
            and (name := _missing_name(context, use))
        ):
            first_uses.setdefault(name, use)
    unexplained = []
    for name, use in first_uses.items():
        suggestion = inventory.suggestion_for(name)
        help = suggestion or _IF_EXTERNAL.format(namespace=use.namespace)
        finding = Finding(use.location, name, f"{name} is used here and never defined", help)
        # A near name that nothing uses was probably meant, however many other uses are undefined.
        if use.namespace not in inventory.partly_absent and not used.issuperset(inventory.similar_to(name)):
            yield finding
        else:
            unexplained.append(finding)
    yield from folded(unexplained, "are used and have no def among the inputs", _IF_EXTERNAL)


def _missing_name(context: LintContext, use: OperatorUse) -> str | None:
    name = f"{use.namespace}::{use.name}"
    if use.overload is None and name in context.inventory.overloads:
        return None
    if use.overload not in (None, "default"):
        name += f".{use.overload}"
    return None if context.inventory.may_be_defined(name) else name
