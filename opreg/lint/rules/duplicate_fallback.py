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

GROUP = "refused"
SEVERITY = "error"
VARIES_BY_VERSION = True
