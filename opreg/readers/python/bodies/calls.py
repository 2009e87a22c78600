"""Follows an argument's memory into the functions that it is passed to."""

import ast
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from opreg.diagnostics import Location, Related
from opreg.index.provider import Provider
from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import FunctionNode, function_name
from opreg.model.bodies import BaseOperators
from opreg.readers.python.bodies import containers, triton
from opreg.readers.python.bodies.decorators import heuristics_of
from opreg.readers.python.bodies.defaults import defaults_of
from opreg.readers.python.bodies.expressions import BudgetError
from opreg.readers.python.bodies.external import ExternalCalls
from opreg.readers.python.bodies.generators import runs_later
from opreg.readers.python.bodies.paths import mapped, one_of, options_of
from opreg.readers.python.bodies.statements import Exit
from opreg.readers.python.bodies.values import (
    Arguments,
    Choice,
    Class,
    Constant,
    Items,
    Member,
    Memory,
    Partial,
    Postponed,
    Routine,
    Scope,
    Table,
    Unknown,
    Value,
    holds_memory,
    memories_in,
)

MAX_CALL_DEPTH = 32


class Interpreter(ExternalCalls):
    def __init__(self, provider: Provider, operators: BaseOperators) -> None:
        super().__init__(provider, operators)
        self._active: list[FunctionNode] = []

    def call(self, function: Value, arguments: Arguments, node: ast.expr, scope: Scope) -> Value:
        """Code that is given no argument's memory cannot change it, so it is not even opened."""
        is_known = isinstance(function, ImportedName) and function.is_never_in_project
        if is_known or scope.is_triton or holds_memory(arguments.all) or holds_memory(function):
            return self._call_now(function, arguments, node, scope)
        return Postponed(function, arguments, node, scope)

    def result_of(self, call: Postponed) -> Value:
        path = self.effects.path
        result = self._call_now(call.function, call.arguments, call.node, call.scope)
        self.effects.path = path
        return result

    def call_method(
        self, owner: Value, name: str, arguments: Arguments, node: ast.expr, scope: Scope
    ) -> Value:
        if isinstance(owner, ImportedName):
            return self.call(owner.child(name), arguments, node, scope)
        where = scope.module.location(node)

        def on(each: Value) -> Value:
            match each:
                case Memory(kind="tensor"):
                    return self.pytorch.method(each, name, arguments, where)
                case Memory(kind="pointer"):
                    return triton.builtin(name, arguments.after(each), where, self.effects)
                case Memory():
                    return self.unknown_call(arguments.after(each), node, scope)
                case Items() | Table():
                    return self._method_of_container(each, name, arguments, node, scope, each is owner)
                case Unknown(origin="data"):
                    return self.pytorch.method_of_other(name, arguments.after(each), where)
                case Constant():
                    return Unknown()
            return self.call(Member(each, name), arguments, node, scope)

        if isinstance(owner, Choice) and name.endswith("_") and holds_memory(owner):
            # The choice among the arguments that an in-place method may change is judged as a whole.
            return self.pytorch.method_of_other(name, arguments.after(owner), where)
        return self._for_each(owner, on)

    def _method_of_container(
        self,
        owner: Items | Table,
        name: str,
        arguments: Arguments,
        node: ast.expr,
        scope: Scope,
        is_sure: bool,
    ) -> Value:
        """`is_sure`: the receiver can be nothing but this container."""
        receiver = (
            node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else node
        )
        result, after = containers.method(owner, name, arguments) or (None, None)
        if result and after is owner:
            return result
        if result and after and is_sure and isinstance(receiver, ast.Name) and receiver.id in scope.variables:
            scope.variables[receiver.id] = after
            return result
        self.forget_contents(receiver, owner, scope)
        return self.unknown_call(arguments.after(owner), node, scope)

    def _bind(
        self, function: Routine, arguments: Arguments, caller: Scope, passing: Callable[[str, Value], Value]
    ) -> Scope:
        signature = function.node.args
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        names = [*positional, *(each.arg for each in signature.kwonlyargs)]
        given = dict(zip(positional, arguments.positional, strict=False)) | arguments.keywords
        variables = {name: passing(name, given[name]) for name in names if name in given}
        # A decorator of Triton's may supply a parameter that has a default.
        is_tuned = function.is_triton and len(getattr(function.node, "decorator_list", ())) > 1
        missing = [name for name in names if name not in variables]
        defaults = {}
        if missing and not (arguments.unplaced or is_tuned):
            defaults = defaults_of(function.node, (function.scope.module, caller.module), self.provider)
        for name in missing:
            variables[name] = self.evaluate(defaults[name], function.scope) if name in defaults else Unknown()
        if rest := signature.vararg:
            values = tuple(passing(rest.arg, each) for each in arguments.positional[len(positional) :])
            variables[rest.arg] = Items(
                (*values, *(Unknown() for _ in arguments.unplaced)), "tuple", not arguments.unplaced
            )
        if rest := signature.kwarg:
            others = ((name, value) for name, value in arguments.keywords.items() if name not in names)
            variables[rest.arg] = Table(
                {name: passing(name, value) for name, value in others}, not arguments.unplaced
            )
        return Scope(function.scope.module, variables, function.scope, function.is_triton)

    def _apply_heuristics(self, function: Routine, variables: dict[str, Value]) -> None:
        """Sets the parameters that `triton.heuristics` computes."""
        for node in heuristics_of(function):
            table = self.resolved(self.evaluate(node, function.scope))
            for name, rule in table.entries.items() if isinstance(table, Table) else ():
                if isinstance(name, str) and isinstance(rule, Routine) and isinstance(rule.node, ast.Lambda):
                    given = Table({key: mapped(value, triton.as_tensor) for key, value in variables.items()})
                    inner = self._bind(rule, Arguments((given,)), function.scope, lambda _, value: value)
                    variables[name] = self.evaluate(rule.node.body, inner)

    def _for_each(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Acts on each option of a choice, on the path where the value is that option."""
        if not isinstance(value, Choice):
            return action(value)
        path, results = self.effects.path, []
        for answers, option in options_of(value, path):
            self.effects.path = path | answers
            results.append((answers, action(option)))
        self.effects.path = path
        return one_of(results)

    def _call_now(self, function: Value, arguments: Arguments, node: ast.expr, scope: Scope) -> Value:
        def call(callee: Value) -> Value:
            self.count_step()
            match callee:
                case Routine() if callee.node not in self._active:
                    if scope.is_triton and not holds_memory(arguments.all):
                        return Unknown("data")
                    enter = partial(self._enter, callee, arguments, scope.module.location(node), scope)
                    is_later = runs_later(callee.node, callee.scope.module) and not callee.decorator
                    return self.if_consumed(node, scope, enter) if is_later else enter()
                case Partial(inner, fixed):
                    keywords, unplaced = (
                        fixed.keywords | arguments.keywords,
                        fixed.unplaced + arguments.unplaced,
                    )
                    joined = Arguments(fixed.positional + arguments.positional, keywords, unplaced)
                    return self._call_now(inner, joined, node, scope)
                case Class(is_instance=True):
                    return self._call_now(Member(callee, "__call__"), arguments, node, scope)
                case Class():
                    self.unknown_call(arguments, node, scope)
                    return replace(callee, is_instance=True)
                case ImportedName():
                    return self.external_call(callee.dotted, arguments, node, scope)
            return self.unknown_call(arguments, node, scope)

        return self._for_each(self.resolved(function), call)

    def _enter(self, function: Routine, arguments: Arguments, where: Location, caller: Scope) -> Value:
        if len(self._active) >= MAX_CALL_DEPTH:
            raise BudgetError(f"{MAX_CALL_DEPTH} nested calls")
        name, is_launch = function_name(function.node), function.is_triton and not caller.is_triton
        self.effects.reaches_triton |= is_launch
        self.effects.escape(Items(arguments.unplaced), where, f"passed to `{name}` at an unknown position")
        assumptions = []
        if function.decorator:
            self.effects.escape(
                arguments.all, where, f"passed to `{name}`, which `{function.decorator}` wraps"
            )
            # What wraps a Triton kernel tunes or caches it.
            assumptions += (
                [] if function.is_triton else [f"`{function.decorator}` passes the arguments on to `{name}`."]
            )

        def passing(parameter: str, value: Value) -> Value:
            if not holds_memory(value):
                return value
            for each in memories_in(value) if is_launch and not function.is_captured else ():
                self.effects.access_data(each, where, "a launch without `wrap_triton` takes its data")
            step = Related(where, f"passed to `{name}` as `{parameter}`")
            return _after(triton.as_pointer(value) if is_launch else value, step, *assumptions)

        def given_back(way_out: Exit) -> Value:
            if not holds_memory(way_out.value):
                return way_out.value
            return _after(way_out.value, Related(scope.module.location(way_out.node), f"`{name}` returns it"))

        path = self.effects.path
        self._active.append(function.node)
        scope = self._bind(function, arguments, caller, passing)
        if is_launch:
            self._apply_heuristics(function, scope.variables)
        exits = self.run(function.node, scope)
        self._active.pop()
        self.effects.path = path
        common = frozenset.intersection(*(each.path for each in exits)) if exits else path
        # Where a function has a `return`, running off its end is seldom meant to happen.
        has_return = len(exits) > 1 and exits[-1].node is function.node
        exits = [*exits[:-1], exits[-1]._replace(value=Unknown())] if has_return else exits
        result = one_of([(each.path - common, given_back(each)) for each in exits])
        return Unknown() if is_launch or assumptions else result


def _after(value: Value, step: Related, *assumptions: str) -> Value:
    def moved(each: Value) -> Value:
        if isinstance(each, Items):
            return replace(each, values=tuple(mapped(item, moved) for item in each.values))
        return each.after(step).assuming(*assumptions) if isinstance(each, Memory) else each

    return mapped(value, moved)
