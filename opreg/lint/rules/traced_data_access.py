"""A kernel that tracing runs takes a tensor's data pointer.

`torch.compile` and `torch.export` run composite kernels, Autograd kernels and fakes on tensors that have no
data, so they fail there. A C++ kernel that is registered with no key is a composite. Launching a Triton
kernel takes the pointers too, unless it goes through `wrap_triton`.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: torch.from_numpy(x.numpy() * 2), "CompositeImplicitAutograd")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: torch.from_numpy(x.numpy() * 2), "CPU")
register_fake("acme::scale", lambda x: torch.empty_like(x))
```

This fails after the bad example, and works after the good one:

```python
torch.compile(lambda x: torch.ops.acme.scale(x), backend="eager", fullgraph=True)(torch.ones(2))
```
"""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.keys import names
from opreg.lint.bodies import links_of
from opreg.lint.context import LintContext
from opreg.lint.findings import argument_title, at
from opreg.lint.rule import RuleSpec
from opreg.lint.tracing import Tracing, is_traced
from opreg.loader import PlannedImpl
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    tracing = Tracing(context)
    for impl in context.impls:
        if not (impl.declaration.function and is_traced(context, impl.key)) or _is_hidden(context, impl):
            continue
        for candidate in context.schemas_for(impl)[:1]:
            defs = [each for each in context.defs_of(impl.name) if each.planned is candidate.planned]
            effects = context.body(impl, candidate).arguments
            chains = [(each.data_access, each.index) for each in effects if each.data_access]
            if not chains or any(map(tracing.never_reaches, defs)):
                continue
            chain, index = min(chains, key=lambda each: len(each[0].assumptions))
            name = argument_title(impl, candidate, index)
            message = f"{impl.title} takes the data of {name}, so `torch.compile` cannot trace it"
            finding = replace(at(impl, message, _help(impl)), related=chain.steps)
            yield finding.assuming(*links_of(chain), *map(tracing.assumption_about, defs))


def _is_hidden(context: LintContext, impl: PlannedImpl) -> bool:
    """Tracing stops at an operator that has a fake and a device's kernel, and leaves its composite alone."""
    keys = context.keys_of(impl.name)
    has_both = names.META in keys and any(map(context.is_device, keys))
    return impl.is_for_edge_runtime or (impl.key == names.COMPOSITE_IMPLICIT and has_both)


def _help(impl: PlannedImpl) -> str:
    if impl.key == names.META:
        return "use only the sizes, strides, dtypes and devices of the arguments"
    if impl.key == names.COMPOSITE_IMPLICIT:
        return "register it at its device's key, such as CUDA, and add a fake"
    return "move the work into a kernel at its device's key, and call the operator from here"


RULE = RuleSpec("suspect", "warning", check, reads_bodies=True)
