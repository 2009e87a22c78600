"""What loading gives."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from opreg.declarations import DefDecl, LibraryDecl, NotRead, Unit
from opreg.diagnostics import Diagnostic
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.steps import Step

_TORCH_NAMESPACE = "aten"


class Scope:
    """How much opreg has seen, which decides whether "it is not there" is certain."""

    def __init__(
        self,
        base: Base,
        units: Sequence[Unit],
        steps: Sequence[Step],
        external: Collection[str],
        exact_base: bool,
    ) -> None:
        self.base = base
        self.external = frozenset(external)
        """Namespaces that the configuration says other packages add to."""
        self.exact_base = exact_base
        """Whether the user chose this very PyTorch version."""
        self.not_read: list[NotRead] = [each for unit in units for each in unit.reading.not_read]
        self.defs: dict[str, list[Step]] = {}
        """Every def of each operator, in every build."""
        self.overloads: dict[str, list[str]] = {}
        """The operators that the inputs define, by their names without the overload."""
        self.own_namespaces: set[str] = set()
        self._under_placeholder: set[str] = set()
        for step in steps:
            declaration = step.declaration
            if isinstance(declaration, DefDecl) and step.operator:
                self.defs.setdefault(step.operator, []).append(step)
                self.own_namespaces.add(declaration.library.namespace)
                if declaration.library.placeholder:
                    self._under_placeholder.add(step.operator.partition("::")[2])
            elif isinstance(declaration, LibraryDecl) and declaration.kind == "DEF":
                self.own_namespaces.add(declaration.namespace)
        for name in self.defs:
            self.overloads.setdefault(name.partition(".")[0], []).append(name)
        self._unread_namespaces = {each.namespace for each in self.not_read}

    def is_fully_read(self, namespace: str) -> bool:
        return not self._unread_namespaces & {namespace, None}

    def may_be_defined(self, operator: str) -> bool:
        """Whether the base or any build of the inputs defines it, perhaps under a placeholder namespace."""
        return (
            operator in self.defs
            or operator in self.base.contents.operators
            or operator.partition("::")[2] in self._under_placeholder
        )

    def is_certainly_undefined(self, operator: str) -> bool:
        """Other packages and lazy imports define operators too, so absence alone proves nothing."""
        namespace = operator.partition("::")[0]
        if self.may_be_defined(operator) or namespace in self.external or not self.is_fully_read(namespace):
            return False
        if namespace == _TORCH_NAMESPACE and self.base.contents.operators:
            return self.exact_base
        return namespace in self.own_namespaces


class Loaded(Struct):
    """One build of the inputs."""

    dispatcher: Dispatcher
    scope: Scope
    units: Sequence[Unit]
    steps: list[Step]
    """Every declaration that some build can hold, in the order of registration."""
    diagnostics: list[Diagnostic] = []
    registered: list[Step] = []
    """The steps that are in the dispatcher."""
    refused: list[Step] = []
    set_aside: list[Step] = []
    """The steps that belong to another build: inactive, or an alternative to one that was registered."""
