"""What loading gives."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.diagnostics import Diagnostic
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.inventory import Inventory
from opreg.loader.planning import Planned
from opreg.model.declarations import InputFile


class Build(Struct):
    """One build of the inputs."""

    dispatcher: Dispatcher
    inventory: Inventory
    files: Sequence[InputFile]
    plan: list[Planned]
    """Every declaration that some build can hold, in the order of registration."""
    diagnostics: list[Diagnostic] = []
    registered: list[Planned] = []
    """The steps that are in the dispatcher."""
    refused: list[Planned] = []
    set_aside: list[Planned] = []
    """The steps that belong to another build: inactive, or an alternative to one that was registered."""
