"""What Python's `torch.library` refuses on top of what C++ does."""

from opreg.dispatcher import errors
from opreg.dispatcher.base import Rules
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.keys import names
from opreg.schema import Argument, Schema

_RESERVED_NAMESPACE = "prim"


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
        if operator and (new.kernel.fake or other.python_key == new.python_key):
            raise errors.DuplicateKernelError(
                f"{operator.name} already has a {new.key} kernel, and `allow_override` is off",
                help="remove one of them, or pass `allow_override=True` if this PyTorch has it",
                earlier=other.origin,
            )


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
