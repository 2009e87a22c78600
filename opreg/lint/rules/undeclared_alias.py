"""A kernel or fake returns an argument, or a view of one, and the schema promises a new tensor.

`custom_op` raises when that happens. Other operators work in eager mode, but compiled code then shares or
reuses memory that it takes to be separate, and the result is silently wrong. One branch is enough, and a
`!` on the argument does not excuse it.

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

from opreg.keys import names
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import (
    about_argument,
    against_schemas,
    argument_title,
    kernel_title,
    one_for_each_argument,
)
from opreg.lint.pytorch_schemas import may_alias
from opreg.lint.rule import RuleSpec
from opreg.lint.tracing import is_traced
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    judge = partial(_judge, context)
    opaque = [impl for impl in context.impls if not is_traced(context, impl.key)]
    kernels = [*opaque, *(impl for impl in context.impls if impl.key == names.META)]
    findings = (
        f for impl in kernels if impl.declaration.function for f in against_schemas(context, impl, judge)
    )
    return one_for_each_argument(findings)


def _judge(context: LintContext, impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    schema = candidate.schema
    for returned in context.body(impl, candidate).returned if schema.returns else ():
        result = schema.returns[min(returned.result, len(schema.returns) - 1)]
        if result.is_aliased or not result.type.mentions_tensor or may_alias(context, candidate):
            continue
        name = argument_title(impl, candidate, returned.index)
        what = f"a view of {name}" if returned.is_view else name
        message = f"{kernel_title(context, impl)} returns {what}, and the schema promises a new tensor"
        if impl.key == names.META:
            help = "return a new tensor, as `torch.empty_like` makes one"
        else:
            help = "return a clone, or return nothing if the argument is mutated"
        yield about_argument(
            impl,
            candidate,
            returned.index,
            returned.chain,
            message,
            help,
            [("undeclared-alias", impl.location)],
        )


RULE = RuleSpec("suspect", "warning", check, reads_bodies=True)
