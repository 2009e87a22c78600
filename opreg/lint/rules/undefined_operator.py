"""A kernel is registered for an operator that is never defined.

PyTorch accepts it silently and never runs it. The name is misspelt, lacks its overload, or outlived its def.

It is an error if the inputs define the namespace and all of it was read, or for `aten` on a version named
with `--torch`. Otherwise another package may define the operator: list such namespaces in
`external-namespaces`. It is lower too if the rest of the project, compiled code or an imported package may
hold the def, or if the inputs are a backend that implements another library's operator.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale.float(Tensor x, float k) -> Tensor")
lib.impl("scale", lambda x, k: x * k, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale.float(Tensor x, float k) -> Tensor")
lib.impl("scale.float", lambda x, k: x * k, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2), 2.0)
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    inventory = context.inventory
    backend_keys = {each.key for each in context.written_impls if each.name.namespace == "aten"}
    for impl in context.impls:
        if _is_orphan(context, impl):
            assumption = _assumption(context, impl, backend_keys)
            message = (
                f"neither PyTorch nor the inputs define {impl.name}, which this {impl.key} kernel is for"
                if assumption
                else f"{impl.name} is never defined, so this {impl.key} kernel cannot run"
            )
            help = inventory.suggestion_for(impl.name) or "define the operator, or remove the kernel"
            yield at(impl, message, help).assuming(assumption)


def _assumption(context: LintContext, impl: PlannedImpl, backend_keys: set[str]) -> Assumption | None:
    inventory, name = context.inventory, impl.name
    assumption = inventory.assumption_about_absence(name, impl.file.path)
    if assumption is None:
        return None
    if inventory.is_typo(impl):
        # Unread code may well add an overload, but hardly a name one letter away from another.
        is_misspelt = all(each.name != name.name for each in inventory.meant_by(name))
        return replace(assumption, kind="self-contained") if is_misspelt else assumption
    # A backend implements the operators of libraries that its users may install.
    is_foreign = name.namespace not in inventory.own_namespaces | inventory.base_namespaces
    return replace(assumption, kind="unread-code") if is_foreign and impl.key in backend_keys else assumption


def _is_orphan(context: LintContext, impl: PlannedImpl) -> bool:
    inventory = context.inventory
    return not (
        inventory.may_be_defined(impl.name)
        or inventory.unread.is_at(impl.location, "defs")
        or impl.name.namespace in inventory.external
        or impl.name.packet in impl.tested_operators
    )


RULE = RuleSpec("broken", "error", check, misses="defs")
