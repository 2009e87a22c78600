"""Judges what calls of `torch.library` need, by the facts of the base's release."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from opreg.diagnostics import Related, RuleName, counted, did_you_mean, listed
from opreg.dispatcher.facts import PythonFacts, PythonSignature
from opreg.model.assumptions import Assumption, assumption_about_handler, assumption_about_release
from opreg.model.conditions import Condition, Guard, atoms_of
from opreg.model.findings import Finding
from opreg.model.needs import CallArguments, CallNeed, FactNeed, Need

_CALL_RULE: RuleName = "invalid-api-call"


def unmet(needs: Sequence[Need], facts: PythonFacts) -> list[FactNeed]:
    """Each need that the release does not meet. A call that does not bind gets no further."""
    for need in needs:
        if isinstance(need, CallNeed) and (fault := _call_fault(need, facts)):
            return [FactNeed("nothing", "", _CALL_RULE, *fault, need.caught_at)]
    failed = [each for each in needs if isinstance(each, FactNeed) and not _is_met(each, facts)]
    return list({each.location or each.message: each for each in reversed(failed)}.values())[::-1]


def finding_for(need: FactNeed, about_statement: Finding) -> Finding:
    """`about_statement` has the operator, the statement and its condition."""
    related = about_statement.related
    if need.location and about_statement.statement:
        related = (Related(about_statement.statement, "it is registered here"),)
    elif need.function:
        related = (Related(need.function, "the function"), *related)
    return replace(
        about_statement,
        location=need.location or about_statement.location,
        message=need.message,
        help=need.help,
        related=related,
        argument=need.argument,
        subject=need.message,
    ).assuming(*_assumptions(need, about_statement.condition))


def _is_met(need: FactNeed, facts: PythonFacts) -> bool:
    if need.only_if and facts.refused.get(need.only_if.program, False) != need.only_if.is_refused:
        return True
    match need.table:
        case "nothing":
            return False
        case "programs":
            return not facts.refused.get(need.row)
        case "string_names":
            return need.row in facts.string_names or not facts.refused.get("string-annotation-of-own-name")
    return need.row in getattr(facts, need.table)


def _call_fault(need: CallNeed, facts: PythonFacts) -> tuple[str, str] | None:
    """A message and its help."""
    name = f"torch.library.{need.function}"
    if signature := facts.functions.get(name):
        fault = _binding_fault(signature, need.arguments)
        return fault and (f"`{name}` {fault[0]}", fault[1])
    if need.is_optional:
        return None
    last = name.rpartition(".")[2]
    others = [
        each for each in facts.functions if each.startswith("torch.library.") and each.endswith(f".{last}")
    ]
    help = f"there is `{others[-1]}`" if others else "correct the name, or require a PyTorch that has it"
    return f"this PyTorch has no `{name}`", help


def _binding_fault(signature: PythonSignature, given: CallArguments) -> tuple[str, str] | None:
    if signature.variadic:
        return None
    by_position = signature.positional[: given.positional]
    if given.positional > len(by_position):
        return f"takes at most {counted(len(by_position), 'argument')} by position", "name the others"
    for name in given.keywords:
        if name in by_position:
            return f"is given `{name}` twice", "leave one out"
        if name in signature.positional and name not in signature.keywords:
            return f"takes `{name}` only by position", f"leave `{name}=` out"
        if name not in signature.keywords:
            help = did_you_mean(name, signature.keywords) or "leave it out, or require a PyTorch that has it"
            return f"has no parameter `{name}` in this PyTorch", help
    present = {*by_position, *given.keywords, *signature.defaults}
    missing = dict.fromkeys(n for n in (*signature.positional, *signature.keywords) if n not in present)
    if missing and not given.unpacks:
        return f"needs {listed(f'`{name}`' for name in missing)}", "pass it"
    return None


def _assumptions(need: FactNeed, condition: Condition) -> Iterator[Assumption]:
    """Trying a function, or asking for the version first, is how code serves several releases."""
    is_about_call = need.rule == _CALL_RULE
    if need.caught_at:
        yield assumption_about_handler(need.caught_at, is_idiom=is_about_call)
    if version_test := assumption_about_release(condition):
        yield replace(version_test, kind="unintended") if is_about_call else version_test
    elif is_about_call and (tests := [each for each in condition if not _is_about_lifetime(each)]):
        # A test that opreg cannot decide may be the very one that rules the call out.
        yield Assumption(
            "runs", f"The code under `{tests[-1].text}` runs on this PyTorch, with these values."
        )


def _is_about_lifetime(guard: Guard) -> bool:
    """Whether the guard only says that a library has, or has not yet, been destroyed."""
    atoms = list(atoms_of(guard.formula))
    return bool(atoms) and all(each.kind == "flow" and each.setting is not None for each in atoms)
