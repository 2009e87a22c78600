"""A Python kernel or fake returns another number of values than the schema, or None for a tensor.

The call fails, or gives results that its caller cannot use. A function given to `register_autograd` must
return a gradient or None for each positional argument. It is an error if every way out of the function is
wrong, and a warning if one branch is.

Bad:

```python
@custom_op("acme::bounds", mutates_args=())
def bounds(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.min(), x.max()

bounds.register_fake(lambda x: x.new_empty(()))
```

Good:

```python
@custom_op("acme::bounds", mutates_args=())
def bounds(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.min(), x.max()

bounds.register_fake(lambda x: (x.new_empty(()), x.new_empty(())))
```

This fails after the bad example, and works after the good one:

```python
torch.compile(lambda x: bounds(x)[1], backend="aot_eager", fullgraph=True)(torch.ones(2))
```
"""

from collections.abc import Iterator
from functools import partial

from opreg.diagnostics import Location, Related, counted
from opreg.lint.context import CandidateSchema, LintContext
from opreg.lint.findings import against_schemas, at, kernel_title
from opreg.lint.parameters import fewest_passed, positional_arguments
from opreg.lint.rule import RuleSpec
from opreg.loader import PlannedImpl
from opreg.model.assumptions import Assumption
from opreg.model.bodies import Return
from opreg.model.findings import Finding
from opreg.schema import OperatorName, Schema

_IS_TAKEN = Assumption("runs", "Some call takes that branch.")
_PASSES_ALL = Assumption("runs", "Some call passes a value other than the default for the last argument.")
_NEEDS_TENSOR = Assumption("runs", "Some caller uses that result as a tensor.")


def check(context: LintContext) -> Iterator[Finding]:
    served: dict[Location, set[OperatorName]] = {}
    for impl in context.written_impls:
        if function := impl.declaration.function:
            served.setdefault(function.location, set()).add(impl.name)
    for impl in context.impls:
        if (function := impl.declaration.function) and impl.dialect == "python":
            is_shared = len(served[function.location]) > 1
            yield from against_schemas(context, impl, partial(_judge, context, is_shared))


def _judge(
    context: LintContext, is_shared: bool, impl: PlannedImpl, candidate: CandidateSchema
) -> Iterator[Finding]:
    """In a function that serves several operators, a branch may be meant for another one."""
    is_backward = impl.declaration.function and impl.declaration.function.is_backward
    schema, ways_out = candidate.schema, context.body(impl, candidate).returns
    wrong = [each for each in ways_out if (_lacks_gradients if is_backward else _misfits)(each, schema)]
    is_always = len(wrong) == len(ways_out)
    wrong = wrong if is_always else [each for each in wrong if each.is_certain and not is_shared]
    if not wrong:
        return
    first, assumption = wrong[0], None
    if is_backward:
        expected = len(positional_arguments(schema))
        message = f"the backward of {impl.name} returns {_spelled(first)} for {counted(expected, 'argument')}"
        help = "return a gradient or None for each positional argument, in order"
        assumption = _PASSES_ALL if fewest_passed(schema) <= _gradients(first) < expected else None
    else:
        promised = counted(len(schema.returns), "result") if schema.returns else "no result"
        if len(schema.returns) == 1:
            promised = f"one {schema.returns[0].type}"
        message = f"{kernel_title(context, impl)} returns {_spelled(first)}, and the schema has {promised}"
        help = "make the function and the schema agree"
        # PyTorch takes None for an undefined tensor.
        is_one_tensor = [each.type.kind for each in schema.returns] == ["Tensor"]
        assumption = _NEEDS_TENSOR if first.form == "none" and is_one_tensor else None
    runs_off = first.form == "none" and first.location == context.body(impl, candidate).definition
    how = "it can end without a `return`" if runs_off else "it returns here"
    related = Related(first.location, how), Related(candidate.location, "the schema")
    yield at(impl, message, help, *related).assuming(None if is_always else _IS_TAKEN, assumption)


def _misfits(way_out: Return, schema: Schema) -> bool:
    if way_out.form == "unknown" or schema.is_varret:
        return False
    if not schema.returns:
        return way_out.form != "none"
    if len(schema.returns) > 1:
        return way_out.length != len(schema.returns)
    type = schema.returns[0].type
    if way_out.form == "none":
        return not type.is_optional and type.mentions_tensor
    return type.without_optional.kind == ("List" if way_out.form == "tensor" else "Tensor")


def _lacks_gradients(way_out: Return, schema: Schema) -> bool:
    """Autograd allows surplus Nones at the end."""
    expected, given = len(positional_arguments(schema)), _gradients(way_out)
    is_known = way_out.form not in ("unknown", "list")
    return is_known and (given < expected or given - way_out.trailing_nones > expected)


def _gradients(way_out: Return) -> int:
    return 1 if way_out.length is None else way_out.length


def _spelled(way_out: Return) -> str:
    if way_out.length is not None:
        return f"a {way_out.form} of {way_out.length}"
    return "None" if way_out.form == "none" else "one tensor"


RULE = RuleSpec("broken", "error", check, reads_bodies=True)
