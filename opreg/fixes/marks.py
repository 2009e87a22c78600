"""Marks an argument as mutated."""

import re
from string import ascii_lowercase

from opreg.fixes.splices import splices_for
from opreg.keys import names
from opreg.lint.context import Def, LintContext
from opreg.lint.mutation_signs import free_alias_set
from opreg.model.findings import Finding
from opreg.model.repairs import ExtendMutatesArgs, Repair, Step
from opreg.schema import SchemaError
from opreg.schema.parser import spans_in
from opreg.source.lines import overlap

_UNMARKED = re.compile(r"Tensor\b(?!\s*[(!])")
_ALIASED = re.compile(r"Tensor\s*\(\s*\w+(?=\s*\)[\s?]*\w)")
_SHORT_MARK = re.compile(r"Tensor\s*!")


def mark(context: LintContext, finding: Finding) -> Repair | None:
    defs = context.defs_of(finding.operator) if finding.operator else []
    definition = next((each for each in defs if each.planned.location == finding.statement), None)
    if definition is None or _has_formula(context, definition):
        return None
    # PyTorch refuses a mark in a def that asks for another alias analysis.
    if definition.planned.declaration.alias_analysis not in (None, "", "FROM_SCHEMA"):
        return None
    index = [each.name for each in definition.schema.arguments].index(finding.argument or "")
    if not (steps := _steps(definition, index)):
        return None
    is_safe = _stays_compilable(definition, index) and definition.planned.declaration.on_repeat != "compare"
    return Repair(f"mark {finding.argument} as mutated", tuple(steps), is_safe)


def _steps(definition: Def, index: int) -> list[Step] | None:
    planned, arguments = definition.planned, definition.schema.arguments
    declaration = planned.declaration
    if (insertion := _insertion(definition, index)) is None:
        return None
    at, text = insertion
    splices = splices_for(planned, at, at, text)
    # A macro's argument or a variable can spell the type of several arguments.
    if any(
        sum(overlap(e.location, splice.location) for e in declaration.pieces) > 1 for splice in splices or ()
    ):
        return None
    if splices and not declaration.custom_op:
        return [*splices]
    is_written_out = any(each.offset < at <= each.end for each in declaration.pieces)
    is_inferred = declaration.is_inferred if declaration.custom_op else not is_written_out
    if planned.dialect != "python" or not (splices or is_inferred):
        return None
    marked = tuple(each.name for each in arguments if each.is_written)
    added = (arguments[index].name,)
    return [
        *(splices or ()),
        ExtendMutatesArgs(planned.location, marked, added, declaration.origin.source, is_inferred),
    ]


def _insertion(definition: Def, index: int) -> tuple[int, str] | None:
    text = definition.planned.declaration.schema
    try:
        span = spans_in(text).arguments[index]
    except SchemaError:  # The schema is inferred from a C++ function.
        return None
    if aliased := _ALIASED.match(text, *span):
        return aliased.end(), "!"
    if not (plain := _UNMARKED.match(text, *span)) or definition.schema.arguments[index].is_aliased:
        return None
    if definition.planned.declaration.on_repeat == "compare":
        # torchgen takes only single letters.
        free = [each for each in ascii_lowercase if not re.search(rf"\({each}\b", text)]
        return (plain.end(), f"({free[index]}!)") if index < len(free) else None
    return plain.end(), "!" if _SHORT_MARK.search(text) else f"({free_alias_set(definition.schema, index)}!)"


def _has_formula(context: LintContext, definition: Def) -> bool:
    """`register_autograd` refuses an operator that mutates."""
    impls = (each.declaration for each in context.inventory.impls_for(definition.name))
    return any(each.made_by == "register_autograd" or each.kernel.backward for each in impls)


def _stays_compilable(definition: Def, index: int) -> bool:
    """Functionalization takes an operator that mutates only if it returns nothing but new tensors."""
    schema = definition.schema
    if schema.arguments[index].is_aliased or names.FUNCTIONALIZE in definition.operator.state.kernels:
        return False
    return schema.is_mutable or all(e.type.kind == "Tensor" and not e.is_aliased for e in schema.returns)
