"""A schema or a C++ kernel names a custom class that is not registered.

PyTorch looks the class up when it parses the schema or infers the kernel's, and refuses the statement. In
source files this is a warning, as a package that was not read may register the class. It is an error if the
statement's own library registers the class only afterwards.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("size(__torch__.torch.classes.acme.Bag bag) -> int")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("size(Tensor bag) -> int")
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import Planned, PlannedImpl
from opreg.loader.assumptions import CLASS_IS_NOT_ELSEWHERE
from opreg.model.declarations import ClassDecl
from opreg.model.findings import Finding
from opreg.schema import Type
from opreg.schema.types import CLASS_PREFIX


def check(context: LintContext) -> Iterator[Finding]:
    """The loader registers all classes first, and reports those that are missing altogether."""
    classes: dict[str, list[Planned]] = {}
    for planned in context.inventory.plan:
        if isinstance(planned.declaration, ClassDecl):
            classes.setdefault(CLASS_PREFIX + planned.declaration.full_name, []).append(planned)
    for definition in context.defs if classes else ():
        planned, schema = definition.planned, definition.schema
        types = (each.type for each in (*schema.arguments, *schema.returns))
        for name in dict.fromkeys(name for each in types for name in _classes_in(each)):
            found = classes.get(name, [])
            # Within one file, ids follow the order of execution.
            if found and all(each.library == planned.library and each.id > planned.id for each in found):
                message = f"{definition.name} is defined before the class {name.removeprefix(CLASS_PREFIX)}"
                related = Related(found[0].location, "the class")
                yield at(planned, message, "register the class first", related)
    yield from _of_kernels(context, [each for found in classes.values() for each in found])


def _of_kernels(context: LintContext, classes: list[Planned]) -> Iterator[Finding]:
    """Where the schema names the class too, the fault is reported there."""
    registered: dict[str | None, list[Planned]] = {}
    for each in classes:
        cpp_name = each.declaration.cpp_name if isinstance(each.declaration, ClassDecl) else None
        registered.setdefault(cpp_name and cpp_name.rpartition("::")[2], []).append(each)
    for impl in context.build.plan if None not in registered else ():
        if not (isinstance(impl, PlannedImpl) and (function := impl.declaration.function)):
            continue
        if any(CLASS_PREFIX in each.declaration.schema for each in context.inventory.defs.get(impl.name, ())):
            continue
        for name in function.unknown_classes:
            found = registered.get(name.rpartition("::")[2], [])
            if not found:
                message = f"{impl.title} has the C++ class {name}, which is not registered as a custom class"
                help = f'register it first, with `m.class_<{name}>("{name.rpartition("::")[2]}")`'
                yield at(impl, message, help).assuming(CLASS_IS_NOT_ELSEWHERE)
            elif all(each.library == impl.library and each.id > impl.id for each in found):
                message = f"{impl.title} is registered before the class {name}"
                yield at(impl, message, "register the class first", Related(found[0].location, "the class"))


def _classes_in(found: Type) -> Iterator[str]:
    if found.kind == "Class":
        yield found.name
    for element in found.elements:
        yield from _classes_in(element)


RULE = RuleSpec("refused", "error", check, varies_by_release=True)
