"""Where something is written, and what opreg has to say about it."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "note"]

RuleName = Literal[
    "ambiguous-autograd-other",
    "autograd-only",
    "blanket-mutation",
    "call-mismatch",
    "collected-library",
    "default-mismatch",
    "duplicate-def",
    "duplicate-fallback",
    "duplicate-kernel",
    "duplicate-library",
    "fake-on-composite",
    "fake-without-def",
    "incompatible-schema",
    "int-size",
    "invalid-api-call",
    "invalid-include",
    "invalid-key",
    "invalid-library",
    "invalid-operator-name",
    "invalid-registry",
    "invalid-schema",
    "invalid-suppression",
    "invalid-tag",
    "invalid-yaml",
    "key-mismatch",
    "likely-mutation",
    "misplaced-parameter",
    "misplaced-registration",
    "missing-autograd",
    "missing-backend",
    "missing-fake",
    "missing-fallback",
    "missing-kernel",
    "namespace-mismatch",
    "none-default",
    "order-dependent-table",
    "over-limit",
    "overridden-kernel",
    "parameter-mismatch",
    "redefined-custom-op",
    "removed-kernel",
    "removed-operator",
    "repeated-argument",
    "return-mismatch",
    "returned-alias",
    "schema-differs-from-base",
    "schema-mismatch",
    "shadowed-composite",
    "signature-mismatch",
    "stable-kernel-mismatch",
    "stale-baseline-entry",
    "traced-data-access",
    "unbuilt-source",
    "undeclared-alias",
    "undeclared-mutation",
    "undefined-class",
    "undefined-operator",
    "undefined-use",
    "uninferable-schema",
    "unreachable-kernel",
    "unsupported-type",
    "unused-suppression",
]
"""Each has a module in `opreg.lint.rules`."""


class Location(Struct, frozen=True, order=True, array_like=True, gc=False):
    """A span of a file. Lines and columns count characters from 1; the end is exclusive, 0 if unknown."""

    path: str
    line: int = 1
    column: int = 1
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """Where a registration was made."""

    location: Location
    """The statement that opreg read. Diagnostics point here."""
    source: Location | None = None
    """The original code, when the statement only describes it or comes out of a macro or wrapper."""
    label: str | None = None
    """What dumps show in place of the statement's own file and line."""
    id: int = 0
    """The number of the planned registration that the loader made it for, or 0."""
    targets: tuple[str, ...] = ()
    """In a dispatcher that holds the kernels of several targets, those that have this one."""

    @property
    def debug(self) -> str:
        """The text that PyTorch's dumps show."""
        return f"registered at {self.location}" if self.label is None else self.label

    @property
    def place(self) -> str:
        """The same, short enough for a sentence."""
        return self.debug.removeprefix("registered at ")


class Related(Struct, frozen=True):
    """Another place that explains a diagnostic."""

    location: Location
    message: str


class TextEdit(Struct, frozen=True):
    """`text` in place of what `location` spans."""

    location: Location
    text: str


class Fix(Struct, frozen=True):
    """Edits that mend a finding."""

    message: str
    edits: tuple[TextEdit, ...]
    safe: bool
    """The finding rests on no assumption, and the edits cannot change a right result."""


class Diagnostic(Struct, frozen=True):
    """One finding. It is certain unless it has `assumptions`."""

    rule: RuleName
    severity: Severity
    message: str
    location: Location
    operator: str | None = None
    related: tuple[Related, ...] = ()
    help: str | None = None
    """How to fix it."""
    argument: str | None = None
    """The schema's argument that it is about."""
    assumptions: tuple[str, ...] = ()
    """What must be true for it to hold, and opreg could not find out."""
    releases: tuple[str, ...] = ()
    """The PyTorch releases that it was found on, oldest first."""
    fix: Fix | None = None


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """By file and position, and each once: a file that is read for two targets has its faults twice."""
    return sorted(dict.fromkeys(diagnostics), key=lambda each: (each.location, each.rule, each.message))


class OpregError(Exception):
    """The base of every error that opreg raises on purpose. `help` says what to do about it."""

    def __init__(self, message: str, *, help: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.help = help


class InputError(OpregError):
    """A question cannot be answered: a file is unreadable, a name unknown, a setting wrong."""


def near_names(name: str, candidates: Iterable[str], limit: int = 3) -> list[str]:
    """The candidates that `name` could be a misspelling of, best first."""
    from difflib import get_close_matches

    by_folded = {candidate.lower(): candidate for candidate in candidates}
    return [by_folded[match] for match in get_close_matches(name.lower()[:200], by_folded, limit, 0.7)]


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    matches = near_names(name, candidates)
    return f"did you mean {listed(matches, 'or')}?" if matches else None


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def first_few(words: Sequence[str], most: int, conjunction: str = "and") -> str:
    """`a, b and 5 more`, or nothing for no words."""
    hidden = len(words) - most
    return listed([*words[:most], f"{hidden:,} more"] if hidden > 1 else words or [""], conjunction)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 kernel`, `1,200 kernels`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
