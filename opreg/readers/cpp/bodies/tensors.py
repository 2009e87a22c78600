"""Calls of PyTorch's own functions and methods. The base's schemas tell what they write and view."""

from collections.abc import Sequence

from msgspec.structs import replace

from opreg.model.bodies import BaseOperators
from opreg.readers.base_effects import CallEffect, effect_of_call, gives_list
from opreg.readers.cpp.bodies import known
from opreg.readers.cpp.bodies.conditions import OTHER, Symbol
from opreg.readers.cpp.bodies.effects import Event
from opreg.readers.cpp.bodies.statements import Statements
from opreg.readers.cpp.bodies.syntax.nodes import Name
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    Memory,
    Option,
    Record,
    Scope,
    Value,
    integer_of,
    joined,
    mapped,
    memories,
)

_DEVICES = [(space, device) for space in ("at", "c10", "torch") for device in ("kCPU", "kCUDA", "kXPU")]
_CONVERTS = "The tensor already has the dtype and device that `{}` asks for, so it is not copied."


class Tensors(Statements):
    def __init__(self, optional: frozenset[int], base: BaseOperators) -> None:
        super().__init__(optional)
        self._base = base
        self._is_meta: set[Symbol] = set()
        """The results of `is_meta()`. Where one is false, tracing does not get to the code."""

    def tensor_method(self, value: Value, name: Name, arguments: Sequence[Value], scope: Scope) -> Value:
        word = name.parts[-1]
        if word in ("has_value", "defined"):
            return (self.scalar(value),)
        if word == "value_or" and arguments:
            present = self.truth(value)
            if isinstance(present, bool):
                return value if present else arguments[0]
            absent = frozenset(self.symbols.premises(present, False).items())
            return joined([(tuple(o for o in value if o != 0), frozenset()), (arguments[0], absent)])
        first = next(memories(value))
        if word in known.METADATA:
            is_plain = len(value) == 1 and not first.view
            answer = (
                self.symbols.named(word, first.index, *map(self.scalar, arguments)) if is_plain else OTHER
            )
            self._is_meta |= {answer} if word == "is_meta" else set()
            return (answer,)
        if first.kind == "list":
            if word in known.LIST_ITEMS:
                return mapped(value, lambda memory: replace(memory, kind="tensor"))
            return value if word in known.SAME_LIST else UNKNOWN
        if word in known.DATA_POINTERS or word in known.ACCESSORS or (word == "data" and name.arguments):
            return self.data_of(value, name, scope)
        if word in known.SAME_TENSOR:
            return tuple(option for option in value if option != 0)
        if word in known.SAME_DATA:
            return mapped(value, lambda memory: replace(memory, view=memory.view or "dense"))
        if word in ("index_put_", "index"):
            return self._indexing(value, name, arguments)
        return self.torch_call(name, [value, *arguments]) or UNKNOWN

    def data_of(self, value: Value, name: Name, scope: Scope) -> Value:
        word, written = name.parts[-1], name.arguments.texts if name.arguments else []
        is_const = word == "const_data_ptr" or (written[:1] == ["const"] and "*" not in written)
        is_accessor, depth = word in known.ACCESSORS, 1 + written.count("*")
        if is_accessor:
            rank = self.template_arguments(name.arguments, scope)[1:2]
            depth = (rank and integer_of(rank[0])) or 0

        def taken(memory: Memory) -> Option:
            if memory.kind != "tensor":
                return OTHER
            memory = self.stepped(memory, name.token, f"`{word}` gives its data")
            if not any(self.premises.get(each) is False for each in self._is_meta):
                self.effects.add(Event("data access", memory.index), self.witness(memory))
            kind = "accessor" if is_accessor else "pointer"
            return replace(memory, kind=kind, depth=depth or 1, const=is_const)

        return mapped(tuple(option for option in value if option != 0), taken)

    def _indexing(self, value: Value, name: Name, arguments: Sequence[Value]) -> Value:
        """`index` views for slices and numbers, and copies for tensors, which a variable may be."""
        if name.parts[-1] == "index_put_":
            self.write(value, name.token, "`index_put_` writes to it")
            return value
        lists = [option.items for each in arguments for option in each if isinstance(option, Record)]
        is_view = len(lists) == 1 and all(isinstance(each[0], int | str) for each in lists[0])
        return mapped(
            value, lambda memory: replace(memory, view="strided", merged=memory.merged or not is_view)
        )

    def torch_call(self, name: Name, arguments: Sequence[Value]) -> Value | None:
        """None if the base has no such operator."""
        word = name.parts[-1]
        stem = word.replace("_symint", "")
        is_out = stem.endswith(("_out", "_outf"))
        overloads = self._base.overloads(f"aten::{stem.rpartition('_')[0] if is_out else stem}")
        if not overloads:
            return None
        if is_out:
            count = min(
                filter(None, (sum(a.is_out for a in each.arguments) for each in overloads)), default=1
            )
            is_last = stem.endswith("_outf") or "native" in name.parts
            positions = range(len(arguments))[-count:] if is_last else range(count)
            effect = CallEffect(
                frozenset(positions), positions[0] if count == 1 and positions else None, "same"
            )
        else:
            effect = effect_of_call(overloads, len(arguments))
        for position in effect.written:
            if isinstance(position, int) and position < len(arguments):
                self._write_tensors(arguments[position], name, is_metadata_only=effect.is_metadata_only)
        if not isinstance(effect.source, int) or effect.source >= len(arguments):
            return UNKNOWN
        source = mapped(arguments[effect.source], lambda m: self._result(m, effect, name, arguments))
        return (
            mapped(source, lambda memory: replace(memory, kind="list")) if gives_list(overloads) else source
        )

    def _write_tensors(self, value: Value, name: Name, *, is_metadata_only: bool) -> None:
        if is_metadata_only:
            value = mapped(value, lambda memory: OTHER if memory.view else memory)
        inside = tuple(memories(value))
        what = "changes its shape or storage" if is_metadata_only else "writes to it"
        is_direct = all(memory in value for memory in inside)
        self.write(value if is_direct else inside, name.token, f"`{name.parts[-1]}` {what}")

    def _result(self, memory: Memory, effect: CallEffect, name: Name, arguments: Sequence[Value]) -> Option:
        word = name.parts[-1]
        if effect.result == "same":
            return memory
        if effect.result == "view":
            is_strided = word in known.STRIDED_VIEWS or memory.view == "strided"
            memory = self.stepped(memory, name.token, f"`{word}` views it")
            return replace(memory, view="strided" if is_strided else "dense")
        if word in ("to", "type_as", "pin_memory", "coalesce"):
            # `to(dtype, non_blocking, copy)` copies, and so does a move to a device that is named.
            if any(each == (1,) for each in arguments[3:]) or any(map(self._names_device, arguments[1:])):
                return OTHER
            memory = memory.assuming(_CONVERTS.format(word))
        elif memory.view == "strided":
            return replace(memory, merged=True)
        memory = self.stepped(memory, name.token, f"`{word}` gives the same memory unless it must copy")
        return memory if word in ("contiguous", "to", "type_as") else replace(memory, view="dense")

    def _names_device(self, value: Value) -> bool:
        return any(value == (self.symbols.named(name, is_static=True),) for name in _DEVICES)
