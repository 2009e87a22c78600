"""What loading gives."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.diagnostics import Diagnostic
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.scope import Scope
from opreg.loader.steps import Step
from opreg.model.declarations import Unit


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
