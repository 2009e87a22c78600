"""Names a test that the sources do not decide, by what its names resolve to and not by their spelling."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from opreg import cache
from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode, bindings, dotted_name, dotted_names_in
from opreg.model.conditions import Atom, AtomKind, Comparison, Formula, equals_text
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import CONSTANTS, Scope
from opreg.source.text import UnreadableFileError

_MAX_HOPS = 5
"""How many variables, functions and re-exports a name is followed through."""
_VERSION_NAMES = ("torch.__version__", "torch.version.__version__", "torch.torch_version")
_QUESTION = re.compile(r"builtins\.dir, torch\.ops\.|torch\._C\._dispatch_")
_VERSION_HELPER = re.compile(r"torch\w*(version|newer|older|at_least|greater|less|_[gl][et]_)", re.IGNORECASE)
"""How other packages name their tests of PyTorch's version. Their code is out of sight."""


def atom_for(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Atom:
    kind: AtomKind = "torch-version" if _tests_version(interpreter, node, scope) else "python"
    name = _resolved(interpreter, node, scope)
    atom = Atom(
        "dispatcher" if _QUESTION.search(name) else kind,
        name,
        comparison=_text_asked(interpreter, node, scope),
    )
    interpreter.tests.setdefault(atom, node)
    return atom


def _text_asked(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Comparison | None:
    """The comparison behind `x == "a"`, so that it excludes `x == "b"`."""
    match node:
        case ast.Compare(subject, [ast.Eq()], [ast.Constant(str(text))]) | ast.Compare(
            ast.Constant(str(text)), [ast.Eq()], [subject]
        ):
            return equals_text(_resolved(interpreter, subject, scope), text)
    return None


def digest_of(formula: Formula) -> str:
    """A name for a formula that is too large to keep."""
    return cache.digest(ascii(formula).encode())


def owner_of(name: str, scope: Scope) -> Scope | None:
    """The function, class or comprehension whose variable it is."""
    while scope.parent and name not in scope.variables:
        scope = scope.parent
    return scope if scope.parent else None


def _resolved(interpreter: Interpreter, node: ast.AST, scope: Scope) -> str:
    interpreter.step()
    if parts := dotted_name(node):
        return _meaning(interpreter, parts, scope)
    fields = []
    for _, field in ast.iter_fields(node):
        for item in field if isinstance(field, list) else [field]:
            fields.append(_resolved(interpreter, item, scope) if isinstance(item, ast.AST) else ascii(item))
    return fields[0] if isinstance(node, ast.Constant) else f"{type(node).__name__}({', '.join(fields)})"


def _meaning(interpreter: Interpreter, parts: list[str], scope: Scope) -> str:
    first, *attributes = parts
    owner = owner_of(first, scope)
    symbol = None if owner else interpreter.provider.symbol(scope.module, first)
    # Looking a global up would run its statement, and only an import or a loop's variable tells more.
    needs_value = symbol is None or symbol.imports or not symbol.statements or first in scope.variables
    value = interpreter.lookup(first, scope) if needs_value else ...
    if isinstance(value, ImportedName):
        return defined_at(value.child(".".join(attributes)) if attributes else value, interpreter.provider)
    if isinstance(value, CONSTANTS):
        head = ascii(value)
    elif owner is None:
        head = f"{scope.module.path}:{first}"
    elif owner.function and not owner.in_wrapper:
        head = f"{first} of {owner.module.identity(owner.function.node)}"
    else:
        module, statement = interpreter.user_statement
        head = f"{first} of {module.identity(statement)}"
    return ".".join([head, *attributes])


def defined_at(name: ImportedName, provider: Provider) -> str:
    """The name under which a flag is defined. Its re-exports must all be one atom."""
    for _ in range(_MAX_HOPS):
        if not (located := provider.locate(name)):
            break
        first, *others = located.attributes
        module = _module(located.path, provider) if located.path.endswith("__init__.py") else None
        symbol = module and provider.symbol(module, first)
        if not (symbol and len(symbol.imports) == len(symbol.statements) == 1):
            return f"{located.path}:{'.'.join(located.attributes)}"
        name = symbol.imports[0].child(".".join(others)) if others else symbol.imports[0]
    return f"{name.folder}/{name.dotted}" if name.relative else name.dotted


def _tests_version(interpreter: Interpreter, node: ast.expr, scope: Scope) -> bool:
    """Whether the test, or what its variables are assigned, leads to PyTorch's version."""

    def follow() -> bool:
        code: list[ast.AST] = [node]
        seen = set[str]()
        for each in code:
            for first, *_ in dotted_names_in(each):
                if first not in seen and (owner := owner_of(first, scope)) and owner.function:
                    seen.add(first)
                    code += _assigned_in(owner.function.node).get(first, ())
        return reads_version(code, scope.module, interpreter.provider)

    return interpreter.provider.memo(("tests version", scope.module.location(node)), follow)


@lru_cache(64)
def _assigned_in(function: FunctionNode) -> dict[str, list[ast.expr]]:
    assigned = defaultdict(list)
    for name, statement in bindings(function.body if isinstance(function.body, list) else []):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            assigned[name].append(statement.value)
    return assigned


def reads_version(
    code: Iterable[ast.AST], module: PythonModule, provider: Provider, hops: int = _MAX_HOPS
) -> bool:
    """Whether the code depends on PyTorch's version, also through variables and helpers."""
    for root in code:
        asks, dotted_names = _scanned(root)
        if asks:
            return True
        for first, *attributes in dotted_names:
            for name in provider.symbol(module, first).imports:
                if _is_version(name.child(".".join(attributes)) if attributes else name, provider, hops):
                    return True
            if hops and _global_reads_version(module.path, first, provider, hops - 1):
                return True
    return False


@lru_cache(256)
def _scanned(root: ast.AST) -> tuple[bool, list[list[str]]]:
    """Whether the code itself asks for the version, and its dotted names. Many files import one helper."""
    calls = (node for node in ast.walk(root) if isinstance(node, ast.Call))
    return any(map(_asks_for_version, calls)), list(dotted_names_in(root))


def _asks_for_version(node: ast.AST) -> bool:
    """`version("torch")` of `importlib.metadata`, or `hasattr(torch.X, ...)`, which tells releases apart."""
    match node:
        case ast.Call(func=ast.Name("hasattr"), args=[owner, _]):
            parts = dotted_name(owner) or [""]
            return parts[0] == "torch" and parts[1:2] != ["ops"]
        case ast.Call(func=function, args=[ast.Constant("torch")]):
            return (dotted_name(function) or [""])[-1] in ("version", "get_distribution")
    return False


def _is_version(name: ImportedName, provider: Provider, hops: int) -> bool:
    if name.dotted.startswith(_VERSION_NAMES):
        return True
    if located := provider.locate(name):
        first, *others = located.attributes
        return bool(hops) and not others and _global_reads_version(located.path, first, provider, hops - 1)
    return bool(_VERSION_HELPER.search(name.last))


def _global_reads_version(path: str, name: str, provider: Provider, hops: int) -> bool:
    def follow() -> bool:
        if not (module := _module(path, provider)):
            return False
        symbol = provider.symbol(module, name)
        statements = (module.statements[index] for index in symbol.statements)
        code = [each for each in statements if not isinstance(each, ast.ClassDef)]
        is_imported = any(_is_version(each, provider, hops) for each in symbol.imports)
        return is_imported or reads_version(code, module, provider, hops)

    return provider.memo(("reads version", path, name, hops), follow)


def _module(path: str, provider: Provider) -> PythonModule | None:
    try:
        return provider.module(path)
    except UnreadableFileError:
        return None
