"""Gives a fake the parameters that it lacks. A real kernel would have to use them, so it gets none."""

import keyword
from collections.abc import Sequence

from opreg.diagnostics import listed
from opreg.keys import names
from opreg.lint.context import LintContext
from opreg.lint.parameters import binding_failure, by_position, fewest_passed, positional_arguments
from opreg.loader import PlannedImpl
from opreg.model.declarations import Parameter
from opreg.model.repairs import AddParameters, FakeParameter, Repair
from opreg.schema import Argument, Schema

_WITH_LITERALS = ("int", "SymInt", "float", "bool", "str", "Scalar")


def add_parameters(context: LintContext, impl: PlannedImpl) -> Repair | None:
    function, schemas = impl.declaration.function, {each.schema for each in context.schemas_for(impl)}
    if impl.key != names.META or not (function and function.parameters) or len(schemas) != 1:
        return None
    (schema,), parameters = schemas, function.parameters
    if any(each.kind == "*args" for each in parameters) or not (found := _paired(schema, parameters)):
        return None
    pairs, is_by_name = found
    takes_any_keyword = any(each.kind == "**kwargs" for each in parameters)
    wanted: list[FakeParameter] = []
    after: list[Parameter] = []
    for index, argument in enumerate(schema.arguments):
        parameter = pairs.get(index)
        if parameter is None and argument.keyword_only and takes_any_keyword:
            continue
        after.append(parameter or _new(argument, after))
        name, is_keyword_only = after[-1].name, after[-1].kind == "keyword-only"
        wanted.append(
            FakeParameter(name, str(argument.type), is_keyword_only, not parameter, after[-1].default)
        )
    after += (each for each in parameters if each not in after)
    added = [each.name for each in wanted if each.is_new]
    if not added or len({each.name for each in after}) < len(after) or not _takes_every_call(schema, after):
        return None
    step = AddParameters(function.location, tuple(wanted))
    return Repair(f"add {listed(added)} to the fake's parameters", (step,), is_by_name)


def _paired(schema: Schema, parameters: Sequence[Parameter]) -> tuple[dict[int, Parameter], bool] | None:
    """The parameter of each argument that has one, and whether the names alone tell that."""
    indices = {each.name.strip("_"): index for index, each in enumerate(schema.arguments)}
    positional = by_position(parameters)
    found = [indices.get(each.name.strip("_"), -1) for each in positional]
    is_by_name = -1 not in found and found == sorted(set(found))
    if not is_by_name and any(index not in (-1, position) for position, index in enumerate(found)):
        return None
    pairs = dict(zip(found if is_by_name else range(len(found)), positional, strict=True))
    pairs |= {indices[e.name]: e for e in parameters if e.kind == "keyword-only" and e.name in indices}
    return pairs, is_by_name


def _new(argument: Argument, earlier: Sequence[Parameter]) -> Parameter:
    default = None
    if argument.has_default and any(map(argument.type.mentions, _WITH_LITERALS)):
        default = repr(list(argument.default) if isinstance(argument.default, tuple) else argument.default)
        default = argument.default_text if isinstance(argument.default, str) else default
    elif argument.has_default or (not argument.keyword_only and any(each.default for each in earlier)):
        default = "None"
    name = f"{argument.name}_" if keyword.iskeyword(argument.name) else argument.name
    return Parameter(
        name=name, kind="keyword-only" if argument.keyword_only else "positional", default=default
    )


def _takes_every_call(schema: Schema, parameters: Sequence[Parameter]) -> bool:
    arguments = positional_arguments(schema)
    keywords = [each for each in schema.arguments if each.keyword_only]
    required = [each.name for each in keywords if not each.has_default]
    return not (
        binding_failure(parameters, arguments, [each.name for each in keywords])
        or binding_failure(parameters, arguments[: fewest_passed(schema)], required)
    )
