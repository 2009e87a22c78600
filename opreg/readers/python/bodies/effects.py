"""Collects what happens to each argument while a body is read."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from opreg.diagnostics import Location, Related
from opreg.model.bodies import ArgumentEffect, Chain, Handover, ReturnedArgument
from opreg.readers.python.bodies.paths import ALWAYS, is_absent, is_feasible, options_of
from opreg.readers.python.bodies.values import Answers, Items, Memory, Question, Unknown, Value, memories_in

_MAX_HANDOVERS = 16
_LONGEST_QUOTE = 60
_IS_PICKED = "Some call takes the branch that picks the argument, and then gets there."
_ABOUT_TRACING = re.compile(r"meta\b|fake|compil|trac(e|ing)|dynamo|export", re.IGNORECASE)


@lru_cache(maxsize=256)
def _text_of(node: ast.AST) -> str:
    return " ".join(ast.unparse(node).split())


def quoted(node: ast.AST) -> str:
    text = _text_of(node)
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


class Effects:
    def __init__(self) -> None:
        self.path: Answers = ALWAYS
        """What is known on the way to the code that is being read."""
        self.assumptions: tuple[str, ...] = ()
        """What is assumed for that code to run at all."""
        self.tests: dict[Question, ast.AST] = {}
        """The code that first asked each question, in order."""
        self._restored: set[int] = set()
        """The arguments into which an earlier copy of them is written back."""
        self._write_counts: Counter[int] = Counter()
        self._returned: list[ReturnedArgument] = []
        self._returned_copies: set[int] = set()
        self.reaches_triton = False
        self._writes: dict[int, Chain] = {}
        self._escapes: dict[int, Chain] = {}
        self._accesses: dict[int, Chain] = {}
        self._handovers: dict[int, dict[tuple[str, int | str], Handover]] = {}

    def write(self, target: Value | None, where: Location, how: str = "written here") -> None:
        for memory in self._reached(target):
            self._write_counts[memory.index] += 1
            if memory.is_doubtful:
                self.escape(memory, where, "may be written here")
            else:
                _keep_surest(self._writes, memory.index, self._chain(memory, where, how))

    def copy_of(self, memory: Memory) -> Unknown:
        return Unknown("data", "tensor", (memory.index, self._write_counts[memory.index]))

    def note_restoring(self, target: Value, source: Value | None) -> None:
        """Writing back a copy from before another write may undo that one."""
        written = {each.index for each in memories_in(target)}
        for _, each in options_of(source, self.path) if source else ():
            index, count = each.copy_of if isinstance(each, Unknown) and each.copy_of else (-1, 0)
            if index in written and count < self._write_counts[index]:
                self._restored.add(index)

    def escape(self, value: Value | None, where: Location, how: str) -> None:
        for memory in memories_in(value):
            self._escapes.setdefault(memory.index, Chain((*memory.steps, Related(where, how))))

    def access_data(self, memory: Memory, where: Location, how: str = "its data is taken here") -> None:
        """Notes that the data pointer is taken, unless a test on the way may keep tracing out."""
        tests = (self.tests[question] for question, _ in self.path if question in self.tests)
        if memory.index in self._accesses or any(_ABOUT_TRACING.search(_text_of(each)) for each in tests):
            return
        self._accesses[memory.index] = self._chain(memory, where, how)

    def hand_over(self, value: Value, operator: str, parameter: int | str, where: Location) -> None:
        for memory in self._reached(value):
            known = self._handovers.setdefault(memory.index, {})
            if memory.is_doubtful or len(known) >= _MAX_HANDOVERS:
                self.escape(memory, where, f"may be passed to {operator}")
                continue
            chain = self._chain(memory, where, f"passed to {operator}")
            earlier = known.get((operator, parameter))
            if not earlier or len(chain.assumptions) < len(earlier.chain.assumptions):
                known[operator, parameter] = Handover(operator, parameter, chain)

    def give_back(self, value: Value, where: Location) -> None:
        """Notes the arguments among the values that the kernel returns."""
        if self._asks_about_sharing():
            return
        options = options_of(value, self.path)
        if len(options) > 1 and any(isinstance(each, Items) for _, each in options):
            path = self.path
            for answers, each in options:
                self.path = path | answers
                self.give_back(each, where)
            self.path = path
            return
        results = value.values if isinstance(value, Items) and value.form == "tuple" else (value,)
        for _, each in (option for part in results for option in options_of(part, self.path)):
            self._returned_copies.update(
                each.copy_of[:1] if isinstance(each, Unknown) and each.copy_of else ()
            )
        for result, memory in ((n, each) for n, part in enumerate(results) for each in self._reached(part)):
            if memory.kind in ("tensor", "list") and not memory.is_doubtful:
                chain = self._chain(memory, where, "returned here")
                self._returned.append(ReturnedArgument(memory.index, chain, memory.is_view, result))

    @property
    def returned(self) -> tuple[ReturnedArgument, ...]:
        """Where one branch returns a clone, its test is probably there to catch the argument."""
        copied = self._returned_copies
        return tuple(
            e for e in self._returned if not (e.index in copied and _IS_PICKED in e.chain.assumptions)
        )

    def effect_on(self, index: int, *, is_complete: bool) -> ArgumentEffect:
        write = self._writes.get(index)
        effect = ArgumentEffect(
            index,
            "read" if is_complete else "unknown",
            handovers=tuple(self._handovers.get(index, {}).values()),
            data_access=self._accesses.get(index),
        )
        if write and index not in self._restored:
            return replace(effect, verdict="written", chain=write)
        chain = write or self._escapes.get(index)
        return replace(effect, verdict="escapes", chain=chain) if chain and is_complete else effect

    def _reached(self, value: Value | None) -> Iterator[Memory]:
        """The arguments that a value can be here. The tests that choose among them may hang together."""
        options = options_of(value, self.path) if value else ()
        is_merged = len({option.index for _, option in options if isinstance(option, Memory)}) > 1
        for answers, option in options:
            is_callers_choice = all(question.origin == "argument" for question, _ in answers)
            parts = option.values if isinstance(option, Items) else ()
            held = [option] if isinstance(option, Memory) else [m for p in parts for m in self._reached(p)]
            for memory in held if held and is_feasible(self.path | answers) else ():
                if (is_absent(memory.index), True) in self.path | answers:
                    continue
                if len(options) > 1:
                    memory = replace(memory, is_plain=False)
                is_tested = memory.may_be_copy and self._asks_about_sharing()
                if is_tested or any(question.origin == "sharing" for question, _ in answers):
                    yield replace(memory, is_doubtful=True)
                elif is_callers_choice:
                    yield memory
                elif is_merged and any(question.origin == "other" for question, _ in answers):
                    yield replace(memory, is_doubtful=True)
                else:
                    yield memory.assuming(_IS_PICKED)

    def _asks_about_sharing(self) -> bool:
        """The code on this path may have made sure that a tensor is not the argument."""
        return any(question.origin == "sharing" for question, _ in self.path)

    def _chain(self, memory: Memory, where: Location, how: str) -> Chain:
        doubted = {question for question, _ in self.path if question.origin == "other"}
        test = next((self.tests[each] for each in reversed(self.tests) if each in doubted), None)
        assumptions = memory.assuming(*self.assumptions).assumptions
        is_plain = memory.is_plain and not (memory.steps or memory.may_be_copy)
        if doubted:
            assumptions += (f"{quoted(test) if test else 'What was not read'} lets a call get there.",)
        return Chain((*memory.steps, Related(where, how)), assumptions, is_plain)


def _keep_surest(chains: dict[int, Chain], index: int, chain: Chain) -> None:
    known = chains.get(index)
    if not known or (len(chain.assumptions), len(chain.steps)) < (len(known.assumptions), len(known.steps)):
        chains[index] = chain
