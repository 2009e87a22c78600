"""An operator has a CompositeImplicitAutograd kernel, and a kernel for a backend that shares AutogradOther.

Several backends share that one slot, so PyTorch cannot tell whether the composite should run. It fills the
slot with a kernel that raises, even if there is an Autograd kernel.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeImplicitAutograd")
lib.impl("scale", lambda x: x.to_dense() * 2, "MkldnnCPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeExplicitAutograd")
lib.impl("scale", lambda x: x.to_dense() * 2, "MkldnnCPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2).to_mkldnn())
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.dispatcher.table import composite_blockers
from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for name, operator in context.operators():
        stacks = operator.state.kernels
        slot = operator.slot(names.AUTOGRAD_OTHER) if names.COMPOSITE_IMPLICIT in stacks else None
        if not (slot and slot.is_ambiguous) or names.AUTOGRAD_OTHER in context.keys_of(name):
            continue
        blockers = [
            stacks[k][0]
            for k in composite_blockers(names.AUTOGRAD_OTHER, stacks, context.keys)
            if k not in context.keys.aliases
        ]
        composite = stacks[names.COMPOSITE_IMPLICIT][0]
        cause, other = (
            (composite, blockers[0]) if any(b.builtin for b in blockers) else (blockers[0], composite)
        )
        if impl := context.impl_behind(cause):
            yield at(
                impl,
                f"{operator.name} has kernels at {cause.key} and {other.key}, so calls through "
                f"{names.AUTOGRAD_OTHER} raise",
                f"register a kernel there, or move the composite to {names.COMPOSITE_EXPLICIT}",
                Related(other.origin.location, f"the {other.key} kernel"),
            )


RULE = RuleSpec("suspect", "warning", check)
