"""Python code uses an operator that its namespace does not have.

`torch.ops.NAMESPACE.NAME` raises `AttributeError` when that line runs. PyTorch's namespaces are checked, and
those that the inputs define. TorchScript's operators count as defined, as do those that PyTorch's own modules
define on import. A use under a `hasattr` test or in a `try` is not checked, and one of an operator that
another file tests for is a note. An operator is reported once, at its first use. One that another release
has is not reported under a test of PyTorch's version.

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
from opreg.dispatcher.base import Base, Release, spelled
from opreg.lint.context import LintContext
from opreg.lint.rule import RuleSpec
from opreg.model.assumptions import Assumption
from opreg.model.declarations import OperatorUse
from opreg.model.findings import Finding
from opreg.schema import OperatorName

_MOST_OTHER_USES = 3
_IF_EXTERNAL = "if another package adds to {namespace}, list it in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    inventory = context.inventory.with_new_budget()
    known = (inventory.own_namespaces - inventory.external) | (
        inventory.base_namespaces - inventory.configured_external
    )
    unguarded: dict[OperatorName, list[OperatorUse]] = {}
    tests: dict[OperatorName, list[Location]] = {}
    for use in (use for packet, uses in context.uses.items() if context.build.covers(packet) for use in uses):
        if use.guarded:
            tests.setdefault(OperatorName(use.namespace, use.name), []).append(use.location)
        elif use.namespace in known and not use.through_variable and (name := _missing_name(context, use)):
            is_for_another_release = use.follows_version_test and _releases_with(context, use, name)
            if not is_for_another_release:
                unguarded.setdefault(name, []).append(use)
    for name, (first, *others) in unguarded.items():
        help = (
            _in_other_releases(context, first, name)
            or inventory.suggestion_for(name)
            or _IF_EXTERNAL.format(namespace=name.namespace)
        )
        related = tuple(Related(each.location, "it is used here too") for each in others[:_MOST_OTHER_USES])
        assumption = inventory.assumption_about_absence(name, first.location.path)
        is_open = assumption and assumption.kind == "unread-code"
        message = f"{name} is used here" + (
            ", and no def of it was found" if is_open else " and never defined"
        )
        yield Finding(first.location, name, message, help, related).assuming(
            assumption, _assumption_about_tests(first, tests.get(name.packet, []))
        )


def _missing_name(context: LintContext, use: OperatorUse) -> OperatorName | None:
    inventory = context.inventory
    name = OperatorName(use.namespace, use.name, "" if use.overload == "default" else use.overload or "")
    if _has(context.base, use, name) or (
        use.overload is None and inventory.defs_for(name, any_overload=True)
    ):
        return None
    return None if inventory.may_be_defined(name) else name


def _has(base: Base, use: OperatorUse, name: OperatorName) -> bool:
    overloads = base.overloads(str(name.packet))
    return bool(overloads) if use.overload is None else str(name) in overloads


def _releases_with(context: LintContext, use: OperatorUse, name: OperatorName) -> list[Release]:
    others = context.inputs.other_bases() if name.namespace in context.inventory.base_namespaces else ()
    return [each.release for each in others if _has(each, use, name)]


def _in_other_releases(context: LintContext, use: OperatorUse, name: OperatorName) -> str | None:
    having = _releases_with(context, use, name)
    if later := [each for each in having if each > context.base.release]:
        return f"it came with PyTorch {spelled(later[0])}; require that, or test for it with `hasattr`"
    return f"PyTorch {spelled(having[-1])} was the last to have it" if having else None


def _assumption_about_tests(use: OperatorUse, tests: list[Location]) -> Assumption | None:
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
