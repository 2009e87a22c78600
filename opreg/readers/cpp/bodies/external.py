"""Calls of code outside the project: CUDA, the standard library, and whatever else is out of sight."""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace

from opreg.readers.base_effects import GIVE_OTHER_MEMORY
from opreg.readers.cpp.bodies import known
from opreg.readers.cpp.bodies.conditions import OTHER, STATIC, Symbol
from opreg.readers.cpp.bodies.effects import Event
from opreg.readers.cpp.bodies.expressions import Operand
from opreg.readers.cpp.bodies.syntax.nodes import Assembly, Name
from opreg.readers.cpp.bodies.tensors import Tensors
from opreg.readers.cpp.bodies.values import (
    ANY_INDEX,
    UNKNOWN,
    Closure,
    Memory,
    Operator,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    has_memory,
    integer_of,
    is_kind,
    is_tracked,
    loaded,
    mapped,
    memories,
    sequence,
)
from opreg.readers.cpp.tokens import TORCH_NAMESPACES, Token


class ExternalCalls(Tensors):
    @abstractmethod
    def invoke(self, callee: Operand, arguments: Sequence[Operand], token: Token, scope: Scope) -> Value: ...

    @abstractmethod
    def launch_unknown(
        self, callee: Value, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value: ...

    def external_call(self, name: Name, operands: Sequence[Operand], scope: Scope) -> Operand:
        word, values = name.parts[-1], [self.value_of(each) for each in operands]
        if word in known.PASS_ON and len(values) == 1:
            return operands[0]
        if word in known.BASIC_INDEXES:
            return (word,)
        if word in known.COLLECTIONS:
            is_copy = len(values) == 1 and any(isinstance(o, Record) or is_kind(o, "list") for o in values[0])
            return values[0] if is_copy and word != "make_tuple" else (sequence([*map(loaded, values)]),)
        if word == "get" and name.arguments and len(values) == 1:
            position = integer_of(self.template_arguments(name.arguments, scope)[0])
            return self.field_of(values[0], ANY_INDEX if position is None else position)
        if word == "findSchemaOrThrow" and len(values) == 2:
            return _operator(values)
        if not any(map(is_tracked, values)):
            scalars = [self.scalar(each) for each in values]
            is_static = bool(scalars or name.arguments) and all(
                isinstance(s, int) or s.is_static for s in scalars
            )
            return (STATIC if is_static else self.symbols.named(name.parts, *scalars),)
        result = self._known_call(name, operands, values, scope)
        return self.unknown_call(name, operands, scope) if result is None else result

    def _known_call(
        self, name: Name, operands: Sequence[Operand], values: Sequence[Value], scope: Scope
    ) -> Value | None:
        word, first = name.parts[-1], values[0]
        if word == "swap" and len(operands) == 2:
            for target, value in zip(operands, reversed(values), strict=True):
                self.write(
                    tuple(o for o in self.value_of(target) if is_kind(o, "element")),
                    name.token,
                    "it is swapped",
                )
                if isinstance(target, Place) and not has_memory(value, "element"):
                    self.store(target, value)
            return UNKNOWN
        if word == "from_blob":
            return mapped(first, lambda memory: replace(memory, kind="tensor", view="dense", const=False))
        if word in ("atomic_ref", "__builtin_amdgcn_make_buffer_rsrc"):
            return first
        if output := _gemm_output(word, values):
            with self.assuming("These are the arguments of a CUTLASS kernel, which is run."):
                self.write(output, name.token, f"it is the output matrix in `{word}`")
        if word in ("aoti_torch_get_data_ptr", "torch_get_mutable_data_ptr") and len(values) == 2:
            if isinstance(target := self.pointee(values[1]), Place):
                self.store(target, self.data_of(first, name, scope))
            return UNKNOWN
        if word in known.TILES and (tile := next((v for v in values if any(memories(v))), None)):
            return mapped(tile, lambda memory: replace(memory, kind="tile"))
        has_tensors = any(is_kind(each, "tensor", "list") for value in values for each in memories(value))
        is_torch = name.parts[0] in TORCH_NAMESPACES or name.parts[-2:-1] in ((), ("stable",))
        if has_tensors and is_torch and (result := self.torch_call(name, values)):
            return result
        if self.stores(name, values):
            return UNKNOWN
        has_code = any(isinstance(option, Closure) for value in values for option in value)
        return UNKNOWN if known.HARMLESS.fullmatch(word) and not has_code else None

    def stores(self, name: Name, values: Sequence[Value]) -> bool:
        """Whether it is a known function that stores through a pointer, and only reads through the others."""
        word, positions = name.parts[-1], known.stored_through(name.parts, len(values))
        if name.parts[0] == "thrust" or (word == "copy" and name.parts[0] == "std" and len(values) != 3):
            return False
        for position in positions:
            if 0 <= position < len(values):
                target = tuple(o for o in values[position] if not is_kind(o, "element", "address", "list"))
                self.write(target, name.token, f"`{word}` writes to it")
                if any(isinstance(option, Place | Record) for option in target) or "emcpy" in word:
                    # The bytes of variables, and so the pointers in them, may be copied.
                    for source in values[position + 1 :]:
                        held = tuple(o for o in source if isinstance(o, Place | Record))
                        self.escape(held, name.token, f"`{word}` copies the pointer")
        return bool(positions)

    def unknown_call(self, name: Name, operands: Sequence[Operand], scope: Scope) -> Value:
        """Its arguments escape, but a kernel or a lambda among them is taken to be run."""
        word, token = name.parts[-1], name.token
        values = [self.value_of(each) for each in operands]
        for position, value in enumerate(values):
            callees = [option for option in value if isinstance(option, Overloads)]
            arguments = self._launched(callees[0], operands[position + 1 :]) if callees else None
            if arguments is not None:
                is_launch = "launch" in word.lower() or word in ("invoke", "apply")
                self._run_for(word, value, arguments, token, scope, is_certain=is_launch)
                return UNKNOWN
        if "LaunchKernel" in word and len(operands) > 2:
            return self.launch_unknown(UNKNOWN, self._pointed_to(operands) or operands[2:], token, scope)
        result, is_certain = UNKNOWN, bool(known.RUNS_ITS_LAMBDA.fullmatch(word))
        for position, (operand, value) in enumerate(zip(operands, values, strict=True)):
            is_functor = self.has_method(value, Name(token, ("operator",)), scope) and is_tracked(value)
            if is_functor or any(isinstance(option, Closure) for option in value):
                given = operands[position + 1 :] if word == "invoke" else ()
                result = self._run_for(word, operand, given, token, scope, is_certain=is_certain)
            else:
                self.escape(loaded(value), token, f"it is passed to `{word}`, which was not read")
                for place in value:
                    if isinstance(place, Place) and not any(self.reachable((place,))):
                        self.store(place, (Symbol(),))
        return result if is_certain else UNKNOWN

    def _launched(self, kernel: Overloads, rest: Sequence[Operand]) -> Sequence[Operand] | None:
        """A launcher's last arguments are the kernel's, unless an array holds pointers to them."""
        if (array := self._pointed_to(rest)) and any(each.takes(len(array)) for each in kernel.functions):
            return array
        counts = (count for count in range(len(rest), 0, -1) if any(f.takes(count) for f in kernel.functions))
        count = next(counts, None)
        return None if count is None else rest[-count:]

    def _pointed_to(self, operands: Sequence[Operand]) -> list[Operand]:
        for operand in operands:
            for array in self.value_of(operand):
                array = self.read(array)[0] if isinstance(array, Place) else array
                items = array.items if isinstance(array, Record) and not array.type else []
                if any(isinstance(each[0], Place) for each in items):
                    return [self.pointee(each) for each in items]
        return []

    def _run_for(
        self,
        word: str,
        callee: Operand,
        arguments: Sequence[Operand],
        token: Token,
        scope: Scope,
        *,
        is_certain: bool,
    ) -> Value:
        with self.assuming(*() if is_certain else [f"`{word}` runs the code that it is given."]):
            return self.invoke(callee, arguments, token, scope)

    def external_method(
        self, receiver: Operand, name: Name, operands: Sequence[Operand], scope: Scope
    ) -> Operand | None:
        """None if neither the object nor the method is known."""
        word, value = name.parts[-1], self.value_of(receiver)
        arguments = [self.value_of(each) for each in operands]
        kinds = {option.kind for option in value if isinstance(option, Memory)}
        if kinds & {"tensor", "list"}:
            result = self.tensor_method(value, name, arguments, scope)
            if word not in GIVE_OTHER_MEMORY:
                return result
            if isinstance(receiver, Place):
                self.store(receiver, _given_other_memory(value))
            return _given_other_memory(result)
        if kinds:
            return self._memory_method(value, name)
        if isinstance(operator := value[0], Operator):
            return value if word == "typed" else self._handover(operator, name, arguments)
        if word == "findSchemaOrThrow" and len(arguments) == 2:
            return _operator(arguments)
        if value == (0,) and word in ("has_value", "value_or"):
            return arguments[0] if arguments else value
        if (
            word in ("push_back", "emplace_back", "emplace")
            and len(arguments) == 1
            and isinstance(receiver, Place)
        ):
            self.store(receiver if word == "emplace" else receiver.field(ANY_INDEX), loaded(arguments[0]))
            return UNKNOWN
        if any(isinstance(option, Record) and not option.type for option in value):
            return self._collection_method(receiver, name, arguments)
        if word in ("add_output", "add_owned_output", "add_borrowed_output") and arguments:
            self.write(arguments[0], name.token, "it is the output of a TensorIterator")
            return UNKNOWN
        if word == "value_or" and arguments:
            return (
                *mapped(arguments[0], lambda m: replace(m, premises=m.premises | {(Symbol(), True)})),
                OTHER,
            )
        if not any(map(is_tracked, (value, *arguments))):
            return (self.symbols.named(word, self.scalar(value), *map(self.scalar, arguments)),)
        return None

    def _memory_method(self, value: Value, name: Name) -> Value:
        word = name.parts[-1]
        if word in ("data", "get", "begin", "value"):
            return mapped(value, lambda memory: replace(memory, kind="pointer", depth=1))
        if word == "has_value":
            return (self.scalar(value),)
        if known.ATOMIC_METHODS.fullmatch(word) and word != "store":
            self.write(value, name.token, f"`{word}` writes to it")
        elif word not in known.METADATA and not known.HARMLESS.fullmatch(word):
            self.escape(value, name.token, f"the method `{word}` is called on its data")
        return UNKNOWN

    def _collection_method(self, receiver: Operand, name: Name, arguments: Sequence[Value]) -> Operand | None:
        word, value = name.parts[-1], self.value_of(receiver)
        if word in ("data", "begin", "end", "value", "vec") or (word == "get" and not arguments):
            return receiver
        if word in known.LIST_ITEMS:
            position = integer_of(arguments[0]) if arguments else 0 if word == "front" else None
            return self.field_of(value, ANY_INDEX if position is None else position)
        return UNKNOWN if word in ("size", "empty", "reserve") else None

    def _handover(self, operator: Operator, name: Name, arguments: Sequence[Value]) -> Value:
        namespace, _, local = operator.name.partition("::")
        arguments = arguments[name.parts[-1] == "redispatch" :]
        if namespace == "aten" and "." not in local:
            return self.torch_call(Name(name.token, (local,)), arguments) or UNKNOWN
        for position, value in enumerate(arguments):
            for memory in memories(value):
                is_plain = not memory.merged and namespace != "aten"
                event = Event("handover", memory.index, operator.name, position)
                message = f"it is passed to `{operator.name}`"
                self.note(event if is_plain else Event("escapes", memory.index), memory, name.token, message)
        return UNKNOWN

    def assembly(self, node: Assembly, scope: Scope) -> None:
        stored = known.assembly_stores(node.template)
        for position, (label, operand) in enumerate(node.operands):
            value = loaded(self.evaluate(operand, scope))
            if stored is None:
                self.escape(value, node.token, "it is passed to assembly that was not understood")
            elif not stored.isdisjoint((label, str(position))):
                self.write(
                    mapped(value, lambda m: replace(m, const=False)), node.token, "this assembly stores to it"
                )


def _gemm_output(word: str, arguments: Sequence[Value]) -> Value:
    """CUTLASS's arguments are told by their shape, as their type comes from templates out of sight."""

    def items(value: Value) -> Sequence[Value]:
        return value[0].items if isinstance(value[0], Record) else ()

    def pointer(value: Value) -> Value:
        return tuple(option for option in value if is_kind(option, "pointer"))

    if word == "EpilogueArguments" and len(arguments) == 5:  # thread, C, stride, D, stride
        return pointer(arguments[3])
    if word != "Arguments" or len(arguments) < 4:
        return ()
    if len(epilogue := items(arguments[3])) == 5 and len(items(arguments[2])) >= 4:
        return pointer(epilogue[3])
    references = [items(each) for each in arguments[1:5]]  # A, B, C and D, each a pointer and a stride
    return pointer(references[3][0]) if [*map(len, references)] == [2] * 4 else ()


def _given_other_memory(tensor: Value) -> Value:
    return mapped(tensor, lambda memory: replace(memory, merged=True) if memory.view else memory)


def _operator(arguments: Sequence[Value]) -> Value:
    name, overload = (each[0] for each in arguments)
    if not isinstance(name, str) or not isinstance(overload, str):
        return UNKNOWN
    return (Operator(f"{name}.{overload}" if overload else name),)
