"""Python code uses an operator that its namespace does not have.

`torch.ops.NAMESPACE.NAME` raises `AttributeError` when that line runs. Only namespaces that the inputs define
are checked. A use under a `hasattr` test or in a `try` is not, and one of an operator that another file tests
for is a note. An operator is reported once, at its first use.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")

def forward(x):
    return torch.ops.acme.scaled(x)
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")

def forward(x):
    return torch.ops.acme.scale(x)
```

This fails after the bad example, and works after the good one:

```python
forward(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Location, Related
from opreg.lint.context import LintContext
from opreg.lint.rule import RuleSpec
from opreg.model.assumptions import Assumption
from opreg.model.declarations import OperatorUse
from opreg.model.findings import Finding
from opreg.schema import OperatorName

_MOST_OTHER_USES = 3
_IF_EXTERNAL = "if another package adds to {namespace}, list it in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    inventory = context.inventory
    known = inventory.own_namespaces - inventory.external - inventory.base_namespaces
    unguarded: dict[OperatorName, list[OperatorUse]] = {}
    tests: dict[OperatorName, list[Location]] = {}
    for use in context.inputs.uses():
        if use.guarded:
            tests.setdefault(OperatorName(use.namespace, use.name), []).append(use.location)
        elif use.namespace in known and not use.through_variable and (name := _missing_name(context, use)):
            unguarded.setdefault(name, []).append(use)
    for name, (first, *others) in unguarded.items():
        help = inventory.suggestion_for(name) or _IF_EXTERNAL.format(namespace=name.namespace)
        related = tuple(Related(each.location, "it is used here too") for each in others[:_MOST_OTHER_USES])
        yield Finding(first.location, name, f"{name} is used here and never defined", help, related).assuming(
            inventory.doubt_about_absence(name, first.location.path),
            _doubt_from_tests(first, tests.get(name.packet, [])),
        )


def _missing_name(context: LintContext, use: OperatorUse) -> OperatorName | None:
    inventory = context.inventory
    name = OperatorName(use.namespace, use.name, "" if use.overload == "default" else use.overload or "")
    if use.overload is None and inventory.defs_for(name, any_overload=True):
        return None
    return None if inventory.may_be_defined(name) else name


def _doubt_from_tests(use: OperatorUse, tests: list[Location]) -> Assumption | None:
    """A project often tests for an operator in one module, and acts on the answer in another."""
    if not tests:
        return None
    elsewhere = [each for each in tests if each.path != use.location.path]
    return Assumption(
        "unintended" if elsewhere else "runs",
        "The project's test for this operator does not keep this line from running.",
        evidence=Related((elsewhere or tests)[0], "this allows for its absence"),
    )


RULE = RuleSpec("suspect", "warning", check, misses="defs")
