"""A schema is inferred with `mutates_args="unknown"`, which marks every tensor as mutated.

`torch.compile` then copies each input that is used again, weights too, and can neither reorder nor drop the
call. Autograd refuses a formula for such an operator. The finding lists the writes that were seen, and the
arguments that could not be followed to the end.

Bad:

```python
@custom_op("acme::add_to", mutates_args="unknown")
def add_to(out: Tensor, x: Tensor) -> None:
    out.add_(x)
```

Good:

```python
@custom_op("acme::add_to", mutates_args=["out"])
def add_to(out: Tensor, x: Tensor) -> None:
    out.add_(x)
```

This fails after the bad example, and works after the good one:

```python
assert not torch.ops.acme.add_to.default._schema.arguments[1].is_write
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related, listed
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding

_HELP = "name in `mutates_args` each argument that the kernel may write to"


def check(context: LintContext) -> Iterator[Finding]:
    bodies = KernelBodies(context)
    for each in context.defs:
        effects = bodies.of_operator(each.name).effects if each.planned.declaration.marks_all else {}
        written = {name: e.chain for name, e in effects.items() if e.verdict == "written" and e.chain}
        if len(written) == len(effects):
            continue
        unsettled = [name for name, effect in effects.items() if effect.verdict in ("escapes", "unknown")]
        seen = f"it writes to {listed(written)}" if written else "no write was seen"
        if unsettled:
            others = "its tensors" if len(unsettled) == len(effects) else listed(unsettled)
            seen += f", and {others} could not be followed to the end"
        stores = (
            Related(chain.steps[-1].location, f"{name} is written here") for name, chain in written.items()
        )
        yield at(each.planned, f"{each.name} marks every tensor as mutated: {seen}", _HELP, *stores)


RULE = RuleSpec("suspect", "warning", check, reads_bodies=True)
