"""Writes repairs out as edits of the files' text."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from opreg.diagnostics import Fix, Location, TextEdit, listed
from opreg.fixes import comments, mutates_args, signatures
from opreg.fixes.texts import NoEditError, Text
from opreg.model.repairs import AddParameters, ChangeWord, DropRules, ExtendMutatesArgs, Repair, Splice, Step
from opreg.source.kinds import kind_of
from opreg.source.text import UnreadableFileError

Texts = Callable[[str], Text]


def fixes_for(repairs: Sequence[Repair], texts: Texts) -> list[Fix | None]:
    by_list: dict[Location, list[Repair]] = {}
    for each in repairs:
        if isinstance(last := each.steps[-1], ExtendMutatesArgs):
            by_list.setdefault(last.location, []).append(each)
    merged = [_with_siblings(each, by_list.get(each.steps[-1].location, [])) for each in repairs]
    fixes = {each: _fix(each, texts) for each in dict.fromkeys(merged)}
    return [fixes[each] for each in merged]


def _with_siblings(repair: Repair, siblings: list[Repair]) -> Repair:
    """Two edits of one `mutates_args` would collide, so each adds all the names that are as safe."""
    if not isinstance(last := repair.steps[-1], ExtendMutatesArgs):
        return repair
    steps = dict.fromkeys(step for each in siblings if each.safe >= repair.safe for step in each.steps)
    added = tuple(name for each in steps if isinstance(each, ExtendMutatesArgs) for name in each.added)
    splices = (each for each in steps if isinstance(each, Splice))
    return Repair(f"mark {listed(added)} as mutated", (*splices, replace(last, added=added)), repair.safe)


def _fix(repair: Repair, texts: Texts) -> Fix | None:
    try:
        edits = dict.fromkeys(edit for step in repair.steps for edit in _edits(step, texts))
    except (NoEditError, UnreadableFileError):
        return None
    breaks_a_call = any(
        isinstance(each, AddParameters) and signatures.is_called_directly(each, texts(each.location.path))
        for each in repair.steps
    )
    in_order = sorted(edits, key=lambda each: each.location)
    return Fix(repair.message, tuple(in_order), repair.safe and not breaks_a_call)


def _edits(step: Step, texts: Texts) -> list[TextEdit]:
    text = texts(step.location.path)
    start, _ = text.span(step.location)
    match step:
        case Splice() if text.at(step.location) == step.old:
            # A macro that makes a string of bare words often uses them as code too.
            if kind_of(text.path) == "c++" and not text.is_in_cpp_string(start + step.start):
                raise NoEditError
            return [text.edit(start + step.start, start + step.end, step.text)]
        case ChangeWord() if found := [*re.finditer(rf"\b{re.escape(step.old)}\b", text.at(step.location))]:
            return [text.edit(start + found[-1].start(), start + found[-1].end(), step.new)]
        case ExtendMutatesArgs():
            return mutates_args.extend(step, texts)
        case AddParameters():
            return signatures.add(step, text)
        case DropRules():
            return [comments.drop(step, text)]
    raise NoEditError
