"""The default values of a function's parameters."""

import ast
from collections.abc import Iterable

from opreg.index.provider import Provider
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode
from opreg.readers.python.core import signatures


def defaults_of(
    function: FunctionNode, users: Iterable[PythonModule], provider: Provider
) -> dict[str, ast.expr]:
    """Empty if one of the modules mentions `__defaults__` or `__kwdefaults__`, and so may replace them."""
    defaults = {each.arg: default for each, default in signatures.defaults_of(function.args).items()}
    may_change = defaults and any(each.path in provider.containing("defaults__", "python") for each in users)
    return {} if may_change else defaults
