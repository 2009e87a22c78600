"""The types of arguments and returns."""

from msgspec import Struct

CLASS_PREFIX = "__torch__.torch.classes."


class Type(Struct, frozen=True, gc=False):
    """A type, without its alias annotation or list size.

    `kind` is the printed name of a plain type (`Tensor`, `SymInt`, `str`, `NoneType`, `PyObject`, ...), or
    - `Optional`, `List`, `Tuple`, `Dict`, `Union`, `Future`, `RRef` or `Await`, with `elements`;
    - `Class` or `Variable`, with the printed `name`.
    """

    kind: str
    elements: tuple["Type", ...] = ()
    name: str = ""

    def __str__(self) -> str:
        match self.kind:
            case "Optional":
                return f"{self.element}?"
            case "List":
                return f"{self.element}[]"
            case "Tuple":
                return f"({_joined(self.elements)})"
            case "Union":
                return f"Union({_union_members(self.elements)})"
        return f"{self.kind}({_joined(self.elements)})" if self.elements else self.name or self.kind

    @property
    def element(self) -> "Type":
        """What a list, an optional or a future holds."""
        return self.elements[0]

    @property
    def is_optional(self) -> bool:
        return self.kind == "Optional"

    @property
    def is_list(self) -> bool:
        return self.kind == "List"

    @property
    def without_optional(self) -> "Type":
        return self.element if self.is_optional else self

    @property
    def carries_dispatch_keys(self) -> bool:
        """Whether the dispatcher takes keys from an argument of this type."""
        return self in _DISPATCHED

    @property
    def mentions_tensor(self) -> bool:
        return self.mentions("Tensor")

    def mentions(self, kind: str) -> bool:
        """Whether this type, or any type inside it, is of that kind."""
        return self.kind == kind or any(element.mentions(kind) for element in self.elements)

    @property
    def erased(self) -> "Type":
        """The type of the boxed value: SymInt and the enumerations travel as int."""
        if self.elements:
            return Type(self.kind, tuple(element.erased for element in self.elements))
        return INT if self.kind in _BOXED_AS_INT else self


TENSOR = Type("Tensor")
INT = Type("int")
FLOAT = Type("float")
COMPLEX = Type("complex")
SCALAR = Type("Scalar")
NONE = Type("NoneType")
NUMBERS = (FLOAT, COMPLEX, INT)
"""What a Scalar stands for inside a union."""

_BOXED_AS_INT = frozenset({"SymInt", "ScalarType", "Layout", "MemoryFormat"})
_OPTIONAL_TENSOR = Type("Optional", (TENSOR,))
_DISPATCHED = (TENSOR, _OPTIONAL_TENSOR, Type("List", (TENSOR,)), Type("List", (_OPTIONAL_TENSOR,)))


def _joined(types: tuple[Type, ...]) -> str:
    return ", ".join(map(str, types))


def _union_members(members: tuple[Type, ...]) -> str:
    if not all(number in members for number in NUMBERS):
        return _joined(members)
    # PyTorch places the commas by each member's position among all, the numbers included. So it does print
    # `Union(TensorScalar)` and `Union(, str, Scalar)`.
    first = "" if members[0] in NUMBERS else str(members[0])
    rest = "".join(f", {member}" for member in members[1:] if member not in NUMBERS)
    return f"{first}{rest}, Scalar" if rest else f"{first}Scalar"
