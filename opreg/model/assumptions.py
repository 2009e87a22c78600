"""What a finding takes for granted, because the inputs do not decide it."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Location, Related
from opreg.model.conditions import Condition, atoms_in, atoms_of, can_hold_given

AssumptionKind = Literal[
    "together",
    "order",
    "runs",
    "flow",
    "release",
    "self-contained",
    "compiled-code",
    "unread-code",
    "uncaught",
    "unintended",
]
"""What is assumed:

- `together`: two registrations are in one process: their files are linked, and their conditions both hold;
- `order`: they register in the order in which opreg took them;
- `runs`: some code runs, or some call is made, of which that is not known;
- `flow`: an argument gets from one step of a chain to the next;
- `release`: the project runs on the PyTorch release that it was checked on;
- `self-contained`: no other package supplies what the inputs lack, and nothing suggests that one does;
- `compiled-code`: the compiled code that the inputs load does not supply it;
- `unread-code`: some code that was not read, and that could supply it, does not;
- `uncaught`: the handler that catches a refusal is there for another failure;
- `unintended`: it is a mistake, although the code looks as if it were meant.

`opreg.lint.certainty` says how far each lowers a severity.
"""


class Assumption(Struct, frozen=True):
    """One thing taken for granted."""

    kind: AssumptionKind
    text: str
    """A sentence that states it."""
    settle: str | None = None
    """Advice for the case that it is false, such as the setting that says so."""
    evidence: Related | None = None
    """The code that suggests it may be false."""


def assumption_about_running(condition: Condition) -> Assumption | None:
    """For code that runs only after an exception, or only after a question to the dispatcher.

    Any other branch is taken to run for some user.
    """
    atoms = list(atoms_in(condition))
    nothing_raises = dict.fromkeys((atom for atom in atoms if atom.kind == "raises"), False)
    if nothing_raises and not can_hold_given(nothing_raises, condition):
        return Assumption("runs", "The `except` arm that leads here runs.")
    if any(atom.kind == "dispatcher" for atom in atoms):
        return Assumption("runs", "The dispatcher's answer to the question before it lets this run.")
    return None


def assumption_about_release(condition: Condition) -> Assumption | None:
    for guard in condition:
        if any(atom.kind == "torch-version" for atom in atoms_of(guard.formula)):
            return Assumption("release", f"`{guard.text}` does not keep it to another PyTorch release.")
    return None


def assumption_about_handler(handler: Location, *, is_idiom: bool = False) -> Assumption:
    """A refusal that the code catches stops nothing."""
    return Assumption(
        "unintended" if is_idiom else "uncaught",
        "The handler that catches this refusal is meant for another failure.",
        evidence=Related(handler, "this catches it"),
    )
