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

from opreg.diagnostics import Related
from opreg.keys import names
from opreg.lint.context import Def, LintContext
from opreg.lint.findings import at, at_argument
from opreg.lint.parameters import tensor_effects
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding
from opreg.schema import OperatorName

_OUTPUT = re.compile(r"out|output|result")
_HAS_OTHER_EFFECT = re.compile(r"(^|_)(assert|check|dump|file|log|print|save|send)(_|$)")
_MARK = "if it does, write `Tensor(a!)` in the schema, or add the argument to `mutates_args`"


def check(context: LintContext) -> Iterator[Finding]:
    explained: set[OperatorName] = set()
    yield from _from_bodies(context, explained)
    for each in context.defs:
        if each.name not in explained:
            yield from _from_schema(context, each)


def _from_bodies(context: LintContext, explained: set[OperatorName]) -> Iterator[Finding]:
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
            for name, location in possible.items():
                message = f"{impl.title} may write to {name}, and the schema does not say so"
                related = (
                    Related(location, f"{name} may be written here"),
                    Related(candidate.location, "the schema"),
                )
                yield at(impl, message, _MARK, *related, argument=name)


def _from_schema(context: LintContext, definition: Def) -> Iterator[Finding]:
    schema = definition.schema
    tensors = [each for each in schema.arguments if each.type.mentions_tensor]
    is_opaque = context.keys_of(definition.name) - {names.META, names.COMPOSITE_IMPLICIT}
    if not (tensors and is_opaque) or context.is_generated(definition.name):
        return
    seems_idle = not schema.returns and not any(each.is_written for each in tensors)
    if seems_idle and not _HAS_OTHER_EFFECT.search(schema.name.name):
        message = f"{definition.name} probably writes to an argument: it returns nothing and marks none"
        yield at(definition.planned, message, _MARK)
    elif not any("grad" in each.name for each in tensors) and "backward" not in schema.name.name:
        for index, each in enumerate(schema.arguments):
            if each in tensors and _OUTPUT.fullmatch(each.name) and not each.is_written:
                message = f"{definition.name} probably writes to {each.name}, and the schema does not say so"
                yield at_argument(definition, index, message, _MARK)


RULE = RuleSpec("suspect", "warning", check)
