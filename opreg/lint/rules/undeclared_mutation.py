"""A Python kernel writes to an argument that the schema does not mark as mutated.

Eager mode works. `torch.compile` trusts the schema, so it drops or reorders the call, and the result is
silently wrong.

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
    written = {
        argument.name: effect.location
        for effect, argument in tensor_effects(context, impl, candidate.schema)
        if effect.action == "mutates" and effect.certain and not argument.is_written
    }
    for name, location in written.items():
        yield at(
            impl,
            f"{impl.title} writes to {name}, and the schema does not say so",
            f"add {name} to `mutates_args`, or write `Tensor(a!)` in the schema",
            Related(location, f"{name} is written here"),
            Related(candidate.location, "the schema"),
            argument=name,
        )


RULE = RuleSpec("broken", "error", check)
