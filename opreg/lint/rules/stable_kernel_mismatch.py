"""A kernel wrapped in `TORCH_BOX` does not fit its schema.

Under the stable ABI, PyTorch compares nothing when the library loads. A wrong number of arguments or returns
raises at every call. A wrong type is read from the raw bits of another, which gives nonsense or a crash.
Integers, `bool` and enumerations travel alike, so they can stand for each other.

Bad:

```cpp
int64_t twice(int64_t k) { return 2 * k; }

STABLE_TORCH_LIBRARY(acme, m) { m.def("twice(float k) -> int"); }
STABLE_TORCH_LIBRARY_IMPL(acme, CompositeExplicitAutograd, m) { m.impl("twice", TORCH_BOX(&twice)); }
```

Good:

```cpp
int64_t twice(double k) { return 2 * k; }

STABLE_TORCH_LIBRARY(acme, m) { m.def("twice(float k) -> int"); }
STABLE_TORCH_LIBRARY_IMPL(acme, CompositeExplicitAutograd, m) { m.impl("twice", TORCH_BOX(&twice)); }
```

This fails after the bad example, and works after the good one:

```python
assert torch.ops.acme.twice(1.5) == 3
```
"""

from collections.abc import Iterator

from opreg.dispatcher.signatures import parsed_signature
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, sides
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.loader.positions import parameter_at
from opreg.model.findings import Finding
from opreg.schema import Type
from opreg.schema.inference import differences

_INTEGERS = ("int", "SymInt", "bool", "ScalarType", "Layout", "MemoryFormat")
_ENCODINGS = dict.fromkeys(_INTEGERS, "int") | {k: k for k in ("Tensor", "float", "str", "Optional", "List")}
"""The kinds of type whose encoding as a `StableIValue` is known. Those with one value here share theirs."""


def check(context: LintContext) -> Iterator[Finding]:
    for impl in context.impls:
        kernel = impl.declaration.kernel
        if impl.declaration.library.dialect == "c++" and kernel.convention == "boxed" and kernel.signature:
            yield from against_schemas(context, impl, _judge)


def _judge(impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    inferred = parsed_signature(impl.declaration.kernel.signature or "")
    for clause, index in differences(candidate.schema, inferred, lambda *types: not _is_misread(*types)):
        yield at(
            impl,
            f"{impl.title} does not fit its schema: {clause}",
            "change the kernel's parameters or the schema, so that their types agree",
            *sides(impl, candidate),
            location=parameter_at(impl, index),
            argument=None if index is None else candidate.schema.arguments[index].name,
        )


def _is_misread(declared: Type, actual: Type) -> bool:
    if declared.kind not in _ENCODINGS or actual.kind not in _ENCODINGS:
        return False
    differs = _ENCODINGS[declared.kind] != _ENCODINGS[actual.kind]
    return differs or any(map(_is_misread, declared.elements, actual.elements))


RULE = RuleSpec("broken", "error", check)
