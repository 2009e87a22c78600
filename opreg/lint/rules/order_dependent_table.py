"""Which kernel runs depends on the order of registration.

PyTorch refreshes only some slots when a kernel is added, so a CompositeImplicitAutograd kernel can stay in a
slot from which a later kernel should have removed it. PyTorch's dumps recompute the table, and then show
another kernel than the one that runs.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeImplicitAutograd")
lib.impl("scale", lambda x: x * 3, "CompositeExplicitAutograd")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 3, "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
assert torch.ops.acme.scale(torch.ones(1)).item() == 3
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
    for _, operator in context.operators():
        stacks = operator.state.kernels
        slots = [*operator.state.stale, *operator.state.order_dependent]
        causes = {
            key: slot for slot in reversed(slots) for key in composite_blockers(slot, stacks, context.keys)
        }
        for key, slot in causes.items():
            kernel, composite = stacks[key][-1], stacks[names.COMPOSITE_IMPLICIT][-1]
            if impl := context.impl_behind(kernel):
                yield at(
                    impl,
                    f"which kernel of {impl.name} runs at {slot} depends on the order of registration: "
                    f"its {composite.key} kernel stays there if this {impl.key} one comes later",
                    "keep only one of the two, or register a kernel at Autograd or at that slot",
                    Related(composite.origin.location, "the composite kernel"),
                )


RULE = RuleSpec("suspect", "warning", check)
