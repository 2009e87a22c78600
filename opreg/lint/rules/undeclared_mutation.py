"""A kernel writes to an argument that the schema does not mark as mutated.

Eager mode works. `torch.compile` trusts the schema, so it drops or reorders the call, and the result is
silently wrong. The argument is followed through C++, CUDA, Python and Triton, and the finding lists each step
to the store. It is a warning if a step is assumed, such as that `contiguous()` makes no copy.

Bad:

```python
@custom_op("acme::fill", mutates_args=())
def fill(x: Tensor) -> None:
    x.fill_(2)

fill.register_fake(lambda x: None)
```

Good:

```python
@custom_op("acme::fill", mutates_args=["x"])
def fill(x: Tensor) -> None:
    x.fill_(2)
```

This fails after the bad example, and works after the good one:

```python
x = torch.zeros(2)
torch.compile(lambda x: (fill(x), x + 1), backend="aot_eager")(x)
assert x.tolist() == [2, 2]
```
"""

from collections.abc import Iterator
from functools import partial

from opreg.diagnostics import Location, RuleName
from opreg.keys import names
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import (
    about_argument,
    against_schemas,
    argument_title,
    kernel_title,
    one_for_each_argument,
)
from opreg.lint.mutation_signs import how_to_mark, suspected_arguments
from opreg.lint.pytorch_schemas import may_write
from opreg.lint.rule import RuleSpec
from opreg.lint.tracing import is_traced
from opreg.loader import PlannedImpl
from opreg.model.bodies import Chain
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    judge = partial(_judge, context, KernelBodies(context))
    kernels = (impl for impl in context.impls if impl.declaration.function and impl.key != names.META)
    return one_for_each_argument(each for impl in kernels for each in against_schemas(context, impl, judge))


def _judge(
    context: LintContext, bodies: KernelBodies, impl: PlannedImpl, candidate: CandidateSchema
) -> Iterator[Finding]:
    for own in context.body(impl, candidate).arguments:
        if not (own.verdict == "written" or own.handovers):
            continue
        if candidate.schema.arguments[index := own.index].is_written or may_write(candidate, index):
            continue
        effect = bodies.effect(impl, candidate, index)
        if effect.verdict != "written" or effect.chain is None:
            continue
        # Tracing sees what other operators do, but no store through a pointer.
        if is_traced(context, impl.key) and not effect.data_access:
            continue
        name = argument_title(impl, candidate, index)
        message = f"{kernel_title(context, impl)} writes to {name}, and the schema does not say so"
        replaces = _replaced(context, impl, candidate, index, effect.chain)
        yield about_argument(
            impl, candidate, index, effect.chain, message, how_to_mark(candidate, index), replaces
        )


def _replaced(
    context: LintContext, impl: PlannedImpl, candidate: CandidateSchema, index: int, chain: Chain
) -> Iterator[tuple[RuleName, Location]]:
    """Earlier versions saw only a Python kernel's own statements, and guessed the rest from the schema."""
    yield "undeclared-mutation", impl.location
    if chain.is_plain:
        return
    if impl.dialect == "python" and len(chain.steps) == 1:
        yield "likely-mutation", impl.location
    if candidate.planned and index in suspected_arguments(context, candidate.planned, candidate.schema):
        yield "likely-mutation", candidate.planned.location


RULE = RuleSpec("broken", "error", check, reads_bodies=True)
