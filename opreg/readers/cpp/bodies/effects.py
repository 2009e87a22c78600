"""What a stretch of code does to the arguments."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from opreg.model.bodies import ArgumentEffect, Chain, Handover, Verdict
from opreg.readers.cpp.bodies.chains import Step, chain_to


class Event(NamedTuple):
    kind: Literal["written", "escapes", "data access", "handover"]
    argument: int
    operator: str = ""
    position: int = 0


class Witness(NamedTuple):
    """The last step of the chain that shows an event."""

    step: Step
    assumptions: tuple[str, ...]

    def assuming(self, sentences: Sequence[str]) -> "Witness":
        return Witness(self.step, tuple(dict.fromkeys((*self.assumptions, *sentences))))


class Effects(dict[Event, Witness]):
    """For each event, its first witness among those with the fewest assumptions."""

    def add(self, event: Event, witness: Witness) -> None:
        if event not in self or len(witness.assumptions) < len(self[event].assumptions):
            self[event] = witness

    def include(self, other: "Effects", assumptions: Sequence[str] = ()) -> None:
        for event, witness in other.items():
            self.add(event, witness.assuming(assumptions) if assumptions else witness)

    def include_one_of(
        self, ways: "Sequence[Effects]", assumption: Sequence[str], *, are_rivals: bool
    ) -> None:
        """Only one of the ways is compiled, so what not all of them do gets the assumption.

        Rivals are definitions of one name. Where they write different arguments, those only escape.
        """
        writing = [way for way in ways if any(event.kind == "written" for event in way)]
        for way in ways:
            for event, witness in way.items():
                if all(event in other for other in ways):
                    is_certain = all(not other[event].assumptions for other in ways)
                    self.add(
                        event, witness if is_certain or witness.assumptions else witness.assuming(assumption)
                    )
                elif are_rivals and event.kind == "written" and any(event not in other for other in writing):
                    self.add(event._replace(kind="escapes"), witness)
                else:
                    self.add(event, witness.assuming(assumption))

    def on(self, index: int, *, is_complete: bool) -> ArgumentEffect:
        written, escapes = self._chain(Event("written", index)), self._chain(Event("escapes", index))
        verdict: Verdict = "written" if written else "unknown"
        if is_complete and not written:
            verdict = "escapes" if escapes else "read"
        handovers = tuple(
            Handover(event.operator, event.position, chain_to(*witness))
            for event, witness in self.items()
            if event.kind == "handover" and event.argument == index
        )
        return ArgumentEffect(
            index, verdict, written or escapes, handovers, self._chain(Event("data access", index))
        )

    def _chain(self, event: Event) -> Chain | None:
        return chain_to(*self[event]) if event in self else None
