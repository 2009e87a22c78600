"""A registry includes a file that cannot be read, or its includes form a cycle.

What that file registers is missing. Paths are relative to the file that includes them.

Bad:

```yaml
version: 1
include: [moved-away.yaml]
libraries: []
```

Good:

```yaml
version: 1
libraries: []
```
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
