"""What a finding takes for granted, because the inputs do not decide it."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Related

AssumptionKind = Literal[
    "together",
    "order",
    "runs",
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
- `release`: the project runs on the PyTorch release that it was checked on;
- `self-contained`: no other package supplies what the inputs lack, and nothing suggests that one does;
- `compiled-code`: the compiled code that the inputs load does not supply it;
- `unread-code`: some code that was not read, and that could supply it, does not;
- `uncaught`: the handler that catches a refusal is there for another failure;
- `unintended`: it is a mistake, although the code looks as if it were meant.

`opreg.lint.certainty` says how far each lowers a severity.
"""


class Assumption(Struct, frozen=True):
    kind: AssumptionKind
    text: str
    """A sentence that states it."""
    settle: str | None = None
    """Advice for the case that it is false, such as the setting that says so."""
    evidence: Related | None = None
    """The code that puts it in doubt."""
