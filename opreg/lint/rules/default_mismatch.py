"""A Python kernel's default differs from the schema's.

The dispatcher leaves out an argument that equals the schema's default, so the function uses its own instead,
even when the caller passes the value explicitly. A default of `None` that the function tests for is taken
to stand for the schema's, unless the argument is optional. If the function ignores the parameter, this
is a note.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k=2.0) -> Tensor")
lib.impl("scale", lambda x, k=1.0: x * k, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k=2.0) -> Tensor")
lib.impl("scale", lambda x, k=2.0: x * k, "CPU")
```

This fails after the bad example, and works after the good one:

```python
assert torch.ops.acme.scale(torch.ones(1), 2.0).item() == 2
```
"""

import ast
from collections.abc import Iterator

from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, sides
from opreg.lint.parameters import fewest_passed, paired, parameters_of, positional_arguments
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding
from opreg.schema import Argument

_WILL_BE_USED = Assumption("unintended", "The function will come to use the parameter.")


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        if any(each.default for each in parameters_of(impl) or ()):
            yield from against_schemas(context, impl, _judge)


def _judge(impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    schema = candidate.schema
    always_passed = positional_arguments(schema)[: fewest_passed(schema)]
    for argument, parameter in paired(schema, parameters_of(impl) or ()):
        can_be_left_out = argument.has_default and argument not in always_passed
        # No caller can pass None for such an argument, so there it only means "left out".
        is_sentinel = parameter.is_tested_for_none and not argument.type.is_optional
        if (
            can_be_left_out
            and not is_sentinel
            and parameter.default
            and _differs(argument, parameter.default)
        ):
            yield at(
                impl,
                f"{impl.title} has {parameter.name}={parameter.default} where the schema has "
                f"{argument.name}={argument.default_text}",
                "give the function the schema's default",
                *sides(impl, candidate),
                location=parameter.location,
                argument=argument.name,
            ).assuming(_WILL_BE_USED if parameter.is_unused else None)


def _differs(argument: Argument, source: str) -> bool:
    try:
        value = ast.literal_eval(source)
    except (ValueError, TypeError, SyntaxError):
        return False
    if value is ...:  # It stands for a keyword of a `partial`.
        return False
    if isinstance(argument.default, tuple) and argument.size and not isinstance(value, list | tuple):
        value = [value] * argument.size
    return bool((tuple(value) if isinstance(value, list) else value) != argument.default)


RULE = RuleSpec("suspect", "warning", check)
