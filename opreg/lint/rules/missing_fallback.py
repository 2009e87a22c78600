"""A backend has no fallback at its Autograd or Autocast key.

Tensors of the backend carry those keys, and an empty slot raises rather than passing the call on. So under
autocast even `empty_like` fails. The inputs count as a backend if they give it `aten::empty` or a fallback.

Bad:

```python
lib = Library("aten", "IMPL")
lib.impl("empty.memory_format", lambda size, **options: allocate(size), "PrivateUse1")
```

Good:

```python
lib = Library("aten", "IMPL")
lib.impl("empty.memory_format", lambda size, **options: allocate(size), "PrivateUse1")
everything = Library("_", "IMPL")
everything.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
```

This fails after the bad example, and works after the good one:

```python
x, key = torch.ones(2), torch._C.DispatchKey.AutocastPrivateUse1
with torch._C._IncludeDispatchKeyGuard(key), torch._C._SetExcludeDispatchKeyGuard(key, False):
    torch.empty_like(x)
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedFallback, PlannedImpl
from opreg.loader.unread import FALLBACKS
from opreg.model.findings import Finding
from opreg.schema import OperatorName

_ALLOCATORS = (OperatorName("aten", "empty", "memory_format"), OperatorName("aten", "empty_strided"))


def check(context: LintContext) -> Iterator[Finding]:
    backends: dict[str, PlannedImpl | PlannedFallback] = {}
    for each in context.inventory.plan:
        if isinstance(each, PlannedFallback) or (isinstance(each, PlannedImpl) and each.name in _ALLOCATORS):
            backends.setdefault(each.key, each)
    served = {*context.base.contents.fallbacks, *context.fallback_keys}
    for backend, planned in backends.items() if context.base.contents.fallbacks else ():
        for key in (context.base.autograd_key.get(backend), context.keys.autocast_key(backend)):
            if key and key not in served and backend in context.keys.data.backends:
                message = f"{key} has no fallback, so an operator without a kernel there fails on {backend}"
                help = f"register a fallthrough at {key}, in an IMPL library for the namespace `_`"
                assumption = context.inventory.unread.assumption_about(FALLBACKS, "kernels")
                yield replace(at(planned, message, help), subject=key).assuming(assumption)


RULE = RuleSpec("suspect", "warning", check)
