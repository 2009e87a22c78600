"""The operators that a name in Python stands for, as that of a `custom_op` or of a registry's kernel does."""

import ast
import posixpath
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from opreg.diagnostics import Location
from opreg.editor.buffers import Texts
from opreg.index.python.module import PythonModule, nodes_on
from opreg.places.python_modules import Modules, function_of
from opreg.places.python_names import Binding, Resolver, bound_by, names_on
from opreg.places.records import OperatorPlaces, PythonReference


class BoundNames:
    """It follows one name when asked. To index them all would slow every edit down."""

    def __init__(self, operators: Iterable[OperatorPlaces]) -> None:
        self._defs: dict[str, list[tuple[int, str]]] = {}
        """By file: the line of each def that may bind a name, and its operator."""
        self._kernels: dict[str, list[tuple[PythonReference, str]]] = {}
        """By the last word of the reference."""
        for operator in operators:
            for where in (each.location for each in operator.defs if each.may_bind_name):
                self._defs.setdefault(where.path, []).append((where.line, operator.name))
            for reference in filter(None, (each.python for each in operator.kernels)):
                word = reference.name.replace(":", ".").rpartition(".")[2]
                self._kernels.setdefault(word, []).append((reference, operator.name))

    def operators_of(self, word: Location, texts: Texts, is_indexed: Callable[[str], bool]) -> list[str]:
        """There are none if the word may also stand for something else."""
        modules = Modules(texts.store, texts.exists, texts.text)
        if not ((self._defs or self._kernels) and (module := modules.parsed(word.path))):
            return []
        # Wherever the importing file lies, the packages that define operators are importable.
        packages = [posixpath.dirname(each) for each in self._defs]
        resolver = modules.resolver(lambda name: modules.import_roots([name.folder, *packages]))
        meanings = [
            [*self._bound_at(each, modules, is_indexed)] if each and not each.attributes else []
            for each in _bindings_of(word, module, resolver)
        ]
        return [*dict.fromkeys(chain(*meanings))] if all(meanings) else []

    def _bound_at(
        self, binding: Binding, modules: Modules, is_indexed: Callable[[str], bool]
    ) -> Iterator[str]:
        where = binding.location
        for line, operator in self._defs.get(where.path, ()) if is_indexed(where.path) else ():
            if (bound := bound_by(binding.module, line)) and bound[1] == where:
                yield operator
        if isinstance(binding.node, ast.FunctionDef):
            for reference, operator in self._kernels.get(binding.node.name, ()):
                if function_of(reference, modules) == where:
                    yield operator


def _bindings_of(word: Location, module: PythonModule, resolver: Resolver) -> Iterator[Binding | None]:
    """The word is a function's own name, one that is imported, or a part of a dotted name."""

    def ends_with_word(node: ast.expr | ast.alias) -> bool:
        is_on_line = node.end_lineno == word.line
        return is_on_line and module.column(word.line, node.end_col_offset or 0) == word.end_column

    start = module.line_index.offset(word.line)
    follows_def = module.text[start : start + word.column - 1].split() == ["def"]
    for node in nodes_on([word.line], module.statements, only_statements=True):
        if isinstance(node, ast.FunctionDef) and node.lineno == word.line and follows_def:
            yield Binding(module, node)
        elif isinstance(node, ast.ImportFrom):
            for alias, (_, name) in zip(node.names, module.bound_by(node), strict=True):
                yield from resolver.imported(name) if ends_with_word(alias) else ()
    for whole, parts, scope in names_on(module, [word.line]):
        part: ast.expr = whole
        while isinstance(part, ast.Attribute) and not ends_with_word(part):
            part, parts = part.value, parts[:-1]
        if ends_with_word(part):
            yield from resolver.bindings(module, scope, parts)
