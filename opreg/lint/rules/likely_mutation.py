"""An operator probably writes to an argument that the schema does not mark as mutated.

The signs are an operator that returns nothing and marks nothing, a tensor named as an output, and a Python
body that may write to an argument. `torch.compile` trusts the schema, so it drops or reorders the call, and
the result is silently wrong.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("fill(Tensor x) -> ()")
lib.impl("fill", lambda x: x.numpy().fill(2), "CPU")
register_fake("acme::fill", lambda x: None)
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("fill(Tensor(a!) x) -> ()")
lib.impl("fill", lambda x: x.numpy().fill(2), "CPU")
```

This fails after the bad example, and works after the good one:

```python
x = torch.zeros(2)
torch.compile(lambda x: (torch.ops.acme.fill(x), x + 1), backend="aot_eager")(x)
assert x.tolist() == [2, 2]
```
"""

import re
from collections.abc import Iterator

from opreg.diagnostics import Related, listed
from opreg.keys import names
from opreg.lint.context import Def, LintContext
from opreg.lint.findings import Finding, at
from opreg.lint.parameters import tensor_effects

GROUP = "suspect"
SEVERITY = "warning"

_OUTPUT = re.compile(r"out|output|result")
_HAS_OTHER_EFFECT = re.compile(r"(^|_)(assert|check|dump|file|log|print|save|send)(_|$)")
_MARK = "if it does, write `Tensor(a!)` in the schema, or add the argument to `mutates_args`"


def check(context: LintContext) -> Iterator[Finding]:
    explained: set[str] = set()
    yield from _from_bodies(context, explained)
    for each in context.defs:
        if each.name not in explained and (sign := _sign_in_schema(context, each)):
            yield at(each.planned, f"{each.name} probably writes to an argument: {sign}", _MARK)


def _from_bodies(context: LintContext, explained: set[str]) -> Iterator[Finding]:
    for impl in context.impls:
        has_effects = impl.declaration.function and impl.declaration.function.effects
        for candidate in context.schemas_for(impl)[:1] if has_effects else ():
            effects = tensor_effects(context, impl, candidate.schema)
            writes = [
                (e, argument.name)
                for e, argument in effects
                if e.action == "mutates" and not argument.is_written
            ]
            certain = {name for effect, name in writes if effect.certain}
            possible = {name: effect.location for effect, name in writes if name not in certain}
            if writes:
                explained.add(impl.name)
            if possible:
                message = f"{impl.title} may write to {listed(possible)}, and the schema does not say so"
                places = (
                    Related(location, f"{name} may be written here") for name, location in possible.items()
                )
                yield at(impl.planned, message, _MARK, *places, Related(candidate.location, "the schema"))


def _sign_in_schema(context: LintContext, definition: Def) -> str | None:
    schema = definition.schema
    tensors = [each for each in schema.arguments if each.type.mentions_tensor]
    is_opaque = context.keys_of(definition.name) - {names.META, names.COMPOSITE_IMPLICIT}
    if not (tensors and is_opaque) or context.is_generated(definition.name):
        return None
    seems_idle = not schema.returns and not any(each.is_written for each in tensors)
    if seems_idle and not _HAS_OTHER_EFFECT.search(schema.name.name):
        return "it returns nothing, and marks nothing as mutated"
    is_backward = any("grad" in each.name for each in tensors) or "backward" in schema.name.name
    outputs = [each.name for each in tensors if _OUTPUT.fullmatch(each.name) and not each.is_written]
    return f"{listed(outputs)} is not marked as mutated" if outputs and not is_backward else None
