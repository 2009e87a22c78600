"""Finds what a module's names, an imported name and a class's attributes stand for."""

import ast
from abc import abstractmethod

from msgspec.structs import replace

from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import bindings
from opreg.model.bodies import BaseOperators
from opreg.readers.python.bodies.decorators import routine
from opreg.readers.python.bodies.paths import ALWAYS, either_way, mapped, one_of
from opreg.readers.python.bodies.statements import Statements
from opreg.readers.python.bodies.values import (
    Arguments,
    Class,
    Constant,
    Items,
    Member,
    Partial,
    Postponed,
    Routine,
    Scope,
    Table,
    Unknown,
    Value,
)
from opreg.source.text import UnreadableFileError

_MAX_LOOKUPS = 24
_MODELLED = ("torch", "triton", "builtins")


class Names(Statements):
    def __init__(self, provider: Provider, operators: BaseOperators) -> None:
        super().__init__(operators)
        self.provider = provider
        self._globals: dict[tuple[str, str], Value | None] = {}
        self._lookups = 0

    def global_value(self, scope: Scope, name: str) -> Value | None:
        key = scope.module.path, name
        if key not in self._globals:
            self._globals[key] = Unknown()  # For a name whose value mentions itself.
            path, self.effects.path = self.effects.path, ALWAYS
            self._globals[key] = self._global(scope.module, name)
            self.effects.path = path
        return self._globals[key]

    def resolved(self, value: Value) -> Value:
        if self._lookups >= _MAX_LOOKUPS:
            return Unknown()
        self.count_step()
        self._lookups += 1
        found = self._looked_up(value)
        result = value if found is None else mapped(found, self.resolved)
        self._lookups -= 1
        return result

    @abstractmethod
    def result_of(self, call: Postponed) -> Value: ...

    def _looked_up(self, value: Value) -> Value | None:
        """One step towards what it stands for. None if there is none to take."""
        match value:
            case ImportedName():
                return self._imported(value)
            case Postponed():
                return self.result_of(value)
            case Member(owner, name):
                return mapped(self.resolved(owner), lambda each: self._member(each, name))
        return None

    def _global(self, module: PythonModule, name: str) -> Value | None:
        symbol, scope = self.provider.symbol(module, name), Scope(module)
        statements = [
            s for index in symbol.statements for bound, s in module.bindings_in(index) if bound == name
        ]
        if not statements:
            return symbol.imports[0] if len(symbol.imports) == 1 and "*" in module.imports else None
        # Of several bindings, a last one outside any `if` or `try` is the one that stays.
        if statements[-1] is module.statements[symbol.statements[-1]] and not isinstance(
            statements[-1], ast.Assign
        ):
            statements = statements[-1:]
        values = [self._bound(each, name, scope) for each in statements]
        if isinstance(values[0], Routine) and isinstance(values[-1], Postponed):
            return replace(values[0], decorator=ast.unparse(values[-1].node).partition("(")[0])
        if symbol.is_rebound or (symbol.grows and isinstance(values[0], Items | Table)):
            values.append(Unknown())
        if len(symbol.statements) > len(statements) and isinstance(values[-1], Items | Table):
            return Unknown()
        # A fallback such as `except ImportError: kernel = None` is not what gets called.
        imports: list[Value] = [each for each in values if isinstance(each, ImportedName)]
        values = imports[:1] or values
        return one_of([(either_way("other")[0], each) for each in values])

    def _bound(self, statement: ast.stmt, name: str, scope: Scope) -> Value:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return routine(statement, scope)
            case ast.ClassDef():
                return Class(statement, scope)
            case ast.Import() | ast.ImportFrom():
                return dict(scope.module.bound_by(statement)).get(name, Unknown())
            case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self.evaluate(value, Scope(scope.module))
        return Unknown()

    def _imported(self, name: ImportedName) -> Value | None:
        if name.dotted.partition(".")[0] in _MODELLED and not name.relative:
            return None
        if not (located := self.provider.locate(name)):
            return None
        try:
            module = self.provider.module(located.path)
        except UnreadableFileError:
            return None
        first, *others = located.attributes
        value = self.global_value(Scope(module), first)
        if value is None:
            return None
        for attribute in others:
            value = Member(value, attribute)
        return None if value == name else value

    def _member(self, owner: Value, name: str) -> Value:
        match owner:
            case Routine() | Partial() if name in ("__getitem__", "run"):
                return owner
            case ImportedName():
                return Unknown() if name == "__getitem__" else owner.child(name)
            case Table(entries) if name == "__getitem__":
                return one_of([(either_way("other")[0], each) for each in entries.values()])
            case Class():
                if found := self._class_member(owner, owner, name):
                    return found
                # `torch.autograd.Function.apply` passes a context first.
                if name == "apply" and (forward := self._class_member(owner, owner, "forward")):
                    has_context = self._class_member(owner, owner, "setup_context") is None
                    return Partial(forward, Arguments((Unknown(),) if has_context else ()))
        return Unknown()

    def _class_member(self, holder: Class, owner: Class, name: str, depth: int = 0) -> Value | None:
        statements = [each for bound, each in bindings(holder.node.body) if bound == name]
        if not statements:
            bases = (self.resolved(self.evaluate(each, holder.scope)) for each in holder.node.bases)
            classes = (each for each in bases if isinstance(each, Class) and depth < _MAX_LOOKUPS)
            return next(filter(None, (self._class_member(c, owner, name, depth + 1) for c in classes)), None)
        value = self._bound(statements[-1], name, holder.scope)
        if not isinstance(statements[-1], ast.FunctionDef):
            return Unknown() if isinstance(value, Constant) else value
        decorators = {ast.unparse(each) for each in statements[-1].decorator_list}
        if "classmethod" in decorators:
            return Partial(value, Arguments((replace(owner, is_instance=False),)))
        is_bound = owner.is_instance and "staticmethod" not in decorators
        return Partial(value, Arguments((owner,))) if is_bound else value
