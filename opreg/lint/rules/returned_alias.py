"""A custom operator's schema says that it returns an alias of an argument.

Eager mode works, but functionalization knows how to undo only PyTorch's own views and in-place operators, so
`torch.compile` fails. An operator with a CompositeImplicitAutograd kernel is traced through, and can do this.
So can an `out` variant beside a functional one, and an operator that is only called inside other kernels.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("fill_(Tensor(a!) x) -> Tensor(a!)")
lib.impl("fill_", lambda x: x.fill_(2), "CompositeExplicitAutograd")
```

Good:

```python
def fill_(x):
    x.fill_(2)

lib = Library("acme", "DEF")
lib.define("fill_(Tensor(a!) x) -> ()")
lib.impl("fill_", fill_, "CompositeExplicitAutograd")
```

This fails after the bad example, and works after the good one:

```python
torch.compile(lambda x: torch.ops.acme.fill_(x), backend="aot_eager", fullgraph=True)(torch.ones(2))
```
"""

import re
from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.context import Def, LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.lint.tracing import Tracing
from opreg.loader.positions import return_at
from opreg.model.findings import Finding
from opreg.schema import OperatorName


def check(context: LintContext) -> Iterator[Finding]:
    tracing = Tracing(context)
    for each in context.defs:
        index = next((n for n, result in enumerate(each.schema.returns) if result.is_aliased), None)
        if index is None or _is_handled(context, each) or tracing.never_reaches(each):
            continue
        result = each.schema.returns[index].type_text
        message = f"{each.name} returns an alias of an argument, {result}, so `torch.compile` fails on it"
        help = "return nothing in place of a mutated argument, and a copy for a view"
        finding = at(each.planned, message, help, location=return_at(each.planned, index))
        yield finding.assuming(tracing.assumption_about(each))


def _is_handled(context: LintContext, definition: Def) -> bool:
    if context.is_generated(definition.name) or definition.planned.is_for_edge_runtime:
        return True
    keys = context.keys_of(definition.name)
    is_tagged = set(definition.planned.declaration.tags) & set(context.base.rules.checked_tags)
    is_traced_through = keys & {names.COMPOSITE_IMPLICIT, names.FUNCTIONALIZE}
    return bool(not keys or is_tagged or is_traced_through or _has_functional_form(context, definition))


def _has_functional_form(context: LintContext, definition: Def) -> bool:
    """For an `out` variant: an overload, or the name without `_out`, that compiled code calls instead."""
    name = definition.name
    if not (
        any(each.is_out for each in definition.schema.arguments) or "out" in re.split(r"[._]", name.local)[1:]
    ):
        return False
    packet = OperatorName(name.namespace, name.name.removesuffix("_out"))
    overloads = context.inventory.overloads.get(packet, ())
    others = (each.schema for overload in overloads for each in context.defs_of(overload))
    # PyTorch's own modules define the functional forms of their namespaces.
    is_pytorchs = name.namespace in context.inventory.base_namespaces
    return is_pytorchs or any(not any(result.is_aliased for result in each.returns) for each in others)


RULE = RuleSpec("suspect", "warning", check)
