"""Follows the flow of statements: macros, `#if`, `if`, loops and `return`."""

from collections.abc import Callable

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.model.conditions import Atom, AtomKind, Formula, Guard, all_of, else_of, formula_of, negation
from opreg.readers.cpp import loops, values
from opreg.readers.cpp.arms import within
from opreg.readers.cpp.branches import cases, common_arm
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame
from opreg.readers.cpp.prelude import KNOWN_MACROS
from opreg.readers.cpp.reach import Reach, reach_of
from opreg.readers.cpp.syntax import (
    Handler,
    balanced,
    collapse_bodies,
    function_definitions,
    handlers,
    header_start,
    restore_bodies,
    statement_end,
    statements,
)
from opreg.readers.cpp.tokens import (
    NotUnderstoodError,
    Tokens,
    call_at,
    closing,
    find,
    looks_like_macro,
    name_at,
    quoted,
    span,
    spell,
    text_at,
)

MAX_EXITS = 32
"""Conditional `return`s in one function."""
MAX_USINGS = 32
"""Of the `using`s in one function, so many of the last count."""

_CATCHES_REFUSALS = frozenset({"...", "exception", "Error"})
_NEVER_RETURN = frozenset({"abort", "exit", "terminate", "rethrow_exception", "AT_ERROR", "TORCH_RETHROW"})
_QUESTIONS = ("findSchema", "findOp(", "hasKernelFor", "hasSchema(", "hasBackendFallbackFor", "getAllOpNames")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Flow:
    """Hands each simple statement to `execute`, with its macros expanded, once for each form that it has."""

    def __init__(
        self,
        collector: Collector,
        execute: Callable[[Tokens, Frame], None],
        matters: Callable[[Tokens, Frame], bool],
    ) -> None:
        self._collector = collector
        self._execute = execute
        self._matters = matters

    def run_whole(self, tokens: Tokens, frame: Frame) -> None:
        """Runs a declaration or a body in which `#if` may open brackets."""
        outer = within(frame.given, common_arm(tokens))
        for given, form in cases(outer, lambda case: balanced(tokens, case)):
            self.run(form, frame.under(given))

    def run(self, tokens: Tokens, frame: Frame, *, expanded: bool = False) -> None:
        unit = frame.unit
        for statement in statements(tokens, () if expanded else unit.history):
            unit.budget.spend(len(statement) // 4 + 1)
            given = within(frame.given, common_arm(statement))
            here = frame.under((*given, *(g for g in (*frame.exits, *frame.skips) if g not in given)))
            try:
                if statement[0].text == "using" and text_at(statement, 1) == "namespace":
                    frame = _using(statement, frame)
                elif not self._structured(statement, here):
                    (self._simple if expanded else self._expand)(statement, here)
                    frame = _using_a_name(statement, frame) if statement[0].text == "using" else frame
            except NotUnderstoodError as error:
                self._collector.skip(statement, here, error, _reach(frame))

    def _expand(self, statement: Tokens, frame: Frame) -> None:
        unit, first = frame.unit, statement[0].text
        if looks_like_macro(first) and first not in unit.history and first not in KNOWN_MACROS:
            unit.borrow(first)
        outline = collapse_bodies(statement)
        for given, form in cases(frame.given, lambda case: unit.expanded(outline, case)):
            code, there = restore_bodies(form), frame.under(given)
            if not frame.in_function and any(token.call for token in form):
                there = replace(there, functions={**frame.functions, **function_definitions(code)})
            self.run(code, there, expanded=True)

    def _simple(self, statement: Tokens, frame: Frame) -> None:
        tokens = statement[:-1] if statement[-1].text == ";" else statement
        self._execute(tokens, frame)
        if tokens[0].text in ("return", "break", "continue"):
            taken = formula_of(frame.given)
            exits = frame.exits if tokens[0].text == "return" else frame.skips
            if len(exits) < MAX_EXITS:
                exits.append(
                    Guard(f"no earlier {tokens[0].text}", negation(taken), span(tokens[0], tokens[0]))
                )

    def _structured(self, statement: Tokens, frame: Frame) -> bool:
        keyword = statement[0].text
        opener = header_start(statement, 0)
        if keyword == "{":
            self.run(statement[1:-1], frame.nested())
        elif keyword == "namespace" and (brace := find(statement, "{")):
            scope = (*frame.context.scope, *(token.text for token in statement[1:brace] if token.is_name))
            self.run(
                statement[brace + 1 : closing(statement, brace)],
                replace(frame, context=replace(frame.context, scope=scope)),
            )
        elif keyword == "try":
            self._try(statement, frame)
        elif keyword == "do" and spell(statement[-5:]).rstrip(";").endswith(("while(0)", "while(false)")):
            self.run(statement[1 : statement_end(statement, 1, ())], replace(frame.nested(), skips=[]))
        elif keyword in ("if", "for", "while") and opener:
            end = closing(statement, opener)
            header, body = statement[opener + 1 : end], statement[end + 1 :]
            (self._branch if keyword == "if" else self._loop)(statement, header, body, frame)
        elif keyword in ("do", "switch"):
            self._refuse(statement, frame, f"the flow of this `{keyword}` is not followed")
        else:
            return False
        return True

    def _branch(self, statement: Tokens, test: Tokens, rest: Tokens, frame: Frame) -> None:
        end = statement_end(rest, 0, frame.unit.history)
        if self._matters(frame.context.expanded(test) or test, replace(frame, library=None)):
            error = NotUnderstoodError(f"the test {quoted(test)} uses a library")
            self._collector.skip(statement, frame, error, _reach(frame))
        keyword = statement[0]
        taken = Guard(f"{keyword.text} ({spell(test)})", _truth(test, frame), span(keyword, keyword))
        for guard, body in ((taken, rest[:end]), (else_of((taken,)), rest[end + 1 :])):
            self.run(
                body, frame.nested().under(frame.given if guard.formula is True else (*frame.given, guard))
            )

    def _try(self, statement: Tokens, frame: Frame) -> None:
        """A handler runs in place of the rest of the body, so it may repeat what that failed to register."""
        end, keyword = statement_end(statement, 1, ()), statement[0]
        succeeds = Atom("flow", f"{spell(statement[:end])} throws nothing in {frame.path}")
        earlier = [Guard("try", succeeds, span(keyword, keyword))]
        clauses = handlers(statement, end)
        caught_at = _catching(clauses, frame)
        self.run(
            statement[1:end], replace(frame.nested(), caught_at=caught_at).under((*frame.given, *earlier))
        )
        for clause in clauses:
            text = f"catch ({spell(clause.parameter)})"
            matches = Atom("flow", f"{text} after {succeeds.name}")
            formula = all_of([*(negation(guard.formula) for guard in earlier), matches])
            earlier.append(Guard(text, formula, span(clause.keyword, clause.keyword)))
            self.run(clause.body, frame.nested().under((*frame.given, earlier[-1])))

    def _loop(self, statement: Tokens, header: Tokens, body: Tokens, frame: Frame) -> None:
        expanded, keyword = frame.context.expanded(header) or (), statement[0]
        rounds = loops.rounds(expanded, frame) if keyword.text == "for" else None
        if rounds is None:
            # One round with unknown values tells which statements depend on them.
            frame.forget(statement)
            if not self._matters(frame.context.expanded(statement) or statement, frame):
                return
            if self._matters(expanded or header, replace(frame, library=None)):
                raise NotUnderstoodError(f"the loop over {quoted(header)} is known only at run time")
            text = f"{keyword.text} ({spell(header)})"
            runs = Guard(text, Atom("flow", f"{text} runs in {frame.path}"), span(keyword, keyword))
            frame = frame.under((*frame.given, runs))
            rounds = [dict.fromkeys(loops.variables(expanded))]
        for variables in rounds:
            inner = replace(frame.nested(), skips=[])
            for name, value in variables.items():
                inner.bind(name, value)
            self.run(body, inner)

    def _refuse(self, statement: Tokens, frame: Frame, reason: str) -> None:
        frame.forget(statement)
        if self._matters(frame.context.expanded(statement) or statement, frame):
            raise NotUnderstoodError(reason)


def _reach(frame: Frame) -> Reach:
    return reach_of(frame.library.declaration if frame.library else None)


def _catching(clauses: list[Handler], frame: Frame) -> Location | None:
    """The handler that takes an error of PyTorch's thrown in this `try`, if the program goes on after it."""
    for clause in clauses:
        if not _CATCHES_REFUSALS.isdisjoint(token.text for token in clause.parameter):
            body = frame.context.expanded(clause.body) or clause.body
            gives_up = any(_gives_up(statement) for statement in statements(body[1:-1], ()))
            return frame.caught_at if gives_up else span(clause.keyword, clause.keyword)
    return frame.caught_at


def _gives_up(statement: Tokens) -> bool:
    call = call_at(statement)
    if call and call.name.last.endswith(("_CHECK", "_ASSERT")):
        return spell(call.arguments[0] if call.arguments else ()) in ("false", "0")
    return statement[0].text == "throw" or bool(call and call.name.last in _NEVER_RETURN)


def _using(statement: Tokens, frame: Frame) -> Frame:
    name = name_at(statement, 2)
    used = (*frame.context.used, frame.context.symbols.scope(name.parts)) if name else frame.context.used
    return replace(frame, context=replace(frame.context, used=used[-MAX_USINGS:]))


def _using_a_name(statement: Tokens, frame: Frame) -> Frame:
    name = name_at(statement, 1)
    if name is None or len(name.parts) < 2:
        return frame
    named = (*frame.context.named, name.parts)[-MAX_USINGS:]
    return replace(frame, context=replace(frame.context, named=named))


def _truth(test: Tokens, frame: Frame) -> Formula:
    operand = call_at(test, 1) or name_at(test, 1)
    if text_at(test, 0) == "!" and operand and operand.end == len(test):
        return negation(_truth(test[1:], frame))
    value = spell(values.resolved(frame.context.expanded(test) or test, frame)[0])
    # One text can mean different things in two files.
    kind: AtomKind = "dispatcher" if any(question in value for question in _QUESTIONS) else "flow"
    return _TRUTHS[value] if value in _TRUTHS else Atom(kind, f"{spell(test)} in {frame.path}")
