"""What the rules are given to judge."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.loader import Loaded
from opreg.model.declarations import OperatorUse, Unit


class Outside(Struct, frozen=True):
    """Where an operator can be defined, other than in the inputs."""

    units: Sequence[Unit] = ()
    """The rest of the project that the inputs are part of."""
    loads_binary: Location | None = None
    """Where the inputs load compiled code, if none of them registers in C++."""


class Evidence(Struct, frozen=True):
    loaded: Loaded
    uses: Callable[[], Sequence[OperatorUse]] = tuple
    """Every `torch.ops.NAMESPACE.NAME` in the inputs, also in files that register nothing."""
    previous: Loaded | None = None
    """The older version of the inputs, for breaking changes."""
    required_backends: tuple[str, ...] = ()
    """The keys at which every operator must be able to run."""
    reload_on_other_versions: Callable[[], Iterable[Loaded]] = tuple
    """The same units on each other bundled PyTorch. Costly: called only if an error may depend on it."""
    outside: Callable[[], Outside] = Outside
    """Costly: called only if an operator seems undefined."""
