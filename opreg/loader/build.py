"""What loading gives."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.diagnostics import RuleName
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.inventory import Inventory
from opreg.loader.parts import stem_of
from opreg.loader.planning import Planned
from opreg.model.declarations import InputFile
from opreg.model.findings import Finding
from opreg.schema import OperatorName


class Build(Struct):
    """One build of the inputs."""

    dispatcher: Dispatcher
    inventory: Inventory
    plan: list[Planned]
    """Every declaration that some build can hold, in the order of registration."""
    stems: frozenset[str] | None = None
    """If only a part of the plan was loaded, those of its operators."""
    findings: dict[RuleName, list[Finding]] = {}
    """What the readers and the loader found."""
    registered: list[Planned] = []
    """What is in the dispatcher."""
    refused: list[Planned] = []
    set_aside: list[Planned] = []
    """What belongs to another build: it is inactive, or an alternative to something that was registered."""
    missed_classes: set[str] = set()
    """Those for whose lack a schema has a finding."""

    @property
    def files(self) -> Sequence[InputFile]:
        return self.inventory.files

    def covers(self, name: OperatorName | None) -> bool:
        """Whether all that bears on the operator was loaded."""
        return self.stems is None or name is None or stem_of(name) in self.stems

    def report(self, rule: RuleName, finding: Finding) -> None:
        self.findings.setdefault(rule, []).append(finding)
