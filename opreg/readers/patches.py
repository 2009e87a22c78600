"""Patches to other code, with which backends add operators to their own build of PyTorch."""

import re
from collections.abc import Iterator

from opreg.diagnostics import Location
from opreg.model.declarations import NotRead

_REASON = "this patch defines an operator in the code that it is applied to"
_IN_YAML = re.compile(r"\+- func: *([\w:.]+)\(")
_IN_CODE = re.compile(r"""\+[^"']*["']([\w:.]+)\([^"']*(?:Tensor |\) ?->)""")


def defs_in_patch(path: str, text: str) -> Iterator[NotRead]:
    """For the added lines that start a schema."""
    for number, line in enumerate(text.split("\n"), 1):
        in_yaml = _IN_YAML.match(line)
        if found := in_yaml or _IN_CODE.match(line):
            namespace, _, name = found[1].rpartition("::")
            namespace = namespace or ("aten" if in_yaml else "")
            location = Location(path, number, found.start(1) + 1)
            if namespace:
                yield NotRead(location, _REASON, namespace, f"{namespace}::{name}")
            else:
                yield NotRead(location, _REASON, pattern=name)
