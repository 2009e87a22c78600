"""What Python's `torch.library` refuses on top of what C++ does."""

from opreg.dispatcher import errors
from opreg.dispatcher.base import Rules
from opreg.dispatcher.facts import PythonFacts
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.keys import names
from opreg.schema import Argument, Schema

_RESERVED_NAMESPACE = "prim"
_TENSOR_TYPES = ("Tensor", "Tensor?", "Tensor[]", "Tensor?[]", "Tensor[]?", "Tensor?[]?")


def check_library(kind: str, namespace: str) -> None:
    if namespace == _RESERVED_NAMESPACE and kind != "IMPL":
        raise errors.InvalidLibraryError(f"the namespace {namespace} is reserved", help="choose another")


def check_key(key: str, rules: Rules) -> None:
    if key in rules.unnamed_in_python:
        raise errors.InvalidKeyError(
            f"{key} is a dispatch key, but `torch.library` does not accept its name",
            help="register this kernel from C++",
            part="key",
        )


def check_def(schema: Schema, alias_analysis: str, tags: tuple[str, ...], rules: Rules) -> None:
    if alias_analysis == "PURE_FUNCTION":
        raise errors.InvalidTagError("only C++ can ask for PURE_FUNCTION", help="leave `alias_analysis` out")
    written = [argument for argument in schema.arguments if argument.alias and argument.alias.is_write]
    checked = set(tags).intersection(rules.checked_tags)
    if "out" in checked and not (
        all(each.keyword_only for each in written) and _returns_all(schema, written)
    ):
        raise errors.InvalidTagError(
            f"the tag `out` does not fit the schema of {schema.name}",
            help="it needs mutable keyword-only Tensors, all returned in order: "
            "`(Tensor x, *, Tensor(a!) out) -> Tensor(a!)`",
        )
    if "inplace" in checked and not _is_in_place(schema, written):
        raise errors.InvalidTagError(
            f"the tag `inplace` does not fit the schema of {schema.name}",
            help="it needs the first Tensor, and no other, mutated and returned: "
            "`(Tensor(a!) x) -> Tensor(a!)`",
        )


def _is_in_place(schema: Schema, written: list[Argument]) -> bool:
    return (
        _returns_all(schema, written)
        and written == [schema.arguments[0]]
        and not written[0].keyword_only
        and str(schema.returns[0].type) == "Tensor"
    )


def _returns_all(schema: Schema, written: list[Argument]) -> bool:
    return 0 < len(written) == len(schema.returns) and all(
        str(argument.type) == "Tensor"
        and argument.alias
        and result.alias
        and result.alias.is_write
        and set(result.alias.before) == set(argument.alias.before)
        for argument, result in zip(written, schema.returns, strict=True)
    )


def check_override(operator: Operator | None, new: Registered) -> None:
    """With `allow_override=False`, a fake may hide no Meta kernel, and others no Python kernel."""
    for other in operator.state.kernels.get(new.key, ()) if operator else ():
        if (
            operator
            and (new.kernel.fake or other.python_key == new.python_key)
            and not _is_cpp(other, operator)
        ):
            raise errors.DuplicateKernelError(
                f"{operator.name} already has a {new.key} kernel, and `allow_override` is off",
                help="remove one of them, or pass `allow_override=True` if this PyTorch has it",
                earlier=other.origin,
            )


def _is_cpp(registered: Registered, operator: Operator) -> bool:
    """`custom_op` registers this kernel of a view through C++, so Python does not know of it."""
    is_view = operator.schema and not operator.schema.is_mutable
    return bool(is_view and registered.kernel.implicit and registered.key == names.INPLACE_OR_VIEW)


def takes_tensors(argument: Argument) -> bool:
    return str(argument.type) in _TENSOR_TYPES


def keyword_only_tensor(schema: Schema) -> str | None:
    return next((each.name for each in schema.arguments if each.keyword_only and takes_tensors(each)), None)


def check_operator(function: str, operator: Operator, facts: PythonFacts, *, is_custom_op: bool) -> None:
    """What `register_autograd` and `register_vmap` want of an operator's schema."""
    schema, definition, fault = operator.schema, operator.definition, None
    if not (schema and definition and function in ("register_autograd", "register_vmap")):
        return
    if function == "register_autograd":
        views = is_custom_op and not facts.refused.get("custom-op-autograd-for-view")
        fault = _why_not_functional(schema, takes_views=views)
    if not fault and not is_custom_op and (name := keyword_only_tensor(schema)):
        fault = f"takes the tensor {name} by keyword only", "move it in front of the `*`"
    if fault:
        message = f"`{function}` refuses {operator.name}, which {fault[0]}"
        raise errors.InvalidCallError(message, help=fault[1], earlier=definition.origin)


def _why_not_functional(schema: Schema, *, takes_views: bool) -> tuple[str, str] | None:
    help = "register the backward for an operator that returns new tensors"
    if schema.is_mutable:
        return "mutates an argument", help
    if any(each.alias and not each.alias.is_write for each in schema.returns):
        counts = (
            sum(str(each.type) == "Tensor" for each in side) for side in (schema.arguments, schema.returns)
        )
        return None if takes_views and set(counts) == {1} else ("returns a view", help)
    return None if schema.returns else ("returns nothing", help)


def check_meta_kernel(name: str, operator: Operator | None, new: Registered) -> None:
    noun = "fake" if new.kernel.fake else "Python Meta kernel"
    if not (operator and operator.definition):
        raise errors.FakeWithoutDefError(
            f"{name} is not defined, and a {noun} needs its def first",
            help="correct the name, or load the library that defines it earlier",
            part="text",
        )
    if composite := operator.active_kernel(names.COMPOSITE_IMPLICIT):
        raise errors.FakeOnCompositeError(
            f"{name} has a {names.COMPOSITE_IMPLICIT} kernel, so it cannot have a {noun}",
            help=f"remove the {noun}, or register that kernel at {names.COMPOSITE_EXPLICIT}",
            earlier=composite.origin,
        )
