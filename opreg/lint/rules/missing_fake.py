"""An operator that returns tensors has no fake or Meta kernel.

`torch.compile` and `torch.export` cannot work out its results without running it, so the graph breaks there,
and `fullgraph=True` fails. An operator that only mutates its arguments needs none.

Large extensions leave fakes out on purpose, for operators that compiled code never calls. So ten or more
C++ operators without one, and without `pt2_compliant_tag`, are one note for each namespace.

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

from opreg.keys import names
from opreg.lint.context import COMPOSITES, Def, LintContext
from opreg.lint.findings import Finding, folded, lacking

GROUP = "suspect"
SEVERITY = "warning"


def check(context: LintContext) -> Iterator[Finding]:
    in_cpp: list[Finding] = []
    for each in context.first_defs:
        if _needs_fake(context, each) and names.META not in context.keys_of(each.name):
            message = f"{each.name} has no fake or Meta kernel, so `torch.compile` cannot trace it"
            findings = lacking(context, each.planned, message, "add one with `torch.library.register_fake`")
            if each.declaration.library.dialect == "c++" and "pt2_compliant_tag" not in each.declaration.tags:
                in_cpp += findings
            else:
                yield from findings
    help = "add one to each that compiled code calls; `opreg coverage --backend Meta` lists them"
    yield from folded(in_cpp, "have no fake or Meta kernel", help)


def _needs_fake(context: LintContext, definition: Def) -> bool:
    schema, declaration = definition.schema, definition.declaration
    is_generated = declaration.structured_delegate or set(declaration.tags) & set(
        context.base.rules.checked_tags
    )
    if is_generated or not any(each.type.mentions_tensor for each in schema.returns):
        return False
    keys = {each.key for each in context.impls_of(definition.name)}
    # The Meta kernel that `custom_op` adds only raises, and it hides a composite.
    return names.META in keys or (not keys & COMPOSITES and any(map(context.is_device, keys)))
