"""Simulates a call, step by step, without running any kernel."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg.dispatcher import contexts, continuation, failures, transforms
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.failures import Failure
from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Label, Slot
from opreg.dispatcher.selection import default_continuation, keys_after, select_keys
from opreg.keys import names
from opreg.query.call_context import CallContext, KeySource, at_run_time, mixed_devices
from opreg.query.caveats import caveats
from opreg.query.functional_forms import functional_form

Outcome = Literal["ok", "missing-kernel", "ambiguous", "error"]


class Skipped(Struct, frozen=True):
    key: str
    reason: str


class TraceStep(Struct, frozen=True):
    """One slot that the call runs."""

    key: str
    label: Label | None
    """PyTorch's name for the rule that filled the slot; None for an empty one."""
    debug: str | None
    assumed: bool = False
    """The call goes on only because kernels at this key usually make it."""
    mode: str | None = None
    """The dispatch mode that handles the step."""
    kernel: str | None = None
    registered_at: str | None = None
    """The key at which the kernel was registered, which may be an alias."""
    then: Continuation | None = None
    """None where the call fails."""
    skipped: tuple[Skipped, ...] = ()
    """The keys that were passed over on the way here."""
    targets: tuple[str, ...] = ()
    """Those that have the kernel, if the inputs have several."""
    operator: str = ""
    """Whose slot it is."""
    continues_in: str | None = None
    """The other operator that the kernel calls in place of its own."""


class Trace(Struct, frozen=True):
    """What a call would do."""

    operator: str
    schema: str | None
    sources: dict[str, tuple[str, ...]]
    """The keys that each tensor, context or option brings."""
    steps: tuple[TraceStep, ...]
    outcome: Outcome
    message: str | None = None
    """Why the call fails."""
    help: str | None = None
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def trace_call(dispatcher: Dispatcher, operator: Operator, call_context: CallContext) -> Trace:
    call = _Call(dispatcher, operator, call_context)
    failure = call.run() if operator.definition else failures.undefined(dispatcher, operator)
    if failure is None and contexts.COMPILE in call_context.contexts:
        failure = _once_compiled(dispatcher, operator, call_context, call.steps[-1])
    reached: dict[str, list[str]] = {operator.name: []}
    for step in call.steps:
        reached.setdefault(step.operator, []).append(step.key)
    return Trace(
        operator.name,
        operator.definition.schema if operator.definition else None,
        call.sources(),
        tuple(call.steps),
        failure.outcome if failure else "ok",
        failure.message if failure else None,
        failure.help if failure else None,
        tuple(each for name, keys in reached.items() for each in caveats(dispatcher.operator(name), keys)),
        (*mixed_devices(call.tensors, dispatcher.keys), *call.notes),
    )


def _once_compiled(
    dispatcher: Dispatcher, operator: Operator, call_context: CallContext, last: TraceStep
) -> Failure | None:
    """An operator that tracing ends in stays in the graph. PyTorch's own may get generated code instead."""
    is_kept = last.key == names.META and operator.definition and not operator.definition.builtin
    has_effect = operator.schema and (operator.schema.returns or operator.schema.is_mutable)
    failure = (
        is_kept
        and has_effect
        and _Call(dispatcher, operator, at_run_time(call_context, dispatcher.keys)).run()
    )
    if not failure:
        return None
    return replace(failure, message=f"tracing succeeds, but then the compiled code fails: {failure.message}")


class _Call:
    def __init__(self, dispatcher: Dispatcher, operator: Operator, call_context: CallContext) -> None:
        self.dispatcher = dispatcher
        self.operator = operator
        """The one that the call is in by now."""
        self.call_context = call_context
        self.keys = operator.base.keys
        self.is_factory = _takes_no_tensor(operator)
        self.tensors = () if self.is_factory else call_context.tensors
        self.arguments = call_context.given
        for tensor in self.tensors:
            self.arguments |= tensor.bits
        self.included = call_context.thread.included
        self.exclusions = list(call_context.excluded_by)
        self.modes = contexts.mode_stack(call_context.contexts)
        self.has_fake = any("fake" in each.traits for each in self.tensors)
        self.has_subclass = any("subclass" in each.traits or each.layout == "jagged" for each in self.tensors)
        self.is_faked = False
        self.layers = [each for each in call_context.contexts if each in contexts.TRANSFORMS]
        self.notes: dict[str, None] = {}
        self._is_functional = bool(self.arguments & self.keys.bits[names.FUNCTIONALIZE])
        self._outside_layer = self.included, self.exclusions
        self.steps: list[TraceStep] = []
        self._excluded_at_selection: list[KeySource] = []
        self._reported: set[str] = set()

    def sources(self) -> dict[str, tuple[str, ...]]:
        brought = [KeySource(f"tensor {tensor.name}", tensor.bits) for tensor in self.tensors]
        brought += [KeySource("--keys", self.call_context.given), *self.call_context.included_by]
        listed = {each.name: tuple(self.keys.members(each.bits))[::-1] for each in brought}
        return {name: members for name, members in listed.items() if members}

    def run(self) -> Failure | None:
        bits, ceiling, seen = self._select(), self.keys.all_bits, set()
        while True:
            key = self.keys.highest(bits)
            slot = self.operator.stored_slot(key)
            skipped = self._skipped(bits, ceiling)
            thread = self.included, self._excluded(), *self.modes, *self.layers
            state = (self.operator.name, bits, self.arguments, self.has_subclass, thread)
            failure = failures.endless(self.operator, key) if state in seen else None
            failure = failure or failures.at_slot(self.operator, key, slot, self._assumed_step())
            if slot and self.layers:
                failure = failure or transforms.vmap_failure(self.operator, key, slot)
            seen.add(state)
            if failure or slot is None:
                return self._fail(key, slot, skipped, failure)
            if self._hands_over(key, slot, skipped):
                bits, ceiling = self._select(), self.keys.all_bits
                continue
            declared = slot.registered.kernel.then
            then = declared or self._usual_continuation(key, slot)
            is_python_fallback = key == names.PYTHON and slot.is_fallback and slot.registered.builtin
            mode = self._enter_python_handler() if is_python_fallback else None
            name = mode and mode.removeprefix(contexts.MODE_PREFIX)
            self._add(_step(key, slot, skipped, then, not declared and then != "return", name))
            if then == "return":
                return None
            if shortcut := self._shortcut(mode):
                failure = failures.at_slot(self.operator, *shortcut)
                self._add(_step(*shortcut, (), None if failure else "return"))
                return failure
            if not is_python_fallback:
                self._leave(key, slot, then)
            if other := self._functional_form(key, slot):
                self._go_on_in(other)
            if then == "recall":
                bits, ceiling = self._select() | self._forced_by(mode), self.keys.all_bits
            else:
                bits = keys_after(key, bits, self.keys) | self._requested_device(key)
                ceiling = keys_after(key, self.keys.all_bits, self.keys)

    def _add(self, step: TraceStep) -> None:
        self.steps.append(replace(step, operator=self.operator.name))

    def _go_on_in(self, other: Operator) -> None:
        self.steps[-1] = replace(self.steps[-1], continues_in=other.name)
        self.operator = other
        # The functional form of a factory's `out` variant has no tensor, and is given that one's device.
        self.is_factory = _takes_no_tensor(other)
        if self.is_factory:
            self.arguments = self.call_context.given

    def _hands_over(self, key: str, slot: Slot, skipped: tuple[Skipped, ...]) -> bool:
        """Takes the step of a kernel that calls afresh and keeps its own key: a delegate's, or a layer's."""
        name = self.operator.structured_delegate(key)
        delegate = self.dispatcher.find(name) if name else None
        is_layer = bool(self.layers) and slot.is_fallback and key in (names.LAYER_FRONT, names.LAYER_BACK)
        if not (delegate or is_layer):
            return False
        self._add(_step(key, slot, skipped, "recall"))
        if delegate:
            self._go_on_in(delegate)
        elif key == names.LAYER_FRONT:
            self._enter_layer(self.layers[-1])
        else:
            self._leave_layer()
        return True

    def _enter_layer(self, layer: str) -> None:
        self._outside_layer = self.included, list(self.exclusions)
        self.included |= transforms.included_in(layer, self.keys)
        self.exclusions.append(KeySource(layer, transforms.excluded_in(layer, self.keys)))
        self.arguments |= 0 if self.is_factory else transforms.wrapper_bits(layer, self.keys)

    def _leave_layer(self) -> None:
        """The thread is as it was before the layer, and the tensors are unwrapped."""
        self.arguments &= ~transforms.wrapper_bits(self.layers.pop(), self.keys)
        self.included, self.exclusions = self._outside_layer
        if not self.layers:
            self.included &= ~self.keys.bits_of((names.LAYER_FRONT, names.LAYER_BACK))

    def _usual_continuation(self, key: str, slot: Slot) -> Continuation:
        registered = slot.registered
        is_pytorchs = registered.builtin and not slot.is_fallback
        is_composite = names.COMPOSITE_IMPLICIT in self.operator.state.kernels
        if is_pytorchs and (key == names.LAYER_FRONT or (key == names.FUNCTIONALIZE and is_composite)):
            return "return"
        if self.layers and registered.key == names.BATCHED:
            if slot.is_fallback:
                self.notes[f"{self.operator.name} has no batching rule, so vmap calls it in a loop."] = None
            return "recall"
        return default_continuation(registered, self.keys)

    def _functional_form(self, key: str, slot: Slot) -> Operator | None:
        """A transform or a mode makes views again; functional tensors by themselves get copies."""
        if not (key == names.FUNCTIONALIZE and slot.registered.builtin and not slot.is_fallback):
            return None
        keeps_views = not {"functional", "functionalize", contexts.COMPILE}.isdisjoint(
            self.call_context.contexts
        )
        if not (keeps_views or self._is_functional):
            return None
        return functional_form(self.dispatcher, self.operator, keeps_views=keeps_views)

    def _fail(
        self, key: str, slot: Slot | None, skipped: tuple[Skipped, ...], failure: Failure | None
    ) -> Failure | None:
        is_excused = self.is_faked and failure and failure.outcome == "missing-kernel"
        if is_excused and continuation.needs_no_fake(self.operator):
            self._add(_step(key, slot, skipped, "return"))
            return None
        self._add(_step(key, slot, skipped))
        return failure

    def _excluded(self) -> int:
        bits = 0
        for source in self.exclusions:
            bits |= source.bits
        return bits

    def _select(self) -> int:
        self._excluded_at_selection = list(self.exclusions)
        return select_keys(self.operator, self.arguments, self.included, self._excluded())

    def _skipped(self, bits: int, ceiling: int) -> tuple[Skipped, ...]:
        """The call's keys that are passed over on the way to this slot, but for those already reported."""
        present = (self.arguments | self.included) & ceiling
        skipped = []
        for key in reversed(self.keys.keys_for_backend(self.keys.backend_index(present))):
            functionality = self.keys.bits[key] & ~self.keys.backend_bits
            if functionality <= bits:
                break
            if present & functionality and key not in self._reported:
                sources = (each.name for each in self._excluded_at_selection if each.bits & functionality)
                source = next(sources, None)
                skipped.append(Skipped(key, f"excluded by {source}" if source else "fallthrough"))
        self._reported.update([each.key for each in skipped], [self.keys.highest(bits)])
        return tuple(skipped)

    def _assumed_step(self) -> str | None:
        """The last of the user's own kernels that was only assumed to go on."""
        for step in reversed(self.steps):
            slot = self.dispatcher.operator(step.operator).stored_slot(step.key)
            if step.assumed and slot and not slot.registered.builtin:
                return step.key
        return None

    def _enter_python_handler(self) -> str | None:
        """The mode that takes the call, and is off the stack meanwhile; None if a tensor's class takes it."""
        self.exclusions.append(KeySource("the Python fallback", continuation.above_python(self.keys)))
        python = contexts.python_bits(self.keys)
        if self.has_subclass and (not self.modes or self.modes[-1] in contexts.INFRA_MODES):
            # PyTorch's own modes let a subclass go first, and see its call on the tensors that it wraps.
            self.has_subclass = False
            self.arguments &= -1 if self.has_fake else ~python
            return None
        if not self.modes:
            if self.has_fake:
                self.modes.append("fake")
                self.included |= python
            else:
                self.exclusions.append(KeySource("its handler", python))
            return None
        mode = self.modes.pop()
        if not self.modes:
            self.included &= ~python
        self._enter_mode(mode)
        return mode

    def _enter_mode(self, mode: str) -> None:
        if mode == "fake":
            self.is_faked = True
            self.included |= self.keys.bits[names.META]
            self.exclusions.append(KeySource("the fake mode", self.keys.bits[names.PYTHON]))
        elif bit := self._forced_by(mode):
            self.included |= bit
            self.exclusions = [KeySource(each.name, each.bits & ~bit) for each in self.exclusions]

    def _forced_by(self, mode: str | None) -> int:
        """A functional mode runs the Functionalize slot, even if that holds a fallthrough."""
        is_forced = mode == "functional" and not continuation.is_auto_functionalized(self.operator)
        return self.keys.bits[names.FUNCTIONALIZE] if is_forced else 0

    def _shortcut(self, mode: str | None) -> tuple[str, Slot] | None:
        if mode is None or mode not in contexts.INFRA_MODES:
            return None
        return continuation.mode_shortcut(
            mode, self.operator, self.tensors[0].backend if self.tensors else None
        )

    def _leave(self, key: str, slot: Slot, then: Continuation) -> None:
        """What the kernel changes for the rest of the call."""
        excluded = continuation.excluded_by(self.operator, key, slot, then)
        self.exclusions.append(KeySource(f"the {key} kernel", excluded))
        if key in continuation.RESOLVED_KEYS and slot.is_fallback and slot.registered.builtin:
            self.arguments &= ~self.keys.bits[key]

    def _requested_device(self, key: str) -> int:
        if key != names.BACKEND_SELECT or not self.is_factory:
            return 0
        return self.keys.bits_of(tensor.backend_key for tensor in self.call_context.tensors)


def _takes_no_tensor(operator: Operator) -> bool:
    schema = operator.schema
    return schema is not None and not any(each.type.carries_dispatch_keys for each in schema.arguments)


def _step(
    key: str,
    slot: Slot | None,
    skipped: tuple[Skipped, ...],
    then: Continuation | None = None,
    assumed: bool = False,
    mode: str | None = None,
) -> TraceStep:
    if slot is None:
        return TraceStep(key, None, None, skipped=skipped)
    registered = slot.registered
    return TraceStep(
        key,
        slot.label,
        slot.debug,
        assumed,
        mode,
        registered.kernel.name,
        registered.key,
        then,
        skipped,
        registered.origin.targets,
    )
