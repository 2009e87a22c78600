"""What the shell keeps between commands: the loaded inputs, and what-if edits on top of them."""

import copy
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from opreg import whatif
from opreg.analysis.core import MEMO_SIZE, Analysis
from opreg.analysis.inputs import Progress
from opreg.analysis.request import Request
from opreg.diagnostics import Diagnostic
from opreg.memo import Memo
from opreg.source.store import FileStore
from opreg.whatif import Edit, SlotChange


class Workbench:
    """Each question looks at the files anew, and loads them again only if they have changed."""

    def __init__(self, request: Request, store: FileStore) -> None:
        self.edits: list[Edit] = []
        self.flags = replace(request, inputs=())
        """Those of the shell itself, which hold for every command."""
        self._store = store
        self.loaded = self._absolute(request.or_remembered(store))
        self._memo = Memo(MEMO_SIZE)
        self._last: Analysis | None = None
        self._last_asked: object = None
        self._notices: list[str] = []
        self._saved: tuple[str, list[Edit]] = "", []
        """The file of the last `save`, and the edits in it."""

    def analyse(self, request: Request, progress: Progress | None = None, **options: Any) -> Analysis:
        """With the edits that apply to the request. `options` are those of `Analysis`."""
        if not options.get("use_configured_sources", True):
            # A side of a comparison has the edits only if it names the loaded inputs.
            is_loaded = request.inputs and self._absolute(request).inputs == self.loaded.inputs
            side = Analysis(request, self._store, progress, memo=self._memo, **options)
            return side.with_edits(self.edits if is_loaded else ())
        analysis = self._refreshed(self._with_options(request), progress, options)
        return analysis.with_edits(self.edits[self._saved_in(analysis) :])

    def without_edits(self) -> "Workbench":
        other = copy.copy(self)
        other.edits = []
        return other

    def load(self, request: Request) -> None:
        self.loaded = self._absolute(self._with_options(request))
        self._drop_saved_edits()

    def unload(self) -> None:
        self.loaded = self.flags

    def save(self, path: str) -> None:
        from opreg.writers.registry import write_registry

        text = write_registry("Saved from `opreg shell`.", {}, whatif.merged_libraries(self.edits))
        self._store.write(path, text.encode())
        self._saved = path, list(self.edits)
        self._drop_saved_edits()

    def take_notices(self) -> list[str]:
        """The notices since the last call. They are held back, as completing a word can cause one."""
        notices = list(dict.fromkeys(self._notices))
        self._notices.clear()
        return notices

    def _refreshed(self, request: Request, progress: Progress | None, options: dict[str, Any]) -> Analysis:
        # A default that named inputs overrule does not make it another question.
        asked = (
            request,
            options | {"default_inputs": () if request.inputs else options.get("default_inputs", ())},
        )
        if self._last is None or asked != self._last_asked:
            self._last = Analysis(request, self._store, progress, memo=self._memo, **options)
            self._last_asked = asked
        elif self._last.refresh(progress):
            self._notices.append("the inputs have changed, and were read again")
        return self._last

    def _saved_in(self, analysis: Analysis) -> int:
        """How many of the edits the analysis holds already, as it reads the file they were saved to."""
        path, saved = self._saved
        return len(saved) if saved and self.edits[: len(saved)] == saved and reads(analysis, path) else 0

    def _drop_saved_edits(self) -> None:
        if self.edits and (saved := self._saved_in(self._refreshed(self.loaded, None, {}))):
            self._notices.append(
                f"{self._saved[0]} is among the inputs, so it now stands in for the saved edits"
            )
            self.edits, self._saved = self.edits[saved:], ("", [])

    def _with_options(self, request: Request) -> Request:
        """The options of the last `load` go with its inputs."""
        return request.with_options_of(self.loaded if request.inputs == self.loaded.inputs else self.flags)

    def _absolute(self, request: Request) -> Request:
        return replace(request, inputs=tuple(map(self._store.absolute, request.inputs)))


class EditEffects(Struct, frozen=True):
    """The slots that an edit changes, and the findings that come and go with it."""

    slots: list[SlotChange]
    appeared: list[Diagnostic]
    resolved: list[Diagnostic]


def reads(analysis: Analysis, path: str) -> bool:
    """Whether that file is one of its registries."""
    real = analysis.store.real
    return real(path) in (real(each.path) for each in analysis.inputs.registries)


def refusals(analysis: Analysis) -> list[Diagnostic]:
    """Why PyTorch would refuse the last edit, if it would."""
    from opreg.lint.engine import load_diagnostics
    from opreg.lint.inputs import LintInputs

    # The edit is tried on this PyTorch, whatever another release would do.
    inputs = LintInputs(analysis.loaded, outside=analysis.enclosing_project)
    place = whatif.PATH, len(analysis.edits)
    return [
        each
        for each in load_diagnostics(inputs)
        if each.severity == "error" and (each.location.path, each.location.line) == place
    ]


def effects(edit: Edit, before: Analysis, after: Analysis) -> EditEffects:
    """Of making the edit, or of undoing it."""
    old, new = _findings(before), _findings(after)
    return EditEffects(
        whatif.slot_changes(edit, before.loaded.dispatcher, after.loaded.dispatcher),
        appeared=[each for identity, each in new.items() if identity not in old],
        resolved=[each for identity, each in old.items() if identity not in new],
    )


def _findings(analysis: Analysis) -> dict[object, Diagnostic]:
    """What lint finds, keyed without the message, which an edit can reword."""
    from opreg.analysis.lint_settings import LintFlags
    from opreg.analysis.linting import lint

    if analysis.inputs.is_empty and not analysis.edits:
        return {}
    diagnostics = lint(analysis, LintFlags(use_baseline=False)).diagnostics
    return {(each.rule, each.location, each.operator, each.argument): each for each in diagnostics}
