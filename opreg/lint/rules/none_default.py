"""An argument defaults to `None`, and its type is not optional.

PyTorch accepts the schema, but a caller cannot pass the value that it gives as the default, and a C++ kernel
cannot take it. Only a `Tensor` that goes to Python kernels can be `None` unmarked.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float k=None) -> Tensor")
lib.impl("scale", lambda x, k=None: x * (k or 1), "CPU")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, float? k=None) -> Tensor")
lib.impl("scale", lambda x, k=None: x * (k or 1), "CPU")
```

This fails after the bad example, and works after the good one:

```python
torch.ops.acme.scale(torch.ones(2), None)
```
"""

from collections.abc import Iterator

from opreg.lint.context import Def, LintContext
from opreg.lint.findings import at_argument
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding

_TAKE_NONE = ("Optional", "Any", "NoneType", "Union", "Variable", "PyObject")


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.defs:
        for index, argument in enumerate(each.schema.arguments):
            if argument.default_text == "None" and not _takes_none(context, each, argument.type.kind):
                message = f"{argument.name} of {each.name} defaults to None, but is not optional"
                yield at_argument(each, index, message, f"write `{argument.type_text}? {argument.name}=None`")


def _takes_none(context: LintContext, definition: Def, kind: str) -> bool:
    if kind == "Tensor":
        return all(each.dialect == "python" for each in context.inventory.impls_for(definition.name))
    return kind in _TAKE_NONE


RULE = RuleSpec("suspect", "warning", check)
