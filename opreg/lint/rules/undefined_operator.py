"""A kernel is registered for an operator that is never defined.

PyTorch accepts it silently and never runs it. The name is misspelt, lacks its overload, or outlived its def.

It is an error if the inputs define the namespace and all of it was read, or for `aten` on a version named
with `--torch`. Otherwise another package may define the operator: list such namespaces in
`external-namespaces`. It is lower too if the rest of the project, or compiled code, may hold the def.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale.float(Tensor x, float k) -> Tensor")
lib.impl("scale", lambda x, k: x * k, "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale.float(Tensor x, float k) -> Tensor")
lib.impl("scale.float", lambda x, k: x * k, "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2), 2.0)
```
"""

from collections.abc import Iterator

from opreg.lint.context import Impl, LintContext
from opreg.lint.findings import Finding, at, by_namespace, folded, unless_unread

GROUP = "broken"
SEVERITY = "error"

_IF_EXTERNAL = "if another package defines {what}, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(context: LintContext) -> Iterator[Finding]:
    doubtful = []
    for impl in filter(lambda each: _is_orphan(context, each), context.impls):
        finding = _finding(context, impl)
        if finding.severity is None or context.inventory.is_typo(impl.planned):
            yield finding
        else:
            doubtful.append(finding)
    help = "add the sources that define them; " + _IF_EXTERNAL.replace("{what}", "them")
    for namespace, group in by_namespace(doubtful).items():
        flood = context.inventory.flood_in(namespace)
        yield from folded(group, "have kernels and no def among the inputs", help, flood)


def _is_orphan(context: LintContext, impl: Impl) -> bool:
    return not (
        context.inventory.may_be_defined(impl.name)
        or context.inventory.is_partly_read(impl.planned)
        or impl.declaration.library.namespace in context.inventory.external
        or impl.name.partition(".")[0] in impl.planned.tested_operators
    )


def _finding(context: LintContext, impl: Impl) -> Finding:
    library, suggestion = impl.declaration.library, context.inventory.suggestion_for(impl.name)
    if context.inventory.is_certainly_undefined(impl.name, library.dialect):
        message = f"{impl.name} is never defined, so this {impl.key} kernel cannot run"
        return at(impl.planned, message, suggestion or "define the operator, or remove the kernel")
    is_pytorchs = library.namespace in context.inventory.base_namespaces
    help = _IF_EXTERNAL.format(what="it", namespace=library.namespace)
    help += ", or name the PyTorch that does with `--torch`" if is_pytorchs else ""
    message = f"neither PyTorch nor the inputs define {impl.name}, which this {impl.key} kernel is for"
    finding = at(
        impl.planned, message, f"{suggestion} Or, {help}" if suggestion else help, severity="warning"
    )
    return finding if is_pytorchs else unless_unread(context, finding)
