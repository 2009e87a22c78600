"""Whether two files are linked or imported into one process."""

from typing import Literal

from opreg.model.declarations import InputFile

Meeting = Literal["certainly", "never", "unknown"]


def files_meet(one: InputFile, other: InputFile) -> Meeting:
    if one.target and other.target:
        return "certainly" if one.target == other.target else "never"
    if one.path != other.path and (one.reading.is_for_edge_runtime or other.reading.is_for_edge_runtime):
        return "never"
    are_named_together = one.input != other.input or "source" not in (one.kind, other.kind)
    return "certainly" if one.path == other.path or are_named_together else "unknown"
