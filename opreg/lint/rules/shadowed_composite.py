"""A backend kernel takes away the gradients that a CompositeImplicitAutograd kernel gave.

Autograd differentiates such an operator through the calls that its composite makes. On a backend that has
a kernel of its own the composite no longer runs, and without an Autograd kernel the gradient is wrong.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeImplicitAutograd")
lib.impl("scale", lambda x: torch.from_numpy(x.numpy(force=True) * 2), "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeImplicitAutograd")
lib.impl("scale", lambda x: torch.from_numpy(x.numpy(force=True) * 2), "CPU")
lib.impl("scale", lambda x: x * 2, "AutogradCPU")
```

This fails after the bad example, and works after the good one:

```python
x = torch.ones(1, requires_grad=True)
(torch.ops.acme.scale(x) + x).backward()
assert x.grad.item() == 3
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.dispatcher.operator import Operator
from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding
from opreg.schema import OperatorName, Schema


def check(context: LintContext) -> Iterator[Finding]:
    for name, operator in context.operators():
        composite = operator.active_kernel(names.COMPOSITE_IMPLICIT)
        if not (composite and operator.schema and _can_have_gradients(operator.schema)):
            continue
        for key, (*_, kernel) in operator.state.kernels.items():
            impl = context.impl_behind(kernel)
            # One function at both keys is no decomposition, so there were no gradients to lose.
            is_same = kernel.kernel.name == composite.kernel.name and kernel.kernel.cpp_signature
            if (
                impl
                and context.is_device(key)
                and not (is_same or key.startswith("Quantized"))
                and (slot := _emptied_slot(context, name, operator, key))
            ):
                yield at(
                    impl,
                    f"{impl.name} has no gradients on {key}: this kernel replaces the composite "
                    f"that gave them, and {slot} has no kernel",
                    f"register a kernel at {slot} too, or suppress this if it serves inference only",
                    Related(composite.origin.location, "the composite kernel"),
                )


def _can_have_gradients(schema: Schema) -> bool:
    """Autograd refuses `out` variants, whatever their kernel."""
    is_out = any(each.keyword_only and each.is_written for each in schema.arguments)
    return not is_out and any(each.type.mentions_tensor for each in schema.returns)


def _emptied_slot(context: LintContext, name: OperatorName, operator: Operator, key: str) -> str | None:
    autograd = context.base.autograd_key.get(key)
    if autograd is None or context.keys_of(name) & {autograd, names.AUTOGRAD}:
        return None
    slot = operator.slot(autograd)
    return autograd if slot is None or slot.is_fallback else None


RULE = RuleSpec("suspect", "warning", check)
