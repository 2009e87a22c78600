"""A `Library` is not kept alive.

When Python collects a `Library`, PyTorch removes all that it registered. One in a local variable goes when
its function returns.

Bad:

```python
def register():
    lib = Library("acme", "DEF")
    lib.define("scale(Tensor x) -> Tensor")
    lib.impl("scale", lambda x: x * 2, "CPU")

register()
```

Good:

```python
lib = Library("acme", "DEF")

def register():
    lib.define("scale(Tensor x) -> Tensor")
    lib.impl("scale", lambda x: x * 2, "CPU")

register()
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Location, Related
from opreg.lint.context import LintContext
from opreg.lint.rule import RuleSpec
from opreg.model.declarations import Entry
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    first_entries: dict[Location, Entry] = {}
    for planned in context.inventory.plan:
        if isinstance(entry := planned.declaration, Entry) and not entry.library.kept_alive:
            first_entries.setdefault(entry.library.origin.location, entry)
    for location, first in first_entries.items():
        yield Finding(
            location,
            None,
            f"nothing keeps this library of {first.library.namespace} alive, so its registrations vanish",
            "keep it in a variable of the module",
            (Related(first.origin.location, "this registration is lost"),),
        )


RULE = RuleSpec("broken", "error", check)
