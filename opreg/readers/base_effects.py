"""What a call of one of PyTorch's operators does to the tensors that it is given, by its schemas."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from opreg.schema import Schema
from opreg.schema.binding import bind_call

Passed = int | str
"""A position in a call, where the receiver of a method is 0, or a keyword."""

# Their schemas say "view", or nothing, but they return either their argument's memory or a copy.
_VIEW_OR_COPY = {
    *("contiguous", "flatten", "ravel", "reshape", "reshape_as", "to", "type_as", "pin_memory"),
    *("resolve_conj", "resolve_neg", "coalesce"),
}
# These are marked as writing, and change nothing that a kernel's caller computes with.
_HARMLESS = {"requires_grad_", "detach_", "rename_", "retain_grad", "record_stream", "_coalesced_"}
_METADATA_ONLY = {"as_strided_", "squeeze_", "swapaxes_", "swapdims_", "t_", "transpose_", "unsqueeze_"}
_METADATA_ONLY |= {"resize_", "resize_as_", "set_", "set_data"}
GIVE_OTHER_MEMORY = ("set_", "set_data")
"""After these methods, a view no longer shares the memory that it was made from."""


class CallEffect(NamedTuple):
    written: frozenset[Passed] = frozenset()
    source: Passed | None = None
    """The argument whose memory the result shares."""
    result: Literal["same", "view", "view-or-copy"] = "view"
    is_metadata_only: bool = False
    """It changes the tensor object, so on a view it leaves the viewed tensor as it is."""


def effect_of_call(
    overloads: Sequence[Schema], positional: int, keywords: Collection[str] = ()
) -> CallEffect:
    """What all overloads that fit the call agree on. If none fits, as with `x.view(2, 3)`, all count."""
    bindings = [(schema, bind_call(schema, positional, keywords)) for schema in overloads]
    effects = [_effect(schema, binding.sources) for schema, binding in bindings if not binding.mismatch]
    if not effects:
        fitting = [s for s in overloads if not any(a.keyword_only and a.is_written for a in s.arguments)]
        effects = [_effect(schema, [0][:positional]) for schema in fitting]
    if not effects:
        return CallEffect()
    first = effects[0]
    return first._replace(
        written=first.written.intersection(*(each.written for each in effects)),
        source=first.source if all(each.source == first.source for each in effects) else None,
    )


def gives_list(overloads: Sequence[Schema]) -> bool:
    return all(each.returns and each.returns[0].type.is_list for each in overloads)


def _effect(schema: Schema, sources: Sequence[Passed | None]) -> CallEffect:
    name = schema.name.name
    passed = [(a, source) for a, source in zip(schema.arguments, sources, strict=False) if source is not None]
    written = frozenset(source for a, source in passed if a.is_written and name not in _HARMLESS)
    if name in _VIEW_OR_COPY and passed:
        return CallEffect(written, passed[0][1], "view-or-copy")
    if len(schema.returns) == 1 and schema.returns[0].is_aliased:
        for argument, source in passed:
            if argument.is_aliased:
                return CallEffect(
                    written, source, "same" if argument.is_written else "view", name in _METADATA_ONLY
                )
    return CallEffect(written, is_metadata_only=name in _METADATA_ONLY)
