"""The operator that PyTorch's generated Functionalize kernel calls in place of its own."""

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.schema import Schema

_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")


def functional_form(dispatcher: Dispatcher, operator: Operator, *, keeps_views: bool) -> Operator | None:
    """As torchgen groups them: by the base name and the arguments. None if it calls its own again."""
    if (schema := operator.schema) is None:
        return None
    stem, tags = operator.name.partition(".")[0], operator.definition.tags if operator.definition else ()
    if stem.endswith("__"):
        stem = stem.replace("::__i", "::__") if schema.arguments[0].is_written else stem
    else:
        stem = stem.removesuffix("_")
    is_view = "inplace_view" in tags or not schema.is_mutable
    copying = f"{stem}_copy".replace("_inverse_copy", "_scatter")
    stems = [copying] * (is_view and not keeps_views) + [stem, f"{stem}_functional"]
    for name in (name for each in stems for name in dispatcher.overloads(each)):
        other = dispatcher.operator(name)
        if other.schema and not other.schema.is_mutable and _inputs(other.schema) == _inputs(schema):
            return None if other is operator else other
    return None


def _inputs(schema: Schema) -> list[tuple[str, str, bool]]:
    """A factory's `out` variant takes its options from the tensor that it is given."""
    inputs = [(each.name, str(each.type), each.keyword_only) for each in schema.arguments if not each.is_out]
    has_options = {name for name, _, is_keyword in inputs if is_keyword}.issuperset(_TENSOR_OPTIONS)
    return [each for each in inputs if not (has_options and each[0] in _TENSOR_OPTIONS)]
