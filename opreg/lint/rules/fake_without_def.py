"""A fake, or a Python Meta kernel, is registered for an operator that is not defined.

Unlike other kernels it needs its def first, so the import fails. Where the def may be out of sight,
`undefined-operator` reports it instead. In a `try` it is a warning.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
register_fake("acme::scaled", lambda x: torch.empty_like(x))
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
register_fake("acme::scale", lambda x: torch.empty_like(x))
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", misses="defs")
