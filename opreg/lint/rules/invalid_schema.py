"""A schema or an operator name does not parse.

PyTorch refuses the statement. In C++ that happens while the library loads, after the build, and it aborts
the process.

Bad:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, bool clamp=false) -> Tensor")
```

Good:

```python
lib = Library("acme", "DEF")
lib.define("scale(Tensor x, bool clamp=False) -> Tensor")
```
"""

GROUP = "refused"
SEVERITY = "error"
VARIES_BY_VERSION = True
