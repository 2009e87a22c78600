"""What loading gives."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.diagnostics import RuleName
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.inventory import Inventory
from opreg.loader.planning import Planned
from opreg.model.declarations import InputFile
from opreg.model.findings import Finding


class Build(Struct):
    """One build of the inputs."""

    dispatcher: Dispatcher
    inventory: Inventory
    files: Sequence[InputFile]
    plan: list[Planned]
    """Every declaration that some build can hold, in the order of registration."""
    findings: dict[RuleName, list[Finding]] = {}
    """What the readers and the loader found."""
    registered: list[Planned] = []
    """What is in the dispatcher."""
    refused: list[Planned] = []
    set_aside: list[Planned] = []
    """What belongs to another build: it is inactive, or an alternative to something that was registered."""

    def report(self, rule: RuleName, finding: Finding) -> None:
        self.findings.setdefault(rule, []).append(finding)
