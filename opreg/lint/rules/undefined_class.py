"""A schema names a custom class that is not registered.

PyTorch looks the class up when it parses the schema, and refuses the def. In source files this is a warning,
as a package that was not read may register the class.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("size(__torch__.torch.classes.acme.Bag bag) -> int")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("size(Tensor bag) -> int")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
