"""A dispatch key gets a second fallback.

A key has one fallback for all operators, and PyTorch refuses another. It registers many itself:
`opreg keys` shows them.

Bad:

```python
lib = Library("_", "IMPL")
lib.fallback(torch.library.fallthrough_kernel, "AutocastCPU")
```

Good:

```python
lib = Library("_", "IMPL")
lib.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error", varies_by_release=True)
