"""A Python call of an operator fits none of its overloads.

It passes too many arguments, too few, or a keyword that the schema lacks, so it raises when that line runs.
Types are not compared. A call is spared if it fits the def of any build, if its error is caught or
expected, or if a test of an operator's `_schema` chooses it.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
lib.impl("scale", lambda x, k: x * k, "CPU")

def forward(x):
    return torch.ops.acme.scale(x, factor=2.0)
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k) -> Tensor")
lib.impl("scale", lambda x, k: x * k, "CPU")

def forward(x):
    return torch.ops.acme.scale(x, k=2.0)
```

This fails after the bad example, and works after the good one:

```python
forward(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Location, Related
from opreg.lint.calls import may_mean, mismatch_of
from opreg.lint.context import LintContext
from opreg.lint.rule import RuleSpec
from opreg.model.assumptions import Assumption
from opreg.model.declarations import OperatorUse
from opreg.model.findings import Finding
from opreg.schema import OperatorName, Schema, parse_printed

_MOST_SCHEMAS = 3
_Overload = tuple[Schema, Location | None]


def check(context: LintContext) -> Iterator[Finding]:
    for packet in filter(context.build.covers, context.uses):
        calls = [
            use for use in context.uses[packet] if use.arguments and not use.arguments.is_expected_to_fail
        ]
        overloads = _overloads(context, packet) if calls else []
        for use in calls:
            meant = [each for each in overloads if may_mean(use, each[0].name)]
            if meant and not use.follows_version_test:
                yield from _judge(context, use, packet, meant)


def _overloads(context: LintContext, packet: OperatorName) -> list[_Overload]:
    """Empty unless the schemas of all are known."""
    base, inventory = context.base, context.inventory
    planned = set(inventory.defs_for(packet, any_overload=True))
    names = dict.fromkeys(each.name for each in sorted(planned, key=lambda each: each.id))
    defs = [each for name in names for each in context.defs_of(name)]
    printed = [base.schemas(name) for name in base.overloads(str(packet))]
    if len({each.name for each in defs}) < len(names) or not all(printed):
        return []
    own: list[_Overload] = [(each.schema, each.planned.location) for each in defs]
    return own + [(parse_printed(text), None) for texts in printed for text in texts]


def _judge(
    context: LintContext, use: OperatorUse, packet: OperatorName, meant: list[_Overload]
) -> Iterator[Finding]:
    faults = [use.arguments and mismatch_of(use.arguments, schema) for schema, _ in meant]
    if not (all(faults) and (fault := faults[0])):
        return
    names = {schema.name for schema, _ in meant}
    name = next(iter(names)) if len(names) == 1 else packet
    related = tuple(Related(place, "the schema") for _, place in meant[:_MOST_SCHEMAS] if place)
    if len(names) == 1:
        message, help = f"{name} {fault.problem}", fault.help or f"its schema is {meant[0][0]}"
    else:
        message = f"this call fits none of the {len(names)} overloads of {name}"
        help = f"`opreg ops {name}` lists them"
    finding = Finding(
        use.location, name, message, help, related, argument=fault.argument if len(names) == 1 else None
    )
    yield finding.assuming(*_assumptions(context, packet, meant))


def _assumptions(
    context: LintContext, packet: OperatorName, meant: list[_Overload]
) -> Iterator[Assumption | None]:
    inventory = context.inventory
    if packet.namespace in inventory.configured_external:
        yield Assumption("self-contained", "No other package defines it with other arguments.")
    if any(schema.name.namespace != packet.namespace for schema, _ in meant):
        yield Assumption("together", f"The build gives its library the namespace {packet.namespace}.")
    if any(place for _, place in meant):
        yield inventory.unread.assumption_about(packet, "defs")


RULE = RuleSpec("broken", "error", check)
