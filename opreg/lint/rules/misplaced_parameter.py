"""A Python kernel has a parameter of the schema's name in another position.

Arguments arrive by position, so that parameter gets another argument's value. Usually the schema gained or
lost an argument, and the function was not updated.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("affine(Tensor x, float scale, float shift) -> Tensor")
lib.impl("affine", lambda x, shift, scale: x * scale + shift, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("affine(Tensor x, float scale, float shift) -> Tensor")
lib.impl("affine", lambda x, scale, shift: x * scale + shift, "CPU")
```

This fails after the bad example, and works after the good one:

```python
assert torch.ops.acme.affine(torch.zeros(1), scale=2.0, shift=5.0).item() == 5
```
"""

from collections.abc import Iterator

from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, sides
from opreg.lint.parameters import binding_failure, by_position, parameters_of, positional_arguments
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        if parameters_of(impl):
            yield from against_schemas(context, impl, _judge)


def _judge(impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    parameters, arguments = parameters_of(impl) or (), positional_arguments(candidate.schema)
    names = {each.name for each in arguments}
    pairs = zip(arguments, by_position(parameters), strict=False)
    misplaced = next(((a, p) for a, p in pairs if p.name != a.name and p.name in names), None)
    keywords = [each.name for each in candidate.schema.arguments if each.keyword_only]
    # A call that fails outright is another rule's fault.
    if misplaced is None or binding_failure(parameters, arguments, keywords):
        return
    argument, parameter = misplaced
    message = f"{impl.title} gets the schema's {argument.name} in its parameter {parameter.name}"
    help = "put the parameters in the schema's order"
    yield at(
        impl, message, help, *sides(impl, candidate), location=parameter.location, argument=argument.name
    )


RULE = RuleSpec("suspect", "warning", check)
