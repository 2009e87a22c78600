"""What a kernel's body does with its arguments, in any language. An argument is its index in the schema."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from opreg.diagnostics import Location, Related
from opreg.model.declarations import PythonCall
from opreg.schema import OperatorName, Schema

Verdict = Literal["written", "read", "escapes", "unknown"]
"""`escapes`: it reaches code that was not read, or merges with others. `unknown`: the body was not read."""


class _Record(Struct, frozen=True, omit_defaults=True):
    pass


class KernelFunction(_Record, frozen=True):
    """A registered function whose body is wanted."""

    location: Location
    """Where its reader saw it. In C++ that may be a declaration without the body."""
    schema: str
    """The one that it is called through, as PyTorch prints it."""
    name: str | None = None
    registered_in: str = ""
    """The file of the C++ registration, whose includes and macros apply."""
    call: PythonCall | None = None
    trusts_marks: bool = False
    """An argument that the schema marks as written need not be followed, and may be left unknown."""


class Chain(_Record, frozen=True):
    """How an argument gets from the kernel's entry to a statement, which is the last step."""

    steps: tuple[Related, ...]
    assumptions: tuple[str, ...] = ()
    """A sentence for each link that is not certain. A branch that some call can take is certain."""
    is_plain: bool = False
    """The chain stays in a Python kernel's own body, and each name on it can only be the argument."""


class Handover(_Record, frozen=True):
    """An argument is passed to an operator that the base lacks. That operator's own kernels decide."""

    operator: str
    """Such as `acme::fill`, with the overload if the call names one."""
    parameter: int | str
    """Its position in that call, or its keyword."""
    chain: Chain


class ArgumentEffect(_Record, frozen=True):
    index: int
    verdict: Verdict
    chain: Chain | None = None
    """The chain to a write that has the fewest assumptions; else one to where the argument escapes."""
    handovers: tuple[Handover, ...] = ()
    """The verdict leaves these out: `opreg.lint.bodies` follows them."""
    data_access: Chain | None = None
    """To where its data pointer is taken, which fails on a fake tensor."""


class ReturnedArgument(_Record, frozen=True):
    index: int
    chain: Chain
    is_view: bool = False
    result: int = 0
    """Which of the returned values it is, or is in."""


class Return(_Record, frozen=True):
    """One way out of a Python function."""

    location: Location
    form: Literal["none", "tensor", "tuple", "list", "unknown"]
    length: int | None = None
    """Of a tuple or a list, if it is known."""
    trailing_nones: int = 0
    is_certain: bool = True
    """It is a `return` statement, and the operator's caller decides whether it runs."""


class Body(_Record, frozen=True):
    definition: Location | None = None
    """The function that has the body. None if it was not found."""
    arguments: tuple[ArgumentEffect, ...] = ()
    """One for each argument that holds tensors. One that is left out is unknown."""
    returned: tuple[ReturnedArgument, ...] = ()
    returns: tuple[Return, ...] = ()
    """Empty in C++, whose types are compared instead."""
    exceeded: str | None = None
    """The budget that ended the reading, such as "200,000 steps". What is not written is then unknown."""
    reaches_triton: bool = False

    @property
    def callees(self) -> list[OperatorName]:
        """The operators to which it hands an argument."""
        return [OperatorName.split(each.operator) for effect in self.arguments for each in effect.handovers]

    def effect_on(self, index: int) -> ArgumentEffect:
        return next((e for e in self.arguments if e.index == index), ArgumentEffect(index, "unknown"))


class BaseOperators(Protocol):
    """What a reader of bodies may ask of the base."""

    def overloads(self, name: str) -> Sequence[Schema]:
        """The schemas of all overloads of a name such as `aten::add_`. Empty if the base lacks it."""
