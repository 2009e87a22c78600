"""The default values of a function's parameters."""

import ast
from collections.abc import Iterable

from opreg.index.provider import Provider
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode


def defaults_of(
    function: FunctionNode, users: Iterable[PythonModule], provider: Provider
) -> dict[str, ast.expr]:
    """Empty if one of the modules mentions `__defaults__` or `__kwdefaults__`, and so may replace them."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    pairs = (
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    )
    defaults = {each.arg: default for each, default in pairs if default}
    may_change = defaults and any(each.path in provider.containing("defaults__", "python") for each in users)
    return {} if may_change else defaults
