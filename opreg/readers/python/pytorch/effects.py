"""What a kernel's body visibly does with its parameters: mutates them, or returns them or views of them."""

import ast
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode, bindings, last_line
from opreg.model.declarations import Effect

_VIEWS = {
    *("as_strided", "detach", "diagonal", "expand", "expand_as", "movedim", "narrow", "permute", "select"),
    *("squeeze", "swapaxes", "t", "transpose", "unflatten", "unfold", "unsqueeze", "view", "view_as"),
}
_VIEW_ATTRIBUTES = {"T", "mT", "data", "real", "imag"}
_VIEWS_OR_COPIES = {"contiguous", "flatten", "ravel", "reshape", "reshape_as"}
_HARMLESS_IN_PLACE = {"requires_grad_", "share_memory_", "detach_", "rename_"}


class _Alias(Struct, frozen=True):
    parameter: str
    view: bool = False
    certain: bool = True


def effects(function: FunctionNode, parameters: Sequence[str], module: PythonModule) -> tuple[Effect, ...]:
    walker = _Walker(function, parameters, module)
    if isinstance(function, ast.Lambda):
        walker.block([ast.copy_location(ast.Return(function.body), function.body)])
    else:
        walker.block(function.body)
    return tuple(
        replace(each, certain=False)
        if each.action == "mutates" and each.parameter in walker.restored
        else each
        for each in walker.found.values()
    )


class _Walker:
    """Goes through the statements in order, keeping which names stand for a parameter's memory."""

    def __init__(self, function: FunctionNode, parameters: Sequence[str], module: PythonModule) -> None:
        self.found: dict[tuple[str, str, bool], Effect] = {}
        self.restored: set[str] = set()
        """The parameters into which a copy of their own is written back, which may undo a mutation."""
        self._copies: dict[str, str] = {}
        self._module = module
        self._aliases = {name: _Alias(name) for name in parameters}
        arguments = function.args.posonlyargs + function.args.args + function.args.kwonlyargs
        self._annotations = {a.arg: ast.unparse(a.annotation) for a in arguments if a.annotation}

    def block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._aliases.pop(node.name, None)
            case ast.If(body=body, orelse=orelse):
                self._calls(node.test)
                self._branches([body, orelse])
            case ast.For() | ast.While():
                self._weaken(name for name, _ in bindings([node]))
                if isinstance(node, ast.For):
                    self._assign(node.target, None)
                self._branches([node.body, node.orelse])
            case ast.Try():
                self._branches([node.body + node.orelse, *(handler.body for handler in node.handlers)])
                self.block(node.finalbody)
            case ast.Match(cases=cases):
                self._branches([[], *(case.body for case in cases)])
            case ast.With(items=items, body=body):
                for item in items:
                    self._assign(item.optional_vars, None)
                self.block(body)
            case _:
                self._calls(node)
                self._simple(node)

    def _simple(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                alias = self._alias(value)
                for target in targets:
                    self._follow_copy(target, value)
                    self._assign(target, alias)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr="copy_"), args=[value])):
                self._follow_copy(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._alias(value))
            case ast.AugAssign(target=ast.Subscript(value=container)):
                self._record("mutates", self._alias(container), node, needs_tensor=True)
            case ast.AugAssign(target=target):
                self._record("mutates", self._alias(target), node, needs_tensor=True)
            case ast.Return(value=ast.expr() as value):
                for element in value.elts if isinstance(value, ast.Tuple | ast.List) else [value]:
                    if alias := self._alias(element):
                        self._record("returns-view" if alias.view else "returns", alias, element)

    def _follow_copy(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(id=name), ast.Call(func=ast.Attribute(value=original, attr="clone")):
                if alias := self._alias(original):
                    self._copies[name] = alias.parameter
            case _, ast.Name(id=name) if (alias := self._alias(target)) and self._copies.get(
                name
            ) == alias.parameter:
                self.restored.add(alias.parameter)

    def _branches(self, arms: list[list[ast.stmt]]) -> None:
        before, ends = self._aliases, []
        for arm in arms:
            self._aliases = dict(before)
            self.block(arm)
            if not (arm and isinstance(arm[-1], ast.Return | ast.Raise)):
                ends.append(self._aliases)
        self._aliases = {name: alias for end in ends for name, alias in end.items()}
        self._weaken([n for n, alias in self._aliases.items() if any(end.get(n) != alias for end in ends)])

    def _weaken(self, names: Iterable[str]) -> None:
        for name in names:
            if alias := self._aliases.get(name):
                self._aliases[name] = _Alias(alias.parameter, alias.view, certain=False)

    def _assign(self, target: ast.expr | None, alias: _Alias | None) -> None:
        match target:
            case ast.Name(id=name) if alias:
                self._aliases[name] = alias
            case ast.Name(id=name):
                self._aliases.pop(name, None)
            case ast.Tuple(elts=elements) | ast.List(elts=elements):
                for element in elements:
                    self._assign(element.value if isinstance(element, ast.Starred) else element, None)
            case ast.Subscript(value=container):
                self._record("mutates", self._alias(container), target, needs_tensor=True)

    def _calls(self, node: ast.stmt | ast.expr) -> None:
        offset = self._module.line_index.offset
        code = self._module.text[offset(node.lineno) : offset(last_line(node) + 1)]
        if "_(" not in code and "out" not in code and ":=" not in code:
            return
        pending: list[ast.AST] = [node]
        while pending:
            current = pending.pop()
            if isinstance(current, ast.Lambda):
                continue
            if isinstance(current, ast.comprehension | ast.NamedExpr):
                self._weaken(n.id for n in ast.walk(current.target) if isinstance(n, ast.Name))
            if isinstance(current, ast.Call):
                self._call(current)
            pending += ast.iter_child_nodes(current)

    def _call(self, node: ast.Call) -> None:
        for keyword in node.keywords:
            if keyword.arg == "out" and (alias := self._alias(keyword.value)):
                # Only PyTorch's own functions are known to write to their `out`.
                name = ast.unparse(node.func)
                certain = name.startswith("torch.") and not name.startswith("torch.ops.")
                self._record("mutates", _Alias(alias.parameter, certain=alias.certain and certain), node)
        self._record("mutates", self._changed_in_place(node), node)

    def _changed_in_place(self, node: ast.Call) -> _Alias | None:
        if not isinstance(node.func, ast.Attribute):
            return None
        name, receiver = node.func.attr, node.func.value
        if not name.endswith("_") or name.startswith("_") or name in _HARMLESS_IN_PLACE:
            return None
        if alias := self._alias(receiver):
            return alias
        is_function = node.args and ast.unparse(receiver) in ("torch", "torch.nn.init", "torch.ops.aten")
        return self._alias(node.args[0]) if is_function else None

    def _alias(self, node: ast.expr) -> _Alias | None:
        match node:
            case ast.Name(id=name):
                return self._aliases.get(name)
            case ast.Attribute(value=inner, attr=name) if name in _VIEW_ATTRIBUTES:
                return self._view(inner, True)
            case ast.Subscript(value=inner, slice=index):
                return self._view(inner, _is_basic_index(index))
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name in _VIEWS | _VIEWS_OR_COPIES:
                if isinstance(inner, ast.Name) and inner.id == "torch" and node.args:
                    inner = node.args[0]
                return self._view(inner, name in _VIEWS)
            case ast.Call():
                return self._changed_in_place(node)
        return None

    def _view(self, node: ast.expr, certain: bool) -> _Alias | None:
        alias = self._alias(node)
        return alias and _Alias(alias.parameter, True, alias.certain and certain)

    def _may_be_tensor(self, alias: _Alias) -> bool:
        """`+=` and item assignment matter only for a tensor. Without an annotation the schema tells."""
        annotation = self._annotations.get(alias.parameter)
        if annotation is None:
            return True
        is_list = any(word in annotation for word in ("list[", "List[", "Sequence["))
        return "Tensor" in annotation and (alias.view or not is_list)

    def _record(
        self,
        action: Literal["mutates", "returns", "returns-view"],
        alias: _Alias | None,
        node: ast.stmt | ast.expr,
        *,
        needs_tensor: bool = False,
    ) -> None:
        if alias is None or (needs_tensor and not self._may_be_tensor(alias)):
            return
        certain = alias.certain
        effect = Effect(
            action=action, parameter=alias.parameter, location=self._module.location(node), certain=certain
        )
        self.found.setdefault((action, alias.parameter, certain), effect)


def _is_basic_index(index: ast.expr) -> bool:
    """Indexing by anything else may be by a tensor, which copies."""
    if isinstance(index, ast.Tuple):
        return all(map(_is_basic_index, index.elts))
    if isinstance(index, ast.UnaryOp) and isinstance(index.op, ast.USub):
        index = index.operand
    return isinstance(index, ast.Slice) or (
        isinstance(index, ast.Constant) and not isinstance(index.value, bool)
    )
