"""Formulas over what a build file leaves to whoever builds."""

import re

from opreg.model.conditions import AllOf, Atom, Comparison, Formula, all_of, any_of, equals_text

_PLATFORM = "the platform"
_PLATFORMS = {
    "WIN32": Comparison(_PLATFORM, "==", 0),
    "UNIX": Comparison(_PLATFORM, ">=", 1),
    "APPLE": Comparison(_PLATFORM, "==", 1),
    "LINUX": Comparison(_PLATFORM, "==", 2),
}
"""CMake's platform variables. The numbers tell the solver which exclude each other, and which imply UNIX."""
_NUMBER = re.compile(r"#\d+(?=[} ]|$)")
"""A numbered name ends at a brace or a blank. Any other `#` is the user's, as in a file's name."""


class Options:
    """Makes the atoms of one build. Those of another folder are other atoms, whatever their names."""

    def __init__(self, folder: str) -> None:
        self._suffix = "" if folder == "." else f" in {folder}"

    def atom(self, name: str) -> Atom:
        return Atom("option", name + self._suffix, comparison=_PLATFORMS.get(name))

    def equals(self, subject: str, text: str) -> Atom:
        """The atom that the subject is this text, which excludes that it is any other."""
        comparison = equals_text(subject + self._suffix, text)
        return Atom("option", f'{subject} == "{text}"{self._suffix}', comparison=comparison)


def numbered(name: str, number: int) -> str:
    """Tells apart the unknown values that one name has in turn."""
    return f"{name}#{number}"


def without_numbers(text: str) -> str:
    """A text that may hold `numbered` names, as a user should see it."""
    return _NUMBER.sub("", text)


def either(first: Formula, second: Formula) -> Formula:
    """Their disjunction with the common part factored out, so that `A and B or A and not B` is `A`."""
    ours, theirs = (each.operands if isinstance(each, AllOf) else (each,) for each in (first, second))
    common = [each for each in ours if each in theirs]
    rests = (all_of(each for each in side if each not in common) for side in (ours, theirs))
    return all_of([*common, any_of(rests)])
