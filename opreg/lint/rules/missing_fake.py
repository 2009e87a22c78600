"""An operator that returns tensors has no fake or Meta kernel.

`torch.compile` and `torch.export` cannot work out its results without running it, so the graph breaks there,
and `fullgraph=True` fails. An operator that only mutates its arguments needs none.

Nor does one that is only called inside other operators' kernels, which are not traced. One that nothing
calls, where Python code calls others of its namespace, is a note. So are all in a built Python package that
has no fake and never names `torch.compile` or `torch.export`.

Bad:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2
```

Good:

```python
@custom_op("acme::scale", mutates_args=())
def scale(x: Tensor) -> Tensor:
    return x * 2

scale.register_fake(lambda x: torch.empty_like(x))
```

This fails after the bad example, and works after the good one:

```python
torch.compile(lambda x: scale(x), backend="eager", fullgraph=True)(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.dispatcher.continuation import needs_no_fake
from opreg.keys import names
from opreg.lint.context import COMPOSITES, Def, LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.lint.tracing import Tracing
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    tracing = Tracing(context)
    for each in context.first_defs:
        has_fake = names.META in context.keys_of(each.name)
        if not has_fake and _needs_fake(context, each) and not tracing.never_reaches(each):
            message = f"{each.name} has no fake or Meta kernel, so `torch.compile` cannot trace it"
            findings = lacking(context, each.planned, message, "add one with `torch.library.register_fake`")
            yield from (finding.assuming(tracing.assumption_about(each)) for finding in findings)


def _needs_fake(context: LintContext, definition: Def) -> bool:
    returns_tensors = any(each.type.mentions_tensor for each in definition.schema.returns)
    is_generated = definition.planned.declaration.structured_delegate or needs_no_fake(definition.operator)
    if is_generated or not returns_tensors:
        return False
    keys = {each.key for each in context.inventory.impls_for(definition.name) if not each.is_for_edge_runtime}
    # The Meta kernel that `custom_op` adds only raises, and it hides a composite.
    return names.META in keys or (not keys & COMPOSITES and any(map(context.is_device, keys)))


RULE = RuleSpec("suspect", "warning", check)
