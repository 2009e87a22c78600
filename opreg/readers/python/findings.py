"""What a reading has found so far."""

from opreg.declarations import Declaration, NotRead
from opreg.diagnostics import Diagnostic, Location


class Findings:
    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.diagnostics: list[Diagnostic] = []
        self.not_read: dict[Location, NotRead] = {}
        self.leads: set[str] = set()
        self.needs_arguments = False
        """A registration depended on an argument that no caller gave."""

    def add_not_read(self, location: Location, reason: str, namespace: str | None, help: str | None) -> None:
        """Keeps one entry for a statement: the first, which the others usually follow from."""
        self.not_read.setdefault(
            location, NotRead(location=location, reason=reason, namespace=namespace, help=help)
        )
