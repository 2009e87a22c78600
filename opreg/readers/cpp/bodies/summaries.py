"""What earlier calls of a function did, and the key by which a like call finds that."""

from collections.abc import Hashable, Sequence

from msgspec import Struct, field

from opreg.readers.cpp.bodies.effects import Effects, Event
from opreg.readers.cpp.bodies.state import MAX_FIELD_DEPTH, State
from opreg.readers.cpp.bodies.values import ClassType, Closure, Memory, Overloads, Place, Record, Value

MAX_VARIANTS = 2
"""After so many calls that differ only in constants, a dry run tells whether others can add anything."""

Constants = tuple[int | None, ...]
"""None stands for any value."""


class Summary(Struct, frozen=True):
    effects: Effects
    result: Value | None


class Calls(Struct):
    """Those of one function that have one shape."""

    summaries: dict[Constants, Summary] = {}
    done: Effects = field(default_factory=Effects)
    """What they did, taken together."""
    given: list[Value] = []
    """Their arguments, with the constants that differ left unknown."""
    widest: "CallKey | None" = None
    """That of the last dry run, which was given `given`."""
    possible: set[Event] = set()
    """What that dry run did. No call that it covers can do more."""


def covers(wide: Constants, constants: Constants) -> bool:
    return all(mine is None or mine == other for mine, other in zip(wide, constants, strict=True))


class CallKey:
    """A call's arguments, split into the numbers among them, `constants`, and all else, `shape`."""

    def __init__(self, state: State, values: Sequence[Value]) -> None:
        self._state = state
        self._constants: list[int | None] = []
        self.has_closure = False
        self.shape = tuple([self._value(each, 0) for each in values])
        self.constants = tuple(self._constants)

    def _value(self, value: Value, depth: int) -> Hashable:
        """Constants within objects belong to the shape."""
        state = self._state
        if len(value) == 1 and not isinstance(
            value[0], Memory | Record | Place | Closure | Overloads | ClassType
        ):
            constant = state.constant(value[0])
            if depth:
                return constant
            self._constants.append(constant)
            return None
        state.spend()
        parts: list[Hashable] = []
        for option in state.possible(value) if depth < MAX_FIELD_DEPTH else ():
            match option:
                case Memory():
                    parts.append((option.identity, option.premises))
                case Record():
                    state.spend(len(option.fields) // 8)
                    fields = ((name, self._value(inner, depth + 1)) for name, inner in option.fields.items())
                    parts.append(
                        (option.type and option.type.classes, *[f for f in fields if f[1] is not None])
                    )
                case Place():
                    parts.append(("&", self._value(state.read(option), depth + 1)))
                case Closure():
                    self.has_closure = True
                case Overloads():
                    parts.append(
                        (option.functions, *[self._value(each, depth + 1) for each in option.arguments])
                    )
                case ClassType():
                    parts.append((option.classes, *[self._value(each, depth) for each in option.arguments]))
        return tuple(parts)
