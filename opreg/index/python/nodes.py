"""Small questions about nodes of a syntax tree."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

Positioned = ast.stmt | ast.expr | ast.arg | ast.keyword | ast.excepthandler
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
ComprehensionNode = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
DefinitionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

GROWING_METHODS = ("append", "extend", "insert", "add", "update", "setdefault")


def first_line(node: Positioned) -> int:
    """That of its first decorator, if it has any."""
    decorators = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else node.lineno


def last_line(node: Positioned) -> int:
    return node.end_lineno or node.lineno


def function_name(node: FunctionNode) -> str:
    return "<lambda>" if isinstance(node, ast.Lambda) else node.name


def dotted_name(node: ast.AST) -> list[str] | None:
    """`a.b.c` as its three names."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return [node.id, *reversed(attributes)] if isinstance(node, ast.Name) else None


def dotted_names_in(root: ast.AST) -> Iterator[list[str]]:
    """Each name that the code reads, with all the attributes that follow it."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.Name | ast.Attribute) or (parts := dotted_name(node)) is None:
            pending += ast.iter_child_nodes(node)
        elif not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield parts


def grown_name(node: ast.AST) -> str | None:
    """The variable whose list, set or dict this call or assignment target adds to."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)) if method in GROWING_METHODS:
            return name
        case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
            return name
    return None


def bindings(statements: Iterable[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    """The names that statements bind in their own scope, each with the innermost statement that does."""
    pending: list[tuple[ast.AST, ast.stmt]] = [(statement, statement) for statement in statements]
    while pending:
        node, statement = pending.pop()
        statement = node if isinstance(node, ast.stmt) else statement
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield name, statement
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, statement
            case ast.alias(name=name, asname=alias):
                yield alias or name.partition(".")[0], statement
            case ast.Assign(targets=targets):
                pending += ((target, statement) for target in targets)
            case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                pending.append((target, statement))
            case ast.Expr() | ast.Return():
                pass
            case _:
                pending += ((child, statement) for child in ast.iter_child_nodes(node))


@lru_cache(1024)
def is_generator(function: FunctionNode) -> bool:
    pending = list(ast.iter_child_nodes(function))
    while pending:
        if isinstance(node := pending.pop(), ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, FunctionNode):
            pending += ast.iter_child_nodes(node)
    return False


def catches(types: Sequence[ast.expr] | None, exception: str) -> bool:
    """Whether a handler of these types, or with None a bare one, may take that built-in exception."""
    if types is None:
        return True
    names = {parts[-1] for each in types for parts in dotted_names_in(each)}
    is_variable = any(name.isupper() or (name.islower() and name != "error") for name in names)
    return is_variable or not names.isdisjoint((exception, "Exception", "BaseException"))
