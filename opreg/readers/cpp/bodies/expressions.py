"""Evaluates expressions other than calls."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from opreg.readers.cpp.bodies.conditions import OTHER, STATIC, Symbol, distinct
from opreg.readers.cpp.bodies.known import BASIC_INDEXES
from opreg.readers.cpp.bodies.names import Names
from opreg.readers.cpp.bodies.state import Way
from opreg.readers.cpp.bodies.syntax import nodes
from opreg.readers.cpp.bodies.syntax.brackets import Span
from opreg.readers.cpp.bodies.syntax.nodes import Name, Node, Type
from opreg.readers.cpp.bodies.values import (
    ANY_INDEX,
    UNKNOWN,
    ClassType,
    Closure,
    Field,
    Memory,
    Option,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    any_of,
    has_memory,
    integer_of,
    is_kind,
    is_tracked,
    loaded,
    mapped,
)
from opreg.readers.cpp.tokens import Token, quoted

Operand = Place | Value
"""An expression that names a variable, or its value."""

_PAIR: dict[str, Field] = {"first": 0, "second": 1}
_GIVE_VARIABLES = "value", "at", "back", "front"
"""Methods of containers. Assigning to their result replaces a tensor, and copies no data."""


class Expressions(Names):
    @abstractmethod
    def call(self, node: nodes.Call, scope: Scope) -> Operand: ...

    @abstractmethod
    def construct(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> Value: ...

    @abstractmethod
    def call_method(
        self, receiver: Operand, name: Name, arguments: Sequence[Operand], scope: Scope
    ) -> Operand: ...

    @abstractmethod
    def assembly(self, node: nodes.Assembly, scope: Scope) -> None: ...

    @abstractmethod
    def from_braces(self, type: ClassType, braces: Record, token: Token) -> Value: ...

    def evaluate(self, node: Node, scope: Scope) -> Value:
        operand = self.operand(node, scope)
        return self.read(operand) if isinstance(operand, Place) else operand

    def value_of(self, operand: Operand) -> Value:
        return self.read(operand) if isinstance(operand, Place) else operand

    def operand(self, node: Node, scope: Scope) -> Operand:
        self.spend()
        match node:
            case Name():
                return self._name(node, scope)
            case nodes.Number() | nodes.Text():
                return (node.value,)
            case nodes.Binary():
                return self._binary(node, scope)
            case nodes.Call():
                return self.call(node, scope)
            case nodes.Member():
                return self._member(node, scope)
            case nodes.Index():
                return self._index(node, scope)
            case nodes.Cast():
                inner = self.operand(node.operand, scope)
                is_kept = node.type.reference and isinstance(inner, Place)
                return inner if is_kept else cast(self.value_of(inner), node.type)
            case nodes.Assignment():
                return self._assignment(node, scope)
            case nodes.Unary():
                return self._unary(node, scope)
            case nodes.Conditional():
                test = self.evaluate(node.test, scope)
                ways = [partial(self.evaluate, each, scope) for each in (node.if_true, node.if_false)]
                return self.choose(test, node.written, [({}, way) for way in ways]) or UNKNOWN
            case nodes.Lambda():
                return (Closure(node, self._captured(node, scope)),)
            case nodes.Braced():
                return self._braced(node, scope)
            case nodes.Expanded():
                return self.operand(node.pattern, scope)
            case nodes.Assembly():
                self.assembly(node, scope)
            case nodes.Opaque():
                for part in node.parts:
                    if isinstance(part, Name):
                        self.escape(self.evaluate(part, scope), part.token, "this code was not understood")
                    else:
                        self.operands([part], scope)
                return (STATIC,) if node.is_static else UNKNOWN
        return UNKNOWN

    def operands(self, written: Sequence[Node], scope: Scope) -> list[Operand]:
        """With parameter packs spread out."""
        found: list[Operand] = []
        for node in written:
            packs = self._packs(node.pattern, scope) if isinstance(node, nodes.Expanded) else {}
            if not packs:
                found.append(self.operand(node, scope))
            for places in zip(*packs.values(), strict=False):
                inner = scope.inner()
                inner.variables = dict(zip(packs, places, strict=True))
                found.append(self.operand(node, inner))
        return found

    def _packs(self, node: Node, scope: Scope) -> dict[str, list[Place]]:
        if isinstance(node, Name):
            place = self.lookup(node, scope)
            if isinstance(place, Place) and not place.path:
                for pack in self.read(place):
                    if isinstance(pack, Record) and pack.is_pack:
                        return {node.parts[-1]: [place.field(index) for index in pack.fields]}
        return {
            name: places
            for part in nodes.operands_of(node)
            for name, places in self._packs(part, scope).items()
        }

    def choose(
        self, test: Value, written: Span, ways: Sequence[Way], *, is_static: bool = False
    ) -> Value | None:
        """The first way if the test holds, else the second."""
        truth = self.truth(test)
        if isinstance(truth, bool) and self.ignores_constants and not isinstance(test[0], Memory):
            truth = Symbol()
        if isinstance(truth, bool):
            return ways[not truth][1]()
        assumption = partial(_unevaluated, written) if is_static or truth.is_static else None
        sides = zip((True, False), ways, strict=True)
        return self.branch(
            [(self.symbols.premises(truth, side), run) for side, (_, run) in sides], assumption
        )

    def _name(self, name: Name, scope: Scope) -> Operand:
        if name.parts == ("this",):
            return (scope.this,) if scope.this else UNKNOWN
        found = self.lookup(name, scope)
        if found is None and name.parts[-1] in BASIC_INDEXES:
            return name.parts[-1:]
        if found is None:
            is_static = bool(name.arguments or len(name.parts) > 1) or name.parts[0].isupper()
            return (STATIC if name.arguments else self.symbols.named(name.parts, is_static=is_static),)
        return found

    def _binary(self, node: nodes.Binary, scope: Scope) -> Value:
        symbol, left = node.symbol, loaded(self.evaluate(node.left, scope))
        if symbol in ("&&", "||") and self.truth(left) is (symbol == "||"):
            return (int(symbol == "||"),)
        right = loaded(self.evaluate(node.right, scope))
        if symbol == ",":
            return right
        if symbol in ("+", "-", "&", "|") and (is_tracked(left) or is_tracked(right)):
            return _moved(symbol, left, right)
        is_null_test = symbol in ("==", "!=") and (0,) in (left, right)
        if symbol not in ("&&", "||") and not is_null_test and (is_tracked(left) or is_tracked(right)):
            return UNKNOWN
        return (self.symbols.binary(symbol, self.scalar(left), self.scalar(right)),)

    def _unary(self, node: nodes.Unary, scope: Scope) -> Operand:
        operand = self.operand(node.operand, scope)
        if node.symbol == "&" and isinstance(operand, Place):
            held = self.read(operand)
            if not (has_memory(held, "element") or any(isinstance(option, Overloads) for option in held)):
                return (operand,)
        value = self.value_of(operand)
        if node.symbol == "&":
            return mapped(value, lambda m: replace(m, kind="pointer") if m.kind == "element" else m)
        if node.symbol == "*":
            is_array = any(isinstance(o, Record) and not o.type for o in value)
            return self.field_of(value, 0) if is_array and 0 in _fields(value) else self.pointee(operand)
        scalar = self.scalar(value)
        if node.symbol == "!":
            return (self.symbols.negation(scalar),)
        if node.symbol == "+":
            return value
        return (
            (self.symbols.binary("-", -(node.symbol == "~"), scalar),) if not is_tracked(value) else UNKNOWN
        )

    def pointee(self, operand: Operand) -> Operand:
        """Also what an optional or an iterator holds."""
        value = self.value_of(operand)
        places = [option for option in value if isinstance(option, Place)]
        if len(places) == 1 and not has_memory(value):
            return places[0]
        if any(isinstance(option, Record) for option in value):
            return operand
        found: list[Option] = []
        for option in value:
            if isinstance(option, Place):
                found += self.read(option)
            elif isinstance(option, Memory):
                found.append(_dereferenced(option))
            elif isinstance(option, Symbol):
                found.append(self.symbols.named("*", option))
            elif option != 0:
                found.append(option)
        return tuple(found) or UNKNOWN

    def _member(self, node: nodes.Member, scope: Scope) -> Operand:
        base = self.operand(node.base, scope)
        base = self.pointee(base) if node.arrow else base
        value, word = self.value_of(base), node.name.parts[-1]
        if has_memory(value):
            return mapped(value, lambda memory: _in_element(memory, word, scope))
        field = _PAIR[word] if word in _PAIR and _PAIR[word] in _fields(value) else word
        if field == word and 0 in _fields(value):
            self.escape(value, node.name.token, "it is in an object whose fields are not known")
        return base.field(field) if isinstance(base, Place) else self.possible(self.field_of(value, field))

    def _index(self, node: nodes.Index, scope: Scope) -> Operand:
        base = self.operand(node.base, scope)
        value = self.value_of(base)
        if has_memory(value):
            self.run_side_effects(node.index, scope)
            return mapped(value, _indexed)
        index = self.evaluate(node.index, scope)
        if any(isinstance(option, Record) and option.type and not option.items for option in value):
            self.escape(value, node.token, "this `operator[]` was not read")
            return UNKNOWN
        number = integer_of(index)
        field = ANY_INDEX if number is None else number
        if len(value) == 1 and isinstance(value[0], Place):
            return value[0] if number == 0 else any_of([self.read(value[0]), UNKNOWN])
        return base.field(field) if isinstance(base, Place) else self.possible(self.field_of(value, field))

    def run_side_effects(self, node: Node, scope: Scope) -> None:
        """For an operand whose value does not matter, as in `out[atomicAdd(count, 1)]`."""
        if isinstance(node, nodes.Call | nodes.Assignment):
            self.operand(node, scope)
        else:
            for part in nodes.operands_of(node):
                self.run_side_effects(part, scope)

    def has_method(self, value: Value, name: Name, scope: Scope) -> bool:
        types = (option.type for option in value if isinstance(option, Record))
        return any(type and self.member(type, name, scope, None) for type in types)

    def _assignment(self, node: nodes.Assignment, scope: Scope) -> Operand:
        value = loaded(self.evaluate(node.value, scope))
        written = node.target
        if root := nodes.root_of(written):
            if is_tracked(value):
                scope.tracked.add(root)
            elif root not in scope.tracked:
                self.run_side_effects(written, scope)
                return UNKNOWN
        if (
            isinstance(written, nodes.Call)
            and isinstance(written.callee, Name)
            and written.callee.parts[-1] == "tie"
        ):
            for position, target in enumerate(self.operands(written.arguments, scope)):
                self.assign(target, self.field_of(value, position), node.token, node.written)
            return UNKNOWN
        target = self.operand(written, scope)
        old = self.value_of(target)
        # A tensor that is no variable, such as `x[0]`, is copied into.
        is_copy = node.symbol != "=" or (not isinstance(target, Place) and self._gives_view(written, scope))
        kinds = ("element", "tensor") if is_copy else ("element",)
        if has_memory(old, *kinds):
            stored = mapped(old, lambda memory: memory if memory.kind in kinds else OTHER)
            self.write(stored, node.token, f"{quoted(node.written.tokens)} is written")
            self.escape(
                tuple(o for o in value if not is_kind(o, "tensor")), node.token, "it is stored in memory"
            )
        elif node.symbol == "=":
            self.assign(target, value, node.token, node.written)
            return value
        elif isinstance(target, Place) and not is_tracked(old):
            self.store(target, _moved(node.symbol[0], UNKNOWN, value))
        return target

    def _gives_view(self, node: Node, scope: Scope) -> bool:
        if isinstance(node, nodes.Index):
            return has_memory(self.evaluate(node.base, scope), "tensor")
        callee = node.callee if isinstance(node, nodes.Call) else None
        return isinstance(callee, nodes.Member) and callee.name.parts[-1] not in _GIVE_VARIABLES

    def assign(self, target: Operand, value: Value, token: Token, written: Span) -> None:
        if not isinstance(target, Place) or (target.path and target.cell.is_pointer):
            self.escape(value, token, f"it is stored in {quoted(written.tokens)}")
            return
        if has_memory(value):
            message = f"it is assigned to {quoted(written.tokens)}"
            value = mapped(value, lambda memory: self.stepped(memory, token, message))
        old = next((o for o in self.read(target) if isinstance(o, Record) and o.type), None)
        if old and old.type and len(value) == 1 and isinstance(new := value[0], Record) and not new.type:
            value = self.from_braces(old.type, new, token)
        self.store(target, with_identity(value))

    def _braced(self, node: nodes.Braced, scope: Scope) -> Value:
        items = scope.site.unit.code.items(node.braces)
        designated = [item for item in items if isinstance(item, nodes.Assignment) and item.symbol == "."]
        if designated:
            fields: dict[Field, Value] = {
                e.token.text: loaded(self.evaluate(e.value, scope)) for e in designated
            }
            return (Record(fields, self.class_type(Type(node.type), scope)),)
        arguments = self.operands(items, scope)
        if node.type:
            return self.construct(node.type, arguments, scope)
        return (Record({index: loaded(self.value_of(each)) for index, each in enumerate(arguments)}),)

    def _captured(self, node: nodes.Lambda, scope: Scope) -> Scope:
        """The scope with the variables of `[to = out + 1]`."""
        if "=" not in node.captures.texts[1:]:
            return scope
        inner, code = scope.inner(), scope.site.unit.code
        for capture in code.items(node.captures):
            if isinstance(capture, nodes.Assignment) and capture.written:
                name = capture.written.texts[-1]
                inner.define(name, loaded(self.evaluate(capture.value, scope)))
        return inner


def with_identity(value: Value) -> Value:
    """Gives an unknown value a symbol of its own, so that two tests of the variable that holds it agree."""
    return (distinct(value[0]),) if len(value) == 1 and isinstance(value[0], Symbol) else value


def cast(value: Value, type: Type) -> Value:
    def converted(memory: Memory) -> Option:
        if memory.kind == "element":
            return replace(memory, const=type.const) if type.reference else OTHER
        if memory.kind in ("pointer", "address") and type.pointers:
            return replace(
                memory, kind="pointer", depth=type.pointers, const=type.const and type.pointers == 1
            )
        if memory.kind == "pointer" and type.arithmetic:
            return 1 if type.word == "bool" else replace(memory, kind="address")
        return memory

    return UNKNOWN if type.is_floating and not type.reference else mapped(value, converted)


def _unevaluated(test: Span) -> str:
    return f"The constant {quoted(test.tokens)}, which was not evaluated, lets this code be compiled."


def _fields(value: Value) -> set[Field]:
    return {field for option in value if isinstance(option, Record) for field in option.fields}


def _moved(symbol: str, left: Value, right: Value) -> Value:
    """Pointer arithmetic. The distance between two pointers leads to neither."""
    for kind in ("pointer", "address") if symbol in "+-" else ("address",):
        has = [has_memory(side, kind) for side in (left, right)]
        if any(has):
            is_distance = has[1] and (has[0] or symbol == "-")
            return UNKNOWN if is_distance else tuple(o for o in (left if has[0] else right) if o != 0)
    if any(isinstance(option, Record | Place) for option in left) and symbol in "+-":
        items = [each for option in left if isinstance(option, Record) for each in option.items]
        return (Record({ANY_INDEX: any_of(items)}),) if items else UNKNOWN
    return UNKNOWN


def _dereferenced(memory: Memory) -> Option:
    if memory.kind == "pointer":
        return replace(memory, kind="element")
    return memory if memory.kind in ("tensor", "list", "tile") else OTHER


def _indexed(memory: Memory) -> Option:
    match memory.kind:
        case "pointer" | "tile":
            return replace(memory, kind="element")
        case "accessor":
            is_last = memory.depth <= 1
            return replace(memory, kind="element" if is_last else "accessor", depth=max(memory.depth - 1, 1))
        case "tensor":
            return replace(memory, view="dense")
        case "list":
            return replace(memory, kind="tensor")
    # An element that is itself a pointer leads to other memory.
    return memory if memory.kind == "element" and memory.depth == 1 else OTHER


def _in_element(memory: Memory, field: str, scope: Scope) -> Option:
    """`p[i].field`. The class is not known, so the fields of that name in all classes are asked."""
    if memory.kind != "element":
        return OTHER
    types = [each.type for each in scope.site.unit.fields(field)]
    if any(each.pointers and not each.array for each in types):
        is_unclear = any(each.array for each in types)
        return replace(memory, merged=True) if is_unclear else replace(memory, depth=2)
    if types and all(each.array for each in types):
        return replace(memory, kind="pointer", depth=1 + max(each.pointers for each in types))
    return memory
