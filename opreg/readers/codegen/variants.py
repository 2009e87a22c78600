"""The schemas that torchgen derives for an entry's `autogen` names."""

import re
from collections.abc import Callable
from string import ascii_lowercase

from msgspec.structs import replace

from opreg.schema import Alias, Argument, OperatorName, Schema

_AUGMENTED = re.compile(r"__i(add|sub|mul|div|mod|pow|lshift|rshift|and|xor|or)__")
_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")


def is_inplace(name: str) -> bool:
    if re.fullmatch(r"__[^_]+__", name):
        return bool(_AUGMENTED.fullmatch(name))
    return name.endswith("_")


def derived_variants(schema: Schema) -> list[Schema]:
    """Its `out=` and functional variants, as far as it has them and is not one itself."""
    variants = [_out_variant(schema), _functional_variant(schema)]
    return [variant for variant in variants if variant is not None]


def _out_variant(schema: Schema) -> Schema | None:
    if any(argument.is_out for argument in schema.arguments):
        return None
    name = schema.name
    out_name = OperatorName(
        name.namespace, base_name(name), f"{name.overload}_out" if name.overload else "out"
    )
    if is_inplace(name.name):
        return _out_variant_of_inplace(schema, out_name)

    used = {each for argument in schema.arguments for each in _alias_sets(argument)}
    letters = [letter for letter in ascii_lowercase if letter not in used]
    if len(schema.returns) > len(letters):
        return None
    outs = tuple(
        _out_argument(result, "out" if len(schema.returns) == 1 else f"out{index}", letters[index])
        for index, result in enumerate(schema.returns)
        if result.type.mentions_tensor
    )
    if all(result.type.kind == "Tensor" for result in schema.returns):
        returns = tuple(replace(out, name="", keyword_only=False) for out in outs)
    else:
        returns = tuple(result for result in schema.returns if not result.type.mentions_tensor)
    arguments = schema.arguments if schema.is_mutable else _inputs(schema)
    return Schema(out_name, arguments + outs, returns) if outs else None


def _out_variant_of_inplace(schema: Schema, name: OperatorName) -> Schema | None:
    this = next((argument for argument in schema.arguments if argument.name == "self"), None)
    if this is None:
        return None
    arguments = (replace(each, alias=None) if each is this else each for each in schema.arguments)
    return Schema(name, (*arguments, replace(this, name="out", keyword_only=True)), schema.returns)


def _out_argument(result: Argument, name: str, letter: str) -> Argument:
    alias = Alias((letter,), (letter,), is_write=True)
    if result.type.without_optional.is_list:
        alias = Alias(is_write=True, element=alias)
    return Argument(name, result.type, keyword_only=True, alias=alias)


def _functional_variant(schema: Schema) -> Schema | None:
    """What it writes to becomes further results."""
    written = [argument for argument in schema.arguments if argument.is_written]
    if not written:
        return None
    written.sort(key=lambda argument: (argument.name != "self", not argument.is_out))
    returned = {result.alias for result in schema.returns}
    returns = [replace(result, alias=None) for result in schema.returns]
    returns += (Argument(f"{each.name}_out", each.type) for each in written if each.alias not in returned)
    keeps_name = not is_inplace(schema.name.name) and not any(argument.is_out for argument in written)
    name = base_name(schema.name) + "_functional" * keeps_name
    return Schema(replace(schema.name, name=name), _inputs(schema), tuple(returns))


def _inputs(schema: Schema) -> tuple[Argument, ...]:
    """The arguments without annotations, `out=` arguments and the four tensor options."""
    options = tensor_options(schema)
    return tuple(
        replace(each, alias=None) for each in schema.arguments if not each.is_out and each not in options
    )


def tensor_options(schema: Schema) -> tuple[Argument, ...]:
    """The four arguments that C++ takes as one `TensorOptions`, if it has them."""
    names = tuple(argument.name if argument.keyword_only else "" for argument in schema.arguments)
    for start in range(len(names)):
        if names[start : start + len(_TENSOR_OPTIONS)] == _TENSOR_OPTIONS:
            return schema.arguments[start : start + len(_TENSOR_OPTIONS)]
    return ()


def grouped_with(operator: str, overloads_of: Callable[[str], list[Schema]]) -> list[str]:
    """The operator and the variants that torchgen treats as one with it, which takes an `out=` among them."""
    own = [each for each in overloads_of(operator.partition(".")[0]) if str(each.name) == operator]
    if not own:
        return [operator]
    namespace, base = own[0].name.namespace, base_name(own[0].name).removesuffix("_functional")
    names = (base, f"{base}_", f"{base}_functional", base.replace("__", "__i", 1))
    candidates = (each for name in dict.fromkeys(names) for each in overloads_of(f"{namespace}::{name}"))
    group = [each for each in candidates if _family(each) == _family(own[0])]
    has_out = any(argument.is_out for each in group for argument in each.arguments)
    return [operator, *(str(each.name) for each in group if has_out and each != own[0])]


def _family(schema: Schema) -> object:
    """Equal for an operator's functional, in-place, mutating and `out=` variants, and for no others."""
    functional = _functional_variant(schema) or schema
    name = base_name(schema.name).removesuffix("_functional")
    inputs = tuple((each.name, each.type, each.size, each.keyword_only) for each in _inputs(schema))
    return name, inputs, tuple(each.type for each in functional.returns)


def base_name(name: OperatorName) -> str:
    if augmented := _AUGMENTED.fullmatch(name.name):
        return f"__{augmented[1]}__"
    return name.name[:-1] if is_inplace(name.name) else name.name


def _alias_sets(argument: Argument) -> tuple[str, ...]:
    alias = argument.alias
    return () if alias is None else alias.before + (alias.element.before if alias.element else ())
