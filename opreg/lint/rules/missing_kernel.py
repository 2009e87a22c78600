"""An operator is defined and has no kernel.

Every call fails. If another package supplies the kernels, list the namespace in `external-namespaces`.
Ten or more such operators in a namespace suggest absent sources, and are one note.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.keys import names
from opreg.lint.faults import Fault, by_namespace, folded, lacking
from opreg.lint.survey import Survey

GROUP = "suspect"
SEVERITY = "warning"

_IF_EXTERNAL = "if another package has the kernels, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(survey: Survey) -> Iterator[Fault]:
    if not any(map(survey.is_device, survey.fallback_keys)):
        help = f"add the sources that implement them; {_IF_EXTERNAL}"
        for namespace, group in by_namespace(_faults(survey)).items():
            yield from folded(
                group, "have no kernel among the inputs", help, survey.scope.flood_in(namespace)
            )


def _faults(survey: Survey) -> Iterator[Fault]:
    for each in survey.first_defs:
        keys = survey.keys_of(each.name)
        if keys <= {names.META} and not each.declaration.structured_delegate:
            message = f"{each.name} has no kernel" + (" but its fake" if keys else "")
            help = _IF_EXTERNAL.format(namespace=each.declaration.library.namespace)
            yield from lacking(survey, each.step, message, f"register one or remove the def; {help}")
