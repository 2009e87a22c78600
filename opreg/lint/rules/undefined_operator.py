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

from opreg.lint.faults import Fault, at, by_namespace, folded, unless_unread
from opreg.lint.survey import Impl, Survey

GROUP = "broken"
SEVERITY = "error"

_IF_EXTERNAL = "if another package defines {what}, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(survey: Survey) -> Iterator[Fault]:
    doubtful = []
    for impl in filter(lambda each: _is_orphan(survey, each), survey.impls):
        fault = _fault(survey, impl)
        if fault.severity is None or survey.scope.is_typo(impl.step):
            yield fault
        else:
            doubtful.append(fault)
    help = "add the sources that define them; " + _IF_EXTERNAL.replace("{what}", "them")
    for namespace, group in by_namespace(doubtful).items():
        flood = survey.scope.flood_in(namespace)
        yield from folded(group, "have kernels and no def among the inputs", help, flood)


def _is_orphan(survey: Survey, impl: Impl) -> bool:
    return not (
        survey.scope.may_be_defined(impl.name)
        or survey.scope.is_partly_read(impl.step)
        or impl.declaration.library.namespace in survey.scope.external
        or impl.name.partition(".")[0] in impl.step.tested_operators
    )


def _fault(survey: Survey, impl: Impl) -> Fault:
    library, suggestion = impl.declaration.library, survey.scope.suggestion_for(impl.name)
    if survey.scope.is_certainly_undefined(impl.name, library.dialect):
        message = f"{impl.name} is never defined, so this {impl.key} kernel cannot run"
        return at(impl.step, message, suggestion or "define the operator, or remove the kernel")
    is_pytorchs = library.namespace in survey.scope.base_namespaces
    help = _IF_EXTERNAL.format(what="it", namespace=library.namespace)
    help += ", or name the PyTorch that does with `--torch`" if is_pytorchs else ""
    message = f"neither PyTorch nor the inputs define {impl.name}, which this {impl.key} kernel is for"
    fault = at(impl.step, message, f"{suggestion} Or, {help}" if suggestion else help, severity="warning")
    return fault if is_pytorchs else unless_unread(survey, fault)
