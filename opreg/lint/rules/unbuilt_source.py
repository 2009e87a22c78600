"""A file that registers operators, or defines a registered kernel, is in no build.

Its operators are missing when the library is loaded. For a kernel, loading fails with an undefined symbol.
The rule speaks only if opreg has read the project's CMakeLists.txt or setup.py in full, and nothing else
seems to compile or include the file. `opreg targets` shows what it read.

Bad:

```cmake
add_library(acme SHARED csrc/scale.cpp)  # and csrc/shift.cpp has a TORCH_LIBRARY_FRAGMENT too
```

Good:

```cmake
add_library(acme SHARED csrc/scale.cpp csrc/shift.cpp)
```
"""

from collections.abc import Iterator

from opreg.diagnostics import Related
from opreg.lint.context import LintContext
from opreg.lint.rule import RuleSpec
from opreg.model.findings import Finding


def check(context: LintContext) -> Iterator[Finding]:
    for each in context.inputs.unbuilt:
        loss = f"the kernel `{each.kernel}` is missing" if each.kernel else "nothing in it is registered"
        yield Finding(
            each.location,
            None,
            f"no build compiles this file, so {loss}",
            f"add it to the sources of a target such as {each.target}, or delete it",
            (Related(each.target_at, f"{each.target} is built from files near it"),),
        )


RULE = RuleSpec("suspect", "warning", check)
