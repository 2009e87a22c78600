"""A Python kernel or fake cannot take the arguments of its schema.

PyTorch accepts any function, and the call raises `TypeError`. For a fake, that is only under `torch.compile`.

The dispatcher passes keyword-only arguments by name and the others by position, and leaves out those at the
end that equal their defaults. So a function that takes all the arguments can still fail for some calls, which
is a warning. So is a kernel for one of PyTorch's operators that only leaves out arguments with defaults.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
register_fake("acme::scale", lambda x: torch.empty_like(x))
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
register_fake("acme::scale", lambda x, k: torch.empty_like(x))
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2, device="meta"), 2.0)
```
"""

from collections.abc import Iterator

from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, sides
from opreg.lint.parameters import (
    binding_failure,
    by_position,
    fewest_passed,
    parameters_of,
    positional_arguments,
)
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        if parameters_of(impl) is not None:
            yield from against_schemas(context, impl, _judge)


def _judge(impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    schema, parameters = candidate.schema, parameters_of(impl) or ()
    arguments = positional_arguments(schema)
    keywords = [each.name for each in schema.arguments if each.keyword_only]
    required = [each.name for each in schema.arguments if each.keyword_only and not each.has_default]
    longest = binding_failure(parameters, arguments, keywords)
    shortest = binding_failure(parameters, arguments[: fewest_passed(schema)], required)
    if schema.is_vararg or not (longest or shortest):
        return

    def kindest_call_fails(count: int) -> bool:
        filled = by_position(parameters)[:count]
        needed = {each.name for each in parameters if each.default is None and each not in filled}
        passed = [name for name in keywords if name in required or name in needed]
        return binding_failure(parameters, arguments[:count], passed) is not None

    related = sides(impl, candidate)
    help = "give the function the schema's parameters, in order and with their defaults"
    if all(map(kindest_call_fails, range(fewest_passed(schema), len(arguments) + 1))):
        yield at(impl, f"{impl.title} fails at every call: {longest or shortest}", help, *related)
    elif longest:
        # Whoever gives their own operator an argument passes it. A backend never sees many of PyTorch's.
        assumption = None if candidate.planned else Assumption("runs", "Some call overrides the default.")
        yield at(
            impl,
            f"{impl.title} fails when the caller sets an argument that has a default: {longest}",
            help,
            *related,
        ).assuming(assumption)
    else:
        message = (
            f"{impl.title} fails when PyTorch leaves out an argument that equals its default: {shortest}"
        )
        yield at(impl, message, help, *related).assuming(Assumption("runs", "Some call uses the default."))


RULE = RuleSpec("broken", "error", check)
