"""A Python kernel returns an argument, or a view of one, and the schema promises a new tensor.

`custom_op` raises when that happens. Other operators work in eager mode, but compiled code then shares or
reuses memory that it takes to be separate, and the result is silently wrong.

Bad:

```python
@custom_op("acme::flat", mutates_args=())
def flat(x: Tensor) -> Tensor:
    return x.view(-1)
```

Good:

```python
@custom_op("acme::flat", mutates_args=())
def flat(x: Tensor) -> Tensor:
    return x.view(-1).clone()
```

This fails after the bad example, and works after the good one:

```python
torch.library.opcheck(flat, [torch.ones(2, 2)], test_utils="test_schema")
```
"""

from collections.abc import Iterator
from functools import partial

from opreg.diagnostics import Related
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at
from opreg.lint.parameters import tensor_effects
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        if impl.declaration.function and impl.declaration.function.effects:
            yield from against_schemas(context, impl, partial(_judge, context))


def _judge(context: LintContext, impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    returns = candidate.schema.returns
    if any(each.is_aliased for each in returns) or not any(each.type.mentions_tensor for each in returns):
        return
    for effect, argument in tensor_effects(context, impl, candidate.schema):
        if effect.action != "mutates" and effect.certain:
            what = argument.name if effect.action == "returns" else f"a view of {argument.name}"
            message = f"{impl.title} returns {what}, and the schema promises a new tensor"
            help = "return a clone, or return nothing if the argument is mutated"
            yield at(
                impl, message, help, Related(effect.location, "it is returned here"), argument=argument.name
            )


RULE = RuleSpec("suspect", "warning", check)
