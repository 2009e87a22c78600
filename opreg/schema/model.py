"""Operator names and schemas. `str()` of each is the text that PyTorch prints."""

import re

from msgspec import Struct

from opreg.schema.types import Type

Constant = bool | int | float | complex | str | None
DefaultValue = Constant | tuple[Constant, ...]


class OperatorName(Struct, frozen=True, gc=False):
    namespace: str | None
    name: str
    overload: str = ""

    @staticmethod
    def split(text: str) -> "OperatorName":
        """The parts of a name, unchecked and quickly. `parse_name` refuses what PyTorch refuses."""
        namespace, separator, local = text.rpartition("::")
        name, _, overload = local.partition(".")
        return OperatorName(namespace if separator else None, name, overload)

    @staticmethod
    def in_schema(text: str) -> "OperatorName":
        """The same for the name with which a schema starts, also one that does not parse."""
        return OperatorName.split(text.partition("(")[0].strip())

    @property
    def local(self) -> str:
        """Without the namespace."""
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def packet(self) -> "OperatorName":
        """Without the overload, as `torch.ops` groups operators."""
        return OperatorName(self.namespace, self.name)

    def __str__(self) -> str:
        qualified = self.name if self.namespace is None else f"{self.namespace}::{self.name}"
        return f"{qualified}.{self.overload}" if self.overload else qualified


def namespace_of(name: str) -> str:
    """Of an operator's full name, as the dispatcher's tables hold it."""
    return name.partition("::")[0]


def local_name(name: str) -> str:
    """The rest of such a name, with its overload."""
    return name.partition("::")[2]


class Alias(Struct, frozen=True, gc=False):
    """An annotation such as `(a! -> a|b)`: the alias sets of a value before and after the call."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    is_write: bool = False
    element: "Alias | None" = None
    """The annotation of a list's elements. A list with none of its own is written to if they are."""

    def __str__(self) -> str:
        change = "" if self.after == self.before else f" -> {'|'.join(self.after)}"
        return f"({'|'.join(self.before)}{'!' if self.is_write else ''}{change})"


class Argument(Struct, frozen=True, gc=False, cache_hash=True):
    """An argument or a return. A return's name may be empty."""

    name: str
    type: Type
    default: DefaultValue = None
    """A list is a tuple, a device its text, a dtype or other enumeration its number. See `has_default`."""
    keyword_only: bool = False
    alias: Alias | None = None
    size: int | None = None
    """The N of `int[N]`."""
    default_text: str | None = None
    """The default as PyTorch prints it; None if there is no default."""

    def __str__(self) -> str:
        name = f" {self.name}" if self.name else ""
        default = "" if self.default_text is None else f"={self.default_text}"
        return f"{self.type_text}{name}{default}"

    @property
    def type_text(self) -> str:
        """The type with its alias annotation and list size."""
        plain, alias = self.type.without_optional, self.alias
        if plain.is_list:
            element_alias = alias.element if alias else None
            text = f"{plain.element}{element_alias or ''}[{'' if self.size is None else self.size}]"
        else:
            text = str(plain)
        if alias and alias.before:
            text += str(alias)
        return f"{text}?" if self.type.is_optional else text

    @property
    def has_default(self) -> bool:
        return self.default_text is not None

    @property
    def is_aliased(self) -> bool:
        return self.alias is not None

    @property
    def is_written(self) -> bool:
        """Whether there is a `!` anywhere in the alias annotation."""
        alias = self.alias
        while alias and not alias.is_write:
            alias = alias.element
        return alias is not None

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.alias is not None and self.alias.is_write


class Schema(Struct, frozen=True, gc=False):
    name: OperatorName
    arguments: tuple[Argument, ...] = ()
    returns: tuple[Argument, ...] = ()
    is_vararg: bool = False
    is_varret: bool = False

    def __str__(self) -> str:
        return f"{self.name}{format_signature(self)}"

    def with_name(self, name: OperatorName) -> "Schema":
        return Schema(name, self.arguments, self.returns, self.is_vararg, self.is_varret)

    @property
    def is_mutable(self) -> bool:
        """As PyTorch judges it: by the outermost annotation of each argument."""
        return any(argument.alias and argument.alias.is_write for argument in self.arguments)


def format_signature(schema: Schema) -> str:
    """The schema without its name, as dumps print an inferred one."""
    arguments = [str(argument) for argument in schema.arguments]
    for position, argument in enumerate(schema.arguments):
        if argument.keyword_only:
            arguments.insert(position, "*")
            break
    returns = [str(each) for each in schema.returns]
    if schema.is_vararg:
        arguments.append("...")
    if schema.is_varret:
        returns.append("...")
    is_bare = len(returns) == 1 and not returns[0].startswith("(")
    result = returns[0] if is_bare else f"({', '.join(returns)})"
    return f"({', '.join(arguments)}) -> {result}"


def with_bare_marks(printed: str) -> str:
    """For people. PyTorch prints a bare `!` as `($0! -> )`, which nobody writes and it cannot parse."""
    return re.sub(r'("(?:\\.|[^"\\])*")|\(\$\d+! -> \)', lambda found: found[1] or "!", printed)
