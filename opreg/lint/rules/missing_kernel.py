"""An operator is defined and has no kernel.

Every call fails. If another package supplies the kernels, list the namespace in `external-namespaces`.

Some operators exist only as nodes of a graph, so this is a note in a namespace that has kernels for
ExecuTorch. So it is for an operator with a fake, if the project has such kernels, or names the operator and
never calls it.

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
from opreg.lint.context import Def, LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding

_IF_EXTERNAL = "if another package has the kernels, list {namespace} in `external-namespaces` in [tool.opreg]"
_NOT_FOR_EXPORT = Assumption("unintended", "It is meant to run in PyTorch, and not only to be exported.")


def check(context: LintContext) -> Iterator[Finding]:
    exported = {each.name.namespace for each in context.written_impls if each.is_for_edge_runtime}
    for each in () if any(map(context.is_device, context.fallback_keys)) else context.first_defs:
        keys = context.keys_of(each.name)
        if keys - {names.META} or each.planned.declaration.structured_delegate or _is_lowered(context, each):
            continue
        message = f"{each.name} has no kernel" + (" but its fake" if keys else "")
        help = "register one or remove the def; " + _IF_EXTERNAL.format(namespace=each.name.namespace)
        for finding in lacking(context, each.planned, message, help):
            is_node = each.name.namespace in exported or (
                keys and (exported or _is_only_named(context, each))
            )
            yield finding.assuming(_NOT_FOR_EXPORT if is_node else None)


def _is_only_named(context: LintContext, definition: Def) -> bool:
    """As graph passes do, which put it in a node's place."""
    uses = [use for use in context.uses.get(definition.name.packet, ()) if not use.guarded]
    kernels = {impl.location.path for impl in context.inventory.impls_for(definition.name)}
    return any(use.location.path not in kernels for use in uses) and not any(use.arguments for use in uses)


def _is_lowered(context: LintContext, definition: Def) -> bool:
    """Exporting for ExecuTorch turns an operator into its `out` variant, so only that needs a kernel."""
    overloads = context.inventory.overloads[definition.name.packet]
    return any(impl.is_for_edge_runtime for name in overloads for impl in context.inventory.impls_for(name))


RULE = RuleSpec("suspect", "warning", check, misses="kernels")
