"""A codegen file gives one of PyTorch's operators another schema than PyTorch does.

The bindings generated from it will not fit the operator. Usually the entry was copied from another version
of PyTorch: name yours with `--torch`.

Bad:

```yaml
# native_functions.yaml
- func: abs(Tensor self, int n) -> Tensor
```

Good:

```yaml
# native_functions.yaml
- func: abs(Tensor self) -> Tensor
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("suspect", "warning")
