"""The operators that PyTorch's own modules define, and `import torch` alone does not."""

from __future__ import annotations

import ast
import contextlib
import importlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_MAY_DEFINE = re.compile(r"Library\(|custom_op\(|triton_op\(|\.define\(|make_prim\(")
_DEFINERS = ("custom_op", "triton_op", "define")
# Its operators are fixtures, in namespaces that users choose too.
_TEST_SUPPORT = "torch.testing."


def measure(torch: Any) -> dict[str, Any]:
    """Imports every module that may define one. What only a call defines is read off the module's syntax."""
    before = set(torch._C._dispatch_get_all_op_names())
    definers = _watch_definitions(torch)
    sources = dict(_candidates(Path(torch.__file__).parent))
    operators: dict[str, dict[str, str]] = {}
    for module in sources:
        # Some need a package, or a device, that is not there.
        with contextlib.suppress(Exception):
            importlib.import_module(module)
        for name in set(torch._C._dispatch_get_all_op_names()) - before - operators.keys():
            if schema := re.search(r"\nschema: (\w.*)", torch._C._dispatch_dump(name)):
                operators[name] = {"module": definers.get(name, module), "schema": schema[1]}
    open_namespaces: dict[str, str] = {}
    for module, text in sources.items():
        tree = ast.parse(text)
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        not_run = [each for node in functions for each in node.body] if module in sys.modules else [tree]
        for namespace, name in (found for node in not_run for found in _definitions(node)):
            if not name:
                open_namespaces.setdefault(namespace, module)
            elif f"{namespace}::{name}" not in before:
                operators.setdefault(f"{namespace}::{name}", {"module": module})
    return {"on_import": dict(sorted(operators.items())), "open_namespaces": open_namespaces}


def _candidates(package: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(package.rglob("*.py")):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts).replace(".__init__", "")
        text = path.read_text(encoding="utf-8")
        if _MAY_DEFINE.search(text) and not module.startswith(_TEST_SUPPORT):
            yield module, text


def _watch_definitions(torch: Any) -> dict[str, str]:
    """From now on, gains for each operator the module whose own statements defined it."""
    definers = {}
    define = torch.library.Library.define

    def watched(library: Any, schema: str, *args: Any, **kwargs: Any) -> Any:
        frame: Any = sys._getframe()
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        name = schema.partition("(")[0].rpartition("::")[2].strip()
        definers[f"{library.ns}::{name}"] = frame.f_globals["__name__"]
        return define(library, schema, *args, **kwargs)

    torch.library.Library.define = watched
    return definers


def _definitions(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Each def's namespace and name. The name is empty where the syntax does not give it."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and call.args:
            callee = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
            texts = [_start_of(argument) for argument in call.args]
            if callee == "Library" and texts[0] and texts[1:2] in (["DEF"], ["FRAGMENT"]):
                yield texts[0], ""
            elif callee in _DEFINERS and (name := re.match(r"(\w+)::([\w.]*)", texts[0])):
                yield name[1], name[2] if isinstance(call.args[0], ast.Constant) else ""


def _start_of(node: ast.expr) -> str:
    """The literal text with which a string begins."""
    if isinstance(node, ast.JoinedStr) and node.values:
        return _start_of(node.values[0])
    if isinstance(node, ast.BinOp):
        return _start_of(node.left)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
