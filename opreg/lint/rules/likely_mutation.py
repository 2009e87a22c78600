"""An operator probably writes to an argument that the schema does not mark as mutated.

The signs are an operator that returns nothing and marks nothing, and a tensor named as an output. They count
only where the kernel's body is out of sight, or passes the argument to code that is. `torch.compile` trusts
the schema, so it drops or reorders the call, and the result is silently wrong.

Bad:

```python
from numpy import copyto

lib = Library("acme", "DEF")
lib.define("fill(Tensor x) -> ()")
lib.impl("fill", lambda x: copyto(x.numpy(), 2), "CPU")
register_fake("acme::fill", lambda x: None)
```

Good:

```python
from numpy import copyto

lib = Library("acme", "DEF")
lib.define("fill(Tensor(a!) x) -> ()")
lib.impl("fill", lambda x: copyto(x.numpy(), 2), "CPU")
```

This fails after the bad example, and works after the good one:

```python
x = torch.zeros(2)
torch.compile(lambda x: (torch.ops.acme.fill(x), x + 1), backend="aot_eager")(x)
assert x.tolist() == [2, 2]
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Related
from opreg.lint.bodies import KernelBodies, strongest
from opreg.lint.context import Def, LintContext
from opreg.lint.findings import at, at_argument
from opreg.lint.mutation_signs import seems_idle, suspected_arguments
from opreg.lint.rule import RuleSpec
from opreg.model.bodies import ArgumentEffect
from opreg.model.findings import Finding

_MARK = "if it does, write `Tensor(a!)` in the schema, or add the argument to `mutates_args`"
_MOST_PLACES = 3


def check(context: LintContext) -> Iterator[Finding]:
    bodies = KernelBodies(context)
    for each in context.defs:
        if suspects := suspected_arguments(context, each.planned, each.schema):
            kernels = [pair for pair in bodies.computing(each.name) if pair[1].planned is each.planned]
            effects = [strongest(n, (bodies.effect(*pair, n) for pair in kernels)) for n in suspects]
            yield from _judge(each, effects)


def _judge(definition: Def, effects: list[ArgumentEffect]) -> Iterator[Finding]:
    unsettled = [each for each in effects if each.verdict in ("escapes", "unknown")]
    if not seems_idle(definition.schema):
        for each in unsettled:
            name = definition.schema.arguments[each.index].name
            message = f"{definition.name} probably writes to {name}, and the schema does not say so"
            finding = at_argument(definition, each.index, message, _MARK)
            yield replace(finding, related=(*(each.chain.steps if each.chain else ()), *finding.related))
    elif unsettled and all(each.verdict != "written" for each in effects):
        message = f"{definition.name} probably writes to an argument: it returns nothing and marks none"
        ends = {each.chain.steps[-1].location: None for each in unsettled if each.chain and each.chain.steps}
        places = (Related(each, "arguments go out of sight here") for each in list(ends)[:_MOST_PLACES])
        yield at(definition.planned, message, _MARK, *places)


RULE = RuleSpec("suspect", "warning", check, reads_bodies=True)
