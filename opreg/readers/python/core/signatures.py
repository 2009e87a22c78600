"""What a function's definition says about its parameters."""

import ast

from opreg.index.provider import Provider
from opreg.index.python.module import PythonModule


def defaults_of(signature: ast.arguments) -> dict[ast.arg, ast.expr]:
    """For each parameter that has a default, in the order of the source."""
    positional = signature.posonlyargs + signature.args
    parameters = positional[len(positional) - len(signature.defaults) :] + signature.kwonlyargs
    pairs = zip(parameters, [*signature.defaults, *signature.kw_defaults], strict=True)
    return {parameter: default for parameter, default in pairs if default}


def postpones_annotations(module: PythonModule, provider: Provider) -> bool:
    """Whether `from __future__ import annotations` makes a string of each annotation."""
    imports = provider.symbol(module, "annotations").imports
    return any(each.dotted == "__future__.annotations" for each in imports)
