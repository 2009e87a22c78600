"""A reading as bytes, for the cache and for other processes.

Many declarations stand under the same guards, and each arm of an `#if` repeats the tests of the arms
before it. So guards and formulas are stored once each, and are shared again after decoding.
"""

from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct, msgpack
from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.model.conditions import AllOf, AnyOf, Atom, Condition, Formula, Guard, Not
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, Entry, Reading

D = TypeVar("D", bound=Declaration)

_Node = bool | Atom | tuple[Literal["not", "all", "any"], list[int]]
"""A formula whose operands are the indexes of earlier nodes."""


class _Encoded(Struct, omit_defaults=True):
    reading: Reading
    """With empty conditions."""
    nodes: list[_Node] = []
    guards: list[tuple[str, int, Location]] = []
    conditions: list[list[int]] = []
    """The indexes of each condition's guards, in the order in which `_with_conditions` visits them."""


def encode(reading: Reading) -> bytes:
    nodes: list[_Node] = []
    formulas: dict[Formula, int] = {}
    guards: dict[Guard, int] = {}
    conditions: list[list[int]] = []

    def take_out(condition: Condition) -> Condition:
        conditions.append([guards.setdefault(guard, len(guards)) for guard in condition])
        return ()

    def index(formula: Formula) -> int:
        if formula not in formulas:
            match formula:
                case Not(operand):
                    nodes.append(("not", [index(operand)]))
                case AllOf(operands) | AnyOf(operands):
                    nodes.append(("all" if isinstance(formula, AllOf) else "any", [*map(index, operands)]))
                case _:
                    nodes.append(formula)
            formulas[formula] = len(nodes) - 1
        return formulas[formula]

    bare = tuple(_with_conditions(declaration, take_out) for declaration in reading.declarations)
    if not guards:
        return msgpack.encode(_Encoded(reading))
    rows = [(guard.text, index(guard.formula), guard.location) for guard in guards]
    return msgpack.encode(_Encoded(replace(reading, declarations=bare), nodes, rows, conditions))


def decode(content: bytes) -> Reading:
    encoded = msgpack.decode(content, type=_Encoded)
    if not encoded.guards:
        return encoded.reading
    formulas: list[Formula] = []
    for node in encoded.nodes:
        if not isinstance(node, tuple):
            formulas.append(node)
        elif node[0] == "not":
            formulas.append(Not(formulas[node[1][0]]))
        else:
            formulas.append((AllOf if node[0] == "all" else AnyOf)(tuple(formulas[i] for i in node[1])))
    guards = [Guard(text, formulas[formula], location) for text, formula, location in encoded.guards]
    conditions = (tuple(guards[i] for i in indexes) for indexes in encoded.conditions)
    declarations = (_with_conditions(d, lambda _: next(conditions)) for d in encoded.reading.declarations)
    return replace(encoded.reading, declarations=tuple(declarations))


def _with_conditions(declaration: D, change: Callable[[Condition], Condition]) -> D:
    changes: dict[str, object] = {"condition": change(declaration.condition)}
    if isinstance(declaration, Entry | ClassDecl) and declaration.library:
        changes["library"] = _with_conditions(declaration.library, change)
    if isinstance(declaration, DefDecl) and declaration.impl:
        changes["impl"] = _with_conditions(declaration.impl, change)
    return replace(declaration, **changes)
