"""A kernel under the stable ABI does not fit its schema, or the release.

Under the stable ABI, PyTorch compares nothing when the library loads. A wrong number of arguments or returns
raises at every call. A wrong type is read from the raw bits of another, which gives nonsense or a crash.
Integers, `bool` and enumerations travel alike, so they can stand for each other.

The ABI cannot pass every type: never a `Scalar`, and lists, strings and generators only from some release on.
A call with such a value raises.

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
from functools import lru_cache, partial

from msgspec.structs import replace

from opreg.dispatcher.base import spelled
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, sides
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.loader.assumptions import assumption_about_arm
from opreg.loader.positions import parameter_at
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding
from opreg.schema import Type, parse_signature
from opreg.schema.inference import differences

_INTEGERS = ("int", "SymInt", "bool", "ScalarType", "Layout", "MemoryFormat")
_ENCODINGS = dict.fromkeys(_INTEGERS, "int") | {k: k for k in ("Tensor", "float", "str", "Optional", "List")}
"""The kinds of type whose encoding as a `StableIValue` is known. Those with one value here share theirs."""
_INSTEAD = {"Scalar": "`float` or `int`", "SymBool": "`bool`", "complex": "two `float`s"}
_VALUE_IS_GIVEN = Assumption("runs", "Some call has a value there, and not None or an empty list.")


def check(context: LintContext) -> Iterator[Finding]:
    release = spelled(context.base.release)
    for impl in context.impls:
        if not impl.declaration.library.stable:
            continue
        if not context.base.cpp.stable_types:
            message = f"{impl.title} uses the stable ABI, which PyTorch {release} does not have"
            yield at(impl, message, "register it with `TORCH_LIBRARY_IMPL`, or require a later PyTorch")
            continue
        function = impl.declaration.function
        if function and "TORCH_BOX" in function.needs and context.base.cpp.names.get("TORCH_BOX") is False:
            message = f"{impl.title} uses `TORCH_BOX`, which PyTorch {release} does not have"
            help = "box it by hand, or compile against a later PyTorch and set `TORCH_TARGET_VERSION`"
            headers = Assumption("release", f"It is compiled against the headers of PyTorch {release}.")
            yield replace(at(impl, message, help), subject="TORCH_BOX").assuming(headers)
        yield from against_schemas(context, impl, partial(_unpassable, context))
        if impl.declaration.kernel.signature:
            yield from against_schemas(context, impl, _misfits)


def _unpassable(context: LintContext, impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    arguments = candidate.schema.arguments
    kinds = tuple(kind for kind, passes in context.base.cpp.stable_types.items() if not passes)
    for index, each in enumerate((*arguments, *candidate.schema.returns)):
        if (kind := _first_in(each.type, kinds)) is None:
            continue
        is_argument = index < len(arguments)
        what = each.name if is_argument else f"return {index - len(arguments) + 1}"
        finding = at(
            impl,
            f"{impl.title} cannot be called: {what} is {each.type}, which the stable ABI of "
            f"PyTorch {spelled(context.base.release)} cannot pass",
            f"use {_INSTEAD.get(kind, 'another type')} in the schema",
            *sides(impl, candidate),
            location=parameter_at(impl, index) if is_argument else None,
            argument=each.name if is_argument else None,
        )
        yield replace(finding, subject=what).assuming(None if kind == each.type.kind else _VALUE_IS_GIVEN)


@lru_cache(maxsize=256)  # A project has few types, and many arguments.
def _first_in(type: Type, kinds: tuple[str, ...]) -> str | None:
    """The type's own kind if it is among these, else one that it holds."""
    return min(filter(type.mentions, kinds), key=type.kind.__ne__, default=None)


def _misfits(impl: PlannedImpl, candidate: CandidateSchema) -> Iterator[Finding]:
    inferred = parse_signature(impl.declaration.kernel.signature or "")
    for clause, index in differences(candidate.schema, inferred, lambda *types: not _is_misread(*types)):
        yield at(
            impl,
            f"{impl.title} does not fit its schema: {clause}",
            "change the kernel's parameters or the schema, so that their types agree",
            *sides(impl, candidate),
            location=parameter_at(impl, index),
            argument=None if index is None else candidate.schema.arguments[index].name,
        ).assuming(assumption_about_arm(impl, candidate.planned))


def _is_misread(declared: Type, actual: Type) -> bool:
    if declared.kind not in _ENCODINGS or actual.kind not in _ENCODINGS:
        return False
    differs = _ENCODINGS[declared.kind] != _ENCODINGS[actual.kind]
    return differs or any(map(_is_misread, declared.elements, actual.elements))


RULE = RuleSpec("broken", "error", check, varies_by_release=True)
