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

from opreg.lint.faults import Fault, against_schemas, at, sides
from opreg.lint.parameters import binding_failure, by_position, parameters_of, positional_arguments
from opreg.lint.survey import Contract, Impl, Survey

GROUP = "suspect"
SEVERITY = "warning"


def check(survey: Survey) -> Iterator[Fault]:
    for impl in survey.impls:
        if parameters_of(impl):
            yield from against_schemas(survey, impl, _judge)


def _judge(impl: Impl, contract: Contract) -> Fault | None:
    parameters, arguments = parameters_of(impl) or (), positional_arguments(contract.schema)
    names = {each.name for each in arguments}
    pairs = zip(arguments, by_position(parameters), strict=False)
    misplaced = next(((a, p) for a, p in pairs if p.name != a.name and p.name in names), None)
    keywords = [each.name for each in contract.schema.arguments if each.keyword_only]
    # A call that fails outright is another rule's fault.
    if misplaced is None or binding_failure(parameters, arguments, keywords):
        return None
    argument, parameter = misplaced
    message = f"{impl.title} gets the schema's {argument.name} in its parameter {parameter.name}"
    return at(impl.step, message, "put the parameters in the schema's order", *sides(impl, contract))
