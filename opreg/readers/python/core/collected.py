"""What a reading has found so far."""

from opreg.diagnostics import Diagnostic, Location
from opreg.model.declarations import Declaration, NotRead


class Collected:
    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.diagnostics: list[Diagnostic] = []
        self.not_read: dict[tuple[Location, str | None, str | None], NotRead] = {}
        """By location, namespace and operator."""
        self.needs_arguments = False
        """A registration depended on an argument that no caller gave."""

    def add_not_read(self, entry: NotRead) -> None:
        """Drops an entry that an earlier one for its statement covers, as it usually follows from that."""
        at, namespace = entry.location, entry.namespace
        if (at, None, None) not in self.not_read and (at, namespace, None) not in self.not_read:
            self.not_read.setdefault((at, namespace, entry.operator), entry)
