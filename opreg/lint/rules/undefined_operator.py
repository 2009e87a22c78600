"""A kernel is registered for an operator that is never defined.

PyTorch accepts it silently and never runs it. The name is misspelt, lacks its overload, or outlived its def.

It is an error if the inputs define the namespace and all of it was read, or for `aten` on a version named
with `--torch`. Otherwise another package may define the operator: list such namespaces in
`external-namespaces`.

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

from opreg.lint.faults import Fault, at, folded, unless_unread
from opreg.lint.survey import Impl, Survey
from opreg.loader.steps import tested_operators

GROUP = "broken"
SEVERITY = "error"

_IF_EXTERNAL = "if another package defines {what}, list {namespace} in `external-namespaces` in [tool.opreg]"


def check(survey: Survey) -> Iterator[Fault]:
    scope, doubtful = survey.scope, []
    for impl in filter(lambda each: _is_orphan(survey, each), survey.impls):
        namespace = impl.declaration.library.namespace
        message = f"{impl.name} is never defined, so this {impl.key} kernel cannot run"
        suggestion = scope.suggestion_for(impl.name)
        if scope.is_certainly_undefined(impl.name, impl.declaration.library.dialect):
            yield at(impl.step, message, suggestion or "define the operator, or remove the kernel")
            continue
        help = _IF_EXTERNAL.format(what="it", namespace=namespace)
        if namespace in scope.base_namespaces:
            help += ", or name the PyTorch that does with `--torch`"
        fault = at(impl.step, message, f"{suggestion} Or, {help}" if suggestion else help, severity="warning")
        if suggestion and namespace in scope.own_namespaces:
            yield unless_unread(survey, namespace, fault)
        else:
            doubtful.append(unless_unread(survey, namespace, fault))
    help = "add the sources that define them; " + _IF_EXTERNAL.replace("{what}", "them")
    yield from folded(doubtful, "have kernels and no def among the inputs", help)


def _is_orphan(survey: Survey, impl: Impl) -> bool:
    return not (
        survey.scope.may_be_defined(impl.name)
        or impl.declaration.library.namespace in survey.scope.external
        or impl.name.partition(".")[0] in tested_operators(impl.declaration.condition)
    )
