"""A custom operator's schema says that it returns an alias of an argument.

Eager mode works, but functionalization knows how to undo only PyTorch's own views and in-place operators, so
`torch.compile` fails. An operator with a CompositeImplicitAutograd kernel is traced through, and can do this.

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

from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader.positions import return_at
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.defs:
        alias = next((result for result in each.schema.returns if result.is_aliased), None)
        if alias is None or context.is_generated(each.name):
            continue
        keys = context.keys_of(each.name)
        is_handled = set(each.planned.declaration.tags) & set(context.base.rules.checked_tags)
        if keys and not is_handled and not keys & {names.COMPOSITE_IMPLICIT, names.FUNCTIONALIZE}:
            message = f"{each.name} returns {alias.type_text}, which `torch.compile` cannot functionalize"
            help = "return nothing in place of a mutated argument, and a copy for a view"
            yield at(
                each.planned,
                message,
                help,
                location=return_at(each.planned, each.schema.returns.index(alias)),
            )


RULE = RuleSpec("suspect", "warning", check)
