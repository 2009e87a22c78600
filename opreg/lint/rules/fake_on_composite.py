"""A fake, or a Python Meta kernel, is registered for an operator with a CompositeImplicitAutograd kernel.

Tracing goes through such a kernel and would never use the fake, so the import fails. A kernel that is given
no key is such a composite.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2)
register_fake("acme::scale", lambda x: torch.empty_like(x))
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
lib.impl("scale", lambda x: x * 2, "CompositeExplicitAutograd")
register_fake("acme::scale", lambda x: torch.empty_like(x))
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
