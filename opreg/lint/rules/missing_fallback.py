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

from opreg.lint.faults import Fault, at, unless_unread
from opreg.lint.survey import Survey
from opreg.loader import Step

GROUP = "suspect"
SEVERITY = "warning"

_SIGNS_OF_A_BACKEND = (None, "aten::empty.memory_format", "aten::empty_strided")
"""A fallback, or a kernel that allocates."""


def check(survey: Survey) -> Iterator[Fault]:
    backends: dict[str, Step] = {}
    for step in survey.evidence.loaded.steps:
        if step.operator in _SIGNS_OF_A_BACKEND and step.key in survey.keys.data.backends:
            backends.setdefault(step.key, step)
    served = {*survey.base.contents.fallbacks, *survey.fallback_keys}
    for backend, step in backends.items() if survey.base.contents.fallbacks else ():
        for key in (survey.base.autograd_key.get(backend), survey.keys.autocast_key(backend)):
            if key and key not in served:
                message = f"{key} has no fallback, so an operator without a kernel there fails on {backend}"
                help = f"register a fallthrough at {key}, in an IMPL library for the namespace `_`"
                yield unless_unread(survey, at(step, message, help))
