"""A Python kernel's default differs from the schema's.

The dispatcher leaves out an argument that equals the schema's default, so the function uses its own instead,
even when the caller passes the value explicitly.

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

from opreg.diagnostics import listed
from opreg.lint.context import CandidateSchema, Impl, LintContext
from opreg.lint.findings import Finding, against_schemas, at, sides
from opreg.lint.parameters import fewest_passed, paired, parameters_of, positional_arguments
from opreg.schema import Argument

GROUP = "suspect"
SEVERITY = "warning"


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        if any(each.default for each in parameters_of(impl) or ()):
            yield from against_schemas(context, impl, _judge)


def _judge(impl: Impl, candidate: CandidateSchema) -> Finding | None:
    schema = candidate.schema
    always_passed = positional_arguments(schema)[: fewest_passed(schema)]
    differences = [
        f"{parameter.name}={parameter.default} where the schema has {argument.name}={argument.default_text}"
        for argument, parameter in paired(schema, parameters_of(impl) or ())
        if argument.has_default and parameter.default and _differs(argument, parameter.default)
        if argument not in always_passed
    ]
    if not differences:
        return None
    help = "give the function the schema's default"
    return at(impl.planned, f"{impl.title} has {listed(differences)}", help, *sides(impl, candidate))


def _differs(argument: Argument, source: str) -> bool:
    try:
        value = ast.literal_eval(source)
    except (ValueError, TypeError, SyntaxError):
        return False
    if isinstance(argument.default, tuple) and argument.size and not isinstance(value, list | tuple):
        value = [value] * argument.size
    return bool((tuple(value) if isinstance(value, list) else value) != argument.default)
