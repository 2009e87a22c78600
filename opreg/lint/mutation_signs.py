"""What a schema alone suggests about the arguments that are written, and how to mark one."""

import re

from opreg.keys import names
from opreg.lint.bodies import tensors_of
from opreg.lint.context import CandidateSchema, LintContext
from opreg.loader import PlannedDef
from opreg.schema import Schema

_OUTPUT = re.compile(r"out|output|result")
_BACKWARD = re.compile(r"backward|(^|_)(bwd|bw)(_|$)")
"""Its `out` is the forward's result, which it reads."""
_GRADIENT = re.compile(r"grad|^d_?out(put)?$")
_HAS_OTHER_EFFECT = re.compile(r"(^|_)(assert|check|dump|file|log|print|save|send)(_|$)")


def seems_idle(schema: Schema) -> bool:
    """It returns nothing and marks nothing, and its name promises no other effect."""
    has_effect = schema.returns or any(each.is_written for each in schema.arguments)
    return not (has_effect or _HAS_OTHER_EFFECT.search(schema.name.name))


def suspected_arguments(context: LintContext, planned: PlannedDef, schema: Schema) -> list[int]:
    is_opaque = context.keys_of(planned.name) - {names.META, names.COMPOSITE_IMPLICIT}
    if not is_opaque or context.is_generated(planned.name):
        return []
    tensors = tensors_of(schema)
    if seems_idle(schema):
        return [index for index, _ in tensors]
    if _BACKWARD.search(schema.name.name) or any(_GRADIENT.search(each.name) for _, each in tensors):
        return []
    return [index for index, each in tensors if _OUTPUT.fullmatch(each.name) and not each.is_written]


def how_to_mark(candidate: CandidateSchema, index: int) -> str:
    argument, planned = candidate.schema.arguments[index], candidate.planned
    if planned is None:
        return f"work on a clone of {argument.name}, as PyTorch's callers count on it to stay as it is"
    annotated = f"Tensor({free_alias_set(candidate.schema, index)}!)"
    marked = f"`{str(argument.type).replace('Tensor', annotated, 1)} {argument.name}`"
    if "(" not in planned.declaration.schema:
        return f"an inferred schema marks nothing, so write the schema out, with {marked}"
    if planned.dialect == "python":
        return f"add {argument.name} to `mutates_args`, or write {marked} in the schema"
    return f"write {marked} in the schema"


def free_alias_set(schema: Schema, index: int) -> str:
    """A name that no other argument's alias set has, or would be given. A shared one means an alias."""
    aliases = [each.alias for each in (*schema.arguments, *schema.returns) if each.alias]
    taken = {name for each in aliases for name in (each.element or each).before}
    name = f"a{index}"
    while name in taken:
        name = f"a{name}"
    return name
