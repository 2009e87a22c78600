"""Whether a project shows any sign of being used with `torch.compile` or `torch.export`."""

import posixpath

from opreg.analysis.sources import SourceSet

_SIGNS = ("torch.compile", "torch.export", "_dynamo")


def is_only_eager(sources: SourceSet) -> bool:
    """Only a whole project can tell by its silence: a Python package with its build file."""
    has_package = any(posixpath.basename(path) == "__init__.py" for path in sources.targets_by_file)
    if not (has_package and sources.builds.are_found):
        return False
    code = sources.code
    return not code.kept("compiles", bool, lambda _: any(code.containing(word, "python") for word in _SIGNS))
