"""A C++ kernel takes or returns a type that PyTorch does not support.

An `int` in a schema is `int64_t` in C++, and a `float` is `double`. Other widths fail to compile, deep in
PyTorch's templates. Under the stable ABI a `float` compiles and gets half the bytes of a `double`.

Bad:

```cpp
at::Tensor scale(const at::Tensor& x, float k) { return x; }

TORCH_LIBRARY(acme, m) { m.def("scale(Tensor x, float k) -> Tensor", &scale); }
```

Good:

```cpp
at::Tensor scale(const at::Tensor& x, double k) { return x; }

TORCH_LIBRARY(acme, m) { m.def("scale(Tensor x, float k) -> Tensor", &scale); }
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Related
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.inventory.plan:
        if isinstance(impl, PlannedImpl) and (function := impl.declaration.function):
            for refusal in function.refused_types:
                problem, _, fix = refusal.partition("; ")
                message = f"{impl.title} has an unsupported type: {problem}"
                yield replace(
                    at(impl, message, fix, Related(function.location, "the function")), subject=refusal
                )


RULE = RuleSpec("refused", "error", check)
