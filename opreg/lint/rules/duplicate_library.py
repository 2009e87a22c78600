"""A namespace has a second `TORCH_LIBRARY`, or a second `DEF` library.

One library owns a namespace, and PyTorch refuses another. Any number of fragments can add to it. Across
source files this is a warning until `targets` says whether they are linked together.

Bad:

```python
core = Library("acme", "DEF")
extras = Library("acme", "DEF")
```

Good:

```python
core = Library("acme", "DEF")
extras = Library("acme", "FRAGMENT")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
