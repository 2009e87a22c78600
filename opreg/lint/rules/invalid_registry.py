"""A registry or codegen file has an unknown, repeated, missing or ill-formed field.

The entry would not mean what its author intended. A codegen file is held to what torchgen demands.

Bad:

```yaml
version: 1
libraries:
  - kind: def
    namespace: acme
    operators: ["scale(Tensor x) -> Tensor"]
```

Good:

```yaml
version: 1
libraries:
  - kind: def
    namespace: acme
    ops: ["scale(Tensor x) -> Tensor"]
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding
from opreg.readers.codegen.variants import grouped_with
from opreg.schema import Schema


def check(context: LintContext) -> Iterator[Finding]:
    """The one demand on a backend file that takes the base's schemas. Its reader checks the rest."""
    listed = [each for each in context.impls if each.declaration.replaces and _is_in_backend_file(each)]
    by_place = {(each.file.path, str(each.name), each.key): each for each in listed}
    for autograd in (each for each in listed if context.keys.is_autograd(each.key)):
        path, backend = autograd.file.path, autograd.key.removeprefix("Autograd")
        group = grouped_with(str(autograd.name), lambda stem: _schemas(context, stem))
        if other := next(filter(None, (by_place.get((path, name, backend)) for name in group)), None):
            subject = "it" if other.name == autograd.name else f"its variant {other.name}"
            message = (
                f"torchgen refuses this: {autograd.name} is under `autograd`, and {subject} is `supported`"
            )
            help = "list an operator and its in-place and `out` variants in only one of the two"
            related = Related(other.declaration.origin.location, "the other entry")
            yield at(autograd, message, help, related)


def _is_in_backend_file(impl: PlannedImpl) -> bool:
    file = impl.file
    return (
        file.kind == "source" and file.path.endswith((".yaml", ".yml")) and bool(impl.declaration.library.key)
    )


def _schemas(context: LintContext, stem: str) -> list[Schema]:
    dispatcher = context.build.dispatcher
    return [schema for name in dispatcher.overloads(stem) if (schema := dispatcher.operator(name).schema)]


RULE = RuleSpec("refused", "error", check)
