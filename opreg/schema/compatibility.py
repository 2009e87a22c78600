"""Whether a change to a schema breaks existing calls, by PyTorch's rule of backward compatibility."""

from collections.abc import Iterator

from opreg.schema.model import Alias, Argument, Schema, with_bare_marks
from opreg.schema.subtyping import is_subtype


def breaking_change(old: Schema, new: Schema) -> str | None:
    """Why calls written for `old` break under `new`, as a clause; None if they do not."""
    return next(_breaks(old, new), None)


def _breaks(old: Schema, new: Schema) -> Iterator[str]:
    if old.name != new.name:
        yield f"the operator is now named {new.name}"
    if (old.is_vararg, old.is_varret) != (new.is_vararg, new.is_varret):
        yield "a `...` was added or removed"
    if len(old.returns) != len(new.returns):
        yield f"the number of returns went from {len(old.returns)} to {len(new.returns)}"
    names = {argument.name for argument in new.arguments}
    if len(new.arguments) < len(old.arguments):
        gone = next((argument for argument in old.arguments if argument.name not in names), old.arguments[-1])
        yield f"argument {gone.name} was removed"
    for position, (was, now) in enumerate(zip(old.returns, new.returns, strict=False), 1):
        yield from _changes(f"return {position}", was, now, is_return=True)
    yield from _argument_breaks(old.arguments, new.arguments)


def _argument_breaks(old: tuple[Argument, ...], new: tuple[Argument, ...]) -> Iterator[str]:
    """New arguments may come in before the first out argument; those from there on are matched up apart."""
    old_out, new_out = _first_out(old), _first_out(new)
    for was, now in zip(old[:old_out], new, strict=False):
        yield from _changes(f"argument {was.name}", was, now)
    for added in new[old_out:new_out]:
        if not added.has_default:
            yield f"the new argument {added.name} has no default"
    for was, now in zip(old[old_out:], new[new_out:], strict=False):
        yield from _changes(f"argument {was.name}", was, now)
    for was in old[old_out + len(new) - new_out :]:
        yield f"{was.name} is no longer among the out arguments"


def _first_out(arguments: tuple[Argument, ...]) -> int:
    return next((position for position, argument in enumerate(arguments) if argument.is_out), len(arguments))


def _changes(subject: str, was: Argument, now: Argument, *, is_return: bool = False) -> Iterator[str]:
    if was.name != now.name:
        if is_return:
            yield f"{subject} was {was.name or 'unnamed'} and is now {now.name or 'unnamed'}"
        else:
            yield f"{subject} was renamed, or its place is now taken by {now.name}"
    narrow, wide = (now, was) if is_return else (was, now)
    fits = is_subtype(narrow.type.erased, wide.type.erased)
    if not fits or was.size != now.size or not _same_alias(was.alias, now.alias):
        yield with_bare_marks(f"{subject} went from {was.type_text} to {now.type_text}")
    if now.keyword_only and not was.keyword_only:
        yield f"{subject} is now keyword-only"
    if was.has_default and not now.has_default:
        yield f"{subject} lost its default"
    elif was.has_default and not _same_default(was, now):
        yield f"the default of {subject} went from {was.default_text} to {now.default_text}"


def _same_alias(one: Alias | None, other: Alias | None) -> bool:
    if one is None or other is None:
        return one is other
    same_sets = set(one.before) == set(other.before) and set(one.after) == set(other.after)
    return same_sets and one.is_write == other.is_write and _same_alias(one.element, other.element)


def _same_default(was: Argument, now: Argument) -> bool:
    """1, 1.0 and True all differ, and so do a device and its name."""
    same_kind = type(was.default) is type(now.default) and (was.type.kind == "Device") == (
        now.type.kind == "Device"
    )
    return same_kind and was.default == now.default
