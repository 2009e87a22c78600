"""Simulates a call, step by step, without running any kernel."""

from typing import Literal

from msgspec import Struct

from opreg.dispatcher import contexts
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Label, Slot
from opreg.dispatcher.selection import default_continuation, keys_after, select_keys
from opreg.keys import names
from opreg.query import failures
from opreg.query.failures import Failure
from opreg.query.situation import KeySource, Situation

Outcome = Literal["ok", "missing-kernel", "ambiguous", "error"]


class Skipped(Struct, frozen=True):
    key: str
    reason: str


class Step(Struct, frozen=True):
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


class Trace(Struct, frozen=True):
    """What a call would do."""

    operator: str
    schema: str | None
    sources: dict[str, tuple[str, ...]]
    """The keys that each tensor, context or option brings."""
    steps: tuple[Step, ...]
    outcome: Outcome
    message: str | None = None
    """Why the call fails."""
    help: str | None = None
    warnings: tuple[str, ...] = ()


def trace_call(dispatcher: Dispatcher, operator: Operator, situation: Situation) -> Trace:
    call = _Call(operator, situation)
    failure = call.run() if operator.definition else failures.undefined(dispatcher, operator)
    return Trace(
        operator.name,
        operator.definition.schema if operator.definition else None,
        call.sources(),
        tuple(call.steps),
        failure.outcome if failure else "ok",
        failure.message if failure else None,
        failure.help if failure else None,
        tuple(failures.caveats(dispatcher, operator, [step.key for step in call.steps])),
    )


class _Call:
    def __init__(self, operator: Operator, situation: Situation) -> None:
        self.operator = operator
        self.situation = situation
        self.keys = operator.base.keys
        schema = operator.schema
        self.is_factory = schema is not None and not any(
            a.type.carries_dispatch_keys for a in schema.arguments
        )
        self.tensors = () if self.is_factory else situation.tensors
        self.arguments = situation.given
        for tensor in self.tensors:
            self.arguments |= tensor.bits
        self.included = situation.thread.included
        self.exclusions = list(situation.excluded_by)
        self.modes = contexts.mode_stack(situation.contexts)
        self.steps: list[Step] = []
        self._reported: set[str] = set()

    def sources(self) -> dict[str, tuple[str, ...]]:
        brought = [KeySource(f"tensor {tensor.name}", tensor.bits) for tensor in self.tensors]
        brought += [KeySource("--keys", self.situation.given), *self.situation.included_by]
        listed = {each.name: tuple(self.keys.members(each.bits))[::-1] for each in brought}
        return {name: members for name, members in listed.items() if members}

    def run(self) -> Failure | None:
        bits, ceiling, seen = self._select(), self.keys.all_bits, set()
        while True:
            key = self.keys.highest(bits)
            slot = self.operator.stored_slot(key)
            skipped = self._skipped(bits, ceiling)
            state = (bits, self.included, self._excluded(), len(self.modes))
            failure = failures.endless(self.operator, key) if state in seen else None
            failure = failure or failures.at_slot(self.operator, key, slot, self._assumed_step())
            seen.add(state)
            if failure or slot is None:
                self.steps.append(_step(key, slot, skipped))
                return failure
            declared = slot.registered.kernel.then
            then = declared or default_continuation(slot.registered, self.keys)
            mode = self._enter_python_handler() if key == names.PYTHON and slot.is_fallback else None
            self.steps.append(_step(key, slot, skipped, then, not declared and then != "return", mode))
            if then == "return":
                return None
            self._leave(key, slot, then)
            if then == "recall":
                bits, ceiling = self._select(), self.keys.all_bits
            else:
                bits = keys_after(key, bits, self.keys) | self._requested_device(key)
                ceiling = keys_after(key, self.keys.all_bits, self.keys)

    def _excluded(self) -> int:
        bits = 0
        for source in self.exclusions:
            bits |= source.bits
        return bits

    def _select(self) -> int:
        return select_keys(self.operator, self.arguments, self.included, self._excluded())

    def _skipped(self, bits: int, ceiling: int) -> tuple[Skipped, ...]:
        """The keys above the one that runs which the call has and does not use, each the first time."""
        present = (self.arguments | self.included) & ceiling
        skipped = []
        for key in reversed(self.keys.keys_for_backend(self.keys.backend_index(present))):
            functionality = self.keys.bits[key] & ~self.keys.backend_bits
            if functionality <= bits:
                break
            if present & functionality and key not in self._reported:
                source = next((each.name for each in self.exclusions if each.bits & functionality), None)
                skipped.append(Skipped(key, f"excluded by {source}" if source else "fallthrough"))
        self._reported.update([each.key for each in skipped], [self.keys.highest(bits)])
        return tuple(skipped)

    def _assumed_step(self) -> str | None:
        """The last of the user's own kernels that was only assumed to go on."""
        for step in reversed(self.steps):
            slot = self.operator.stored_slot(step.key)
            if step.assumed and slot and not slot.registered.builtin:
                return step.key
        return None

    def _enter_python_handler(self) -> str | None:
        """The top mode takes the call and is off the stack meanwhile; with none, a tensor's class does."""
        mode = self.modes.pop() if self.modes else None
        above = self.keys.all_bits & ~(self.keys.below(names.PYTHON) | self.keys.bits[names.PYTHON])
        self.exclusions.append(
            KeySource("the Python fallback", above & ~self.keys.bits[names.PYTHON_DISPATCHER])
        )
        is_fake = mode == "fake" or (mode is None and any("fake" in each.traits for each in self.tensors))
        if is_fake:
            self.included |= self.keys.bits[names.META]
        if is_fake or mode is None:
            self.exclusions.append(KeySource("its handler", self.keys.bits[names.PYTHON]))
        elif not self.modes:
            self.included = self.keys.without(self.included, contexts.python_bits(self.keys))
        return mode and mode.removeprefix(contexts.MODE_PREFIX)

    def _leave(self, key: str, slot: Slot, then: Continuation) -> None:
        """Adds what the kernel excludes while the rest of the call runs."""
        excluded = (
            self.keys.bits[key] if then == "recall" and not (key == names.PYTHON and slot.is_fallback) else 0
        )
        is_generated = slot.registered.builtin and not slot.is_fallback
        if slot.registered.kernel.backward or (is_generated and self.keys.is_autograd(key)):
            excluded |= contexts.autograd_bits(self.keys)
        if is_generated and key == names.INPLACE_OR_VIEW:
            excluded |= contexts.autograd_bits(self.keys) | self.keys.bits[key]
        self.exclusions.append(KeySource(f"the {key} kernel", excluded))

    def _requested_device(self, key: str) -> int:
        if key != names.BACKEND_SELECT or not self.is_factory:
            return 0
        return self.keys.bits_of(tensor.backend_key for tensor in self.situation.tensors)


def _step(
    key: str,
    slot: Slot | None,
    skipped: tuple[Skipped, ...],
    then: Continuation | None = None,
    assumed: bool = False,
    mode: str | None = None,
) -> Step:
    if slot is None:
        return Step(key, None, None, skipped=skipped)
    registered = slot.registered
    return Step(
        key, slot.label, slot.debug, assumed, mode, registered.kernel.name, registered.key, then, skipped
    )
