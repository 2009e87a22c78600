"""What the mere text of Python code says about registrations that cannot be read."""

import ast
import re
from collections.abc import Iterator

from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import dotted_name
from opreg.model.declarations import NotRead

_RUNNERS = ("exec", "eval", "load_inline")
_REGISTERS = re.compile(r"TORCH_LIBRARY|torch\.library\.|custom_op\(|\b(?:define|impl|register_fake)\(")
_NAMESPACE = re.compile(r"""(?:["'](?=\w+::)|Library\(\s*["']|TORCH_LIBRARY\w*\(\s*(?=\w+\s*,))(\w+)""")


def namespaces_in(code: str) -> set[str]:
    """The namespaces that Python or C++ code spells out, for a library or before an operator's name."""
    return set(_NAMESPACE.findall(code))


def code_in_strings(module: PythonModule) -> Iterator[NotRead]:
    """The calls that run or compile a string, if a string of the file registers."""
    calls = [
        node
        for node in module.nodes_with(f"{name}(" for name in _RUNNERS)
        if isinstance(node, ast.Call) and _is_runner(dotted_name(node.func) or [""])
    ]
    texts = [text for text in _strings(module) if _REGISTERS.search(text)] if calls else []
    for call in calls:
        is_cpp = not isinstance(call.func, ast.Name) or call.func.id == "load_inline"
        code = [text for text in texts if ("TORCH_LIBRARY" in text) == is_cpp]
        namespaces = [namespaces_in(text) for text in code]
        known = set[str]().union(*namespaces) - {"TORCH_EXTENSION_NAME"} if all(namespaces) else set()
        if code:
            namespace = known.pop() if len(known) == 1 else None
            yield NotRead(module.location(call), "code in a string may register", namespace)


def _is_runner(name: list[str]) -> bool:
    return name[-1] == "load_inline" or (len(name) == 1 and name[0] in _RUNNERS)


def _strings(module: PythonModule) -> Iterator[str]:
    """The module's string literals, without docstrings."""
    pending: list[ast.AST] = list(module.statements)
    while pending:
        match pending.pop():
            case ast.Expr(value=ast.Constant()):
                pass
            case ast.Constant(value=str(text)):
                yield text
            case node:
                pending += ast.iter_child_nodes(node)
