"""An operator cannot run on a backend that the configuration requires.

It has no kernel for that backend and no composite, and the backend has no fallback. The examples are for
`required-backends = ["CPU"]`.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CUDA")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CUDA")
lib.impl("scale", lambda x: x * 2, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2))
```
"""

from collections.abc import Iterator

from opreg.diagnostics import listed
from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.findings import lacking
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding
from opreg.schema import OperatorName


def check(context: LintContext) -> Iterator[Finding]:
    required = [key for key in context.inputs.required_backends if key not in context.fallback_keys]
    for each in context.first_defs if required else ():
        delegate = each.planned.declaration.structured_delegate
        keys = context.keys_of(each.name) | (
            context.keys_of(OperatorName.split(delegate)) if delegate else set()
        )
        missing = [backend for backend in required if not context.serves(keys, backend)]
        if missing and names.BACKEND_SELECT not in keys:
            message = f"{each.name} has no kernel for {listed(missing, 'or')}"
            help = f"register one there, or at {names.COMPOSITE_EXPLICIT} to serve every backend"
            yield from lacking(context, each.planned, message, help)


RULE = RuleSpec("opt-in", "warning", check)
