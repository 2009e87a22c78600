"""What PyTorch's functions, and a tensor's attributes and methods, do with an argument's memory."""

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.model.bodies import BaseOperators
from opreg.readers.base_effects import effect_of_call, gives_list
from opreg.readers.python.bodies.effects import Effects
from opreg.readers.python.bodies.paths import mapped, one_of, outcomes
from opreg.readers.python.bodies.values import Arguments, Constant, Items, Memory, Unknown, Value
from opreg.schema import Schema

_VIEW_ATTRIBUTES = {"T", "mT", "H", "mH", "data", "real", "imag"}
_CONVERSIONS = {"to", "type", "type_as", "cpu", "cuda", "xpu", "npu", "pin_memory"}
_CONVERSIONS |= {"float", "double", "half", "bfloat16", "int", "long", "short", "char", "byte", "bool"}
_QUERIES = {"dim", "element_size", "get_device", "ndimension", "nelement", "numel", "storage_offset"}
_ABOUT_SHARING = {"is_set_to", "_is_view", "_is_alias_of"}
_ONLY_READING = {"tolist", "new", "new_tensor", "share_memory_", "size", "stride", "item"}
_READING_MODULES = ("torch.nn.functional.", "torch.cuda.", "torch._check", "torch.is_", "torch.compiler.")
_OPERATOR_PREFIXES = {"torch": "", "torch.Tensor": "", "torch.nn.functional": "", "torch._C._nn": ""}
_OPERATOR_PREFIXES |= {f"torch.{name}": f"{name}_" for name in ("linalg", "fft", "special")}
_IN_PLACE_POSITIONS = dict.fromkeys(("relu", "relu6", "selu", "silu", "mish", "hardswish", "hardsigmoid"), 1)
_IN_PLACE_POSITIONS |= {"elu": 2, "celu": 2, "leaky_relu": 2, "dropout": 3, "hardtanh": 3, "threshold": 3}
# The collectives that fill their first argument on every rank.
_COLLECTIVES = {"all_reduce", "all_gather", "all_gather_into_tensor", "all_to_all", "all_to_all_single"}
_COLLECTIVES |= {"reduce_scatter", "reduce_scatter_tensor", "recv", "irecv"}


def attribute_of(tensor: Memory, name: str) -> Value:
    if name in _VIEW_ATTRIBUTES:
        return tensor.viewed()
    if name == "ctypes":
        return replace(tensor, kind="array", is_doubtful=True)
    return Unknown("sharing" if name == "_base" else "data", "int" if name in ("shape", "ndim") else None)


def view_or_copy(tensor: Memory, function: str) -> Memory:
    return replace(tensor.viewed(), may_be_copy=True).assuming(f"`{function}` makes no copy of it.")


def indexed(tensor: Memory, index: Value) -> Value:
    """Indexing by a tensor or a list copies."""
    if tensor.kind == "list":
        return (
            tensor
            if index == Constant(slice)
            else replace(tensor, kind="tensor", is_optional=False, is_plain=False)
        )
    parts = index.values if isinstance(index, Items) and index.form == "tuple" else (index,)
    if all(map(_is_basic_index, parts)):
        is_plain = tensor.is_plain and all(isinstance(each, Constant) for each in parts)
        view = replace(tensor.viewed(), is_plain=is_plain)
        may_be_number = tensor.kind == "array" and Constant(slice) not in parts
        return view.assuming("The array's item is an array too, and no number.") if may_be_number else view
    if any(isinstance(each, Memory | Items) or getattr(each, "kind", None) == "tensor" for each in parts):
        return Unknown("data", "tensor")
    return replace(tensor.viewed(), is_doubtful=True)


def _is_basic_index(index: Value) -> bool:
    if isinstance(index, Constant):
        return not isinstance(index.value, bool)
    return isinstance(index, Unknown) and index.kind == "int"


class PyTorch:
    def __init__(self, effects: Effects, operators: BaseOperators) -> None:
        self._effects = effects
        self._operators = operators

    def method(self, tensor: Memory, name: str, arguments: Arguments, where: Location) -> Value:
        if name in ("data_ptr", "const_data_ptr", "numpy"):
            self._effects.access_data(tensor, where)
            return replace(tensor.viewed(), kind="array" if name == "numpy" else "pointer", is_plain=False)
        if name in _ABOUT_SHARING:
            return Unknown("sharing")
        if name in ("untyped_storage", "storage"):
            return replace(tensor.viewed(), kind="pointer", is_doubtful=True)
        if name in _QUERIES or name in ("size", "stride"):
            return Unknown("data", "int")
        if name in _ONLY_READING or name.startswith("is_"):
            return Unknown("data")
        if name == "clone":
            return self._effects.copy_of(tensor)
        if name in _CONVERSIONS:
            is_copy = arguments.get("copy") == Constant(True)
            return Unknown("data", "tensor") if is_copy else replace(tensor.viewed(), is_doubtful=True)
        if name == "copy_":
            self._effects.note_restoring(tensor, arguments.get(0))
        return self.method_of_other(name, arguments.after(tensor), where)

    def method_of_other(self, name: str, arguments: Arguments, where: Location) -> Value:
        """The receiver, which comes first, is taken for a tensor."""
        if name in _CONVERSIONS or name in _ONLY_READING or name in _QUERIES:
            return Unknown("data", "tensor" if name in _CONVERSIONS - {"type"} else None)
        if name == "clone" and isinstance(receiver := arguments.get(0), Unknown):
            return Unknown("data", "tensor", receiver.copy_of)
        if name == "data_ptr" or name in _ABOUT_SHARING:
            return Unknown("sharing" if name in _ABOUT_SHARING else "data")
        result = self._operator(f"aten::{name}", arguments, where)
        if result is None:
            self._unread(f".{name}", arguments, where)
        return result or Unknown("data")

    def function(self, dotted: str, arguments: Arguments, where: Location) -> Value:
        module, _, name = dotted.rpartition(".")
        if dotted.startswith("torch.ops.") and dotted.count(".") in (3, 4):
            _, _, namespace, local = dotted.split(".", 3)
            operator = f"{namespace}::{local}"
            return self._operator(operator, arguments, where) or self._hand_over(operator, arguments, where)
        first = arguments.get(0, "input") or arguments.get("tensor")
        if name in _ABOUT_SHARING:
            return Unknown("sharing")
        if module == "torch.nn.functional" and (flag := _in_place_flag(name, arguments)):
            in_place, copying = outcomes(flag, path := self._effects.path)
            if in_place is not None:
                self._effects.path = path | in_place
                self._effects.write(first, where)
                self._effects.path = path
            results = (in_place, first or Unknown()), (copying, Unknown("data", "tensor"))
            return one_of([(answers, value) for answers, value in results if answers is not None])
        if module == "torch.nn.init" and name.endswith("_"):
            self._effects.write(first, where)
            return first or Unknown()
        if module == "torch.distributed" and name in _COLLECTIVES:
            self._effects.write(first, where)
            return Unknown()
        if module in _OPERATOR_PREFIXES:
            if (out := arguments.get("out")) and out != Constant(None):
                self._effects.write(out, where)
                return out
            if result := self._operator(f"aten::{_OPERATOR_PREFIXES[module]}{name}", arguments, where):
                # The Python function of that name can return the indices too.
                return Unknown("data") if "pool" in name else result
        if not dotted.startswith(_READING_MODULES):
            return self._unread(dotted, arguments, where)
        return Unknown("data" if arguments.positional else "other")

    def _operator(self, operator: str, arguments: Arguments, where: Location) -> Value | None:
        """None if the base lacks it."""
        name, _, overload = operator.partition(".")
        overloads = self._operators.overloads(name)
        if not overloads:
            return None
        overloads = [s for s in overloads if (s.name.overload or "default") == overload] or overloads
        effect = effect_of_call(overloads, len(arguments.positional), arguments.keywords)
        for passed in sorted(effect.written, key=str):
            target = arguments.get(passed)
            if not effect.is_metadata_only:
                self._effects.write(target, where)
            elif isinstance(target, Memory) and not target.is_view:
                self._effects.write(target, where, "its shape is changed here")
        source = None if effect.source is None else arguments.get(effect.source)
        if source is None:
            known = {each.name for schema in overloads for each in schema.arguments} | {
                "input",
                "requires_grad",
            }
            is_tensor = all(map(_returns_a_tensor, overloads)) and known.issuperset(arguments.keywords)
            return Unknown("data", "tensor" if is_tensor else None)
        is_list = gives_list(overloads)

        def result(value: Value) -> Value:
            if not isinstance(value, Memory) or effect.result == "same":
                return value if isinstance(value, Memory) else Unknown("data")
            view = replace(value.viewed(), kind="list" if is_list else "tensor")
            if effect.result == "view":
                return view
            return view_or_copy(view, name.partition("::")[2])

        return mapped(source, result)

    def _hand_over(self, operator: str, arguments: Arguments, where: Location) -> Value:
        passed: list[tuple[int | str, Value]] = [*enumerate(arguments.positional)]
        passed += arguments.keywords.items()
        for parameter, value in passed:
            self._effects.hand_over(value, operator, parameter, where)
        self._effects.escape(Items(arguments.unplaced), where, f"passed to {operator}")
        return Unknown()

    def _unread(self, name: str, arguments: Arguments, where: Location) -> Value:
        self._effects.escape(arguments.all, where, f"passed to `{name}`")
        return Unknown()


def _in_place_flag(name: str, arguments: Arguments) -> Value | None:
    position = _IN_PLACE_POSITIONS.get(name)
    return arguments.get("inplace") if position is None else arguments.get(position, "inplace")


def _returns_a_tensor(schema: Schema) -> bool:
    return len(schema.returns) == 1 and schema.returns[0].type.kind == "Tensor"
