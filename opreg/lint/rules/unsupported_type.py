"""A C++ kernel takes or returns a type that PyTorch does not support.

Such a kernel fails to compile, deep in PyTorch's templates, or aborts the process while its library loads.
The finding names the nearest type that works.

- An `int` in a schema is `int64_t` in C++, and a `float` is `double`. No other width will do.
- Pointers, `std::pair`, `std::map`, `std::vector<bool>`, enumerations and plain structs cannot be passed.
- Only a tensor can be taken by a reference that is not `const`.
- `c10::SymInt` and `c10::SymIntArrayRef` are taken by value.
- Some releases lack `c10::string_view`, `std::string_view` or `at::Dimname`.
- `TORCH_BOX` takes `torch::stable::Tensor`, not `at::Tensor`. A `float` compiles there, and gets half the
  bytes of a `double`.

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
from opreg.dispatcher.base import spelled
from opreg.lint.context import LintContext
from opreg.lint.findings import at
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.loader.assumptions import assumption_about_arm
from opreg.loader.positions import parameter_at
from opreg.model.declarations import Function, RefusedType
from opreg.model.findings import Finding

_INSTEAD = {
    "at::Dimname": "use `std::string_view`: this release has no named tensors",
    "c10::string_view": "use `std::string_view`",
    "std::string_view": "use `c10::string_view`",
}


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.build.plan:
        if isinstance(impl, PlannedImpl) and (function := impl.declaration.function):
            related = Related(function.location, "the function")
            for refused in (*function.refused_types, *_missing(context, function)):
                message = f"{impl.title} has an unsupported type: {refused.problem}"
                finding = at(
                    impl, message, refused.help, related, location=parameter_at(impl, refused.argument)
                )
                finding = replace(finding, argument=_argument(context, impl, refused), subject=refused)
                yield finding.assuming(assumption_about_arm(impl))


def _missing(context: LintContext, function: Function) -> Iterator[RefusedType]:
    for name in function.needs:
        if name in _INSTEAD and context.base.cpp.names.get(name) is False:
            problem = f"PyTorch {spelled(context.base.release)} does not take `{name}`"
            yield RefusedType(problem=problem, help=_INSTEAD[name])


def _argument(context: LintContext, impl: PlannedImpl, refused: RefusedType) -> str | None:
    schemas = context.schemas_for(impl)
    arguments = schemas[0].schema.arguments if schemas else ()
    index = refused.argument
    return arguments[index].name if index is not None and index < len(arguments) else None


RULE = RuleSpec("refused", "error", check, varies_by_release=True)
