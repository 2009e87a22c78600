"""What the rules are given to judge."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from opreg.dispatcher.base import Base
from opreg.loader import Build
from opreg.model.bodies import Body, KernelFunction
from opreg.model.builds import UnbuiltSource
from opreg.model.declarations import InputFile, OperatorUse
from opreg.model.imports import Binaries


class EnclosingProject(Struct, frozen=True):
    """Where an operator can be defined, other than in the inputs."""

    files: Sequence[InputFile] = ()
    """The rest of the project that the inputs are part of."""
    binaries: Binaries = Binaries()


def _unread(kernels: Sequence[KernelFunction]) -> Sequence[Body]:
    return [Body()] * len(kernels)


class LintInputs(Struct, frozen=True):
    build: Build
    uses: Callable[[], Sequence[OperatorUse]] = tuple
    """Every `torch.ops.NAMESPACE.NAME` in the inputs, also in files that register nothing."""
    previous: Build | None = None
    """The older version of the inputs, for breaking changes."""
    required_backends: tuple[str, ...] = ()
    """The keys at which every operator must be able to run."""
    other_bases: Callable[[], Iterable[Base]] = tuple
    """Each other bundled PyTorch. Called only if a finding may depend on the release."""
    outside: Callable[[], EnclosingProject] = EnclosingProject
    """Costly: called only if an operator seems to have no def, or no kernel."""
    unbuilt: Sequence[UnbuiltSource] = ()
    is_only_eager: bool = False
    """The inputs are a whole project, whose Python code never names `torch.compile` or its like."""
    bodies: Callable[[Sequence[KernelFunction]], Sequence[Body]] = _unread
    """Gives one for each kernel."""
