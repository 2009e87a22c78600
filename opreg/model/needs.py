"""What a call of `torch.library` needs of PyTorch. So one reading serves every release."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Location, RuleName
from opreg.model.conditions import Condition

FactTable = Literal[
    "parameters", "returns", "defaults", "string_names", "device_keys", "autocast_keys", "programs", "nothing"
]
"""A table of `PythonFacts`. `programs` has the probe's that a release accepts; `nothing` is empty."""


class CallArguments(Struct, frozen=True, omit_defaults=True):
    positional: int
    keywords: tuple[str, ...] = ()
    unpacks: bool = False
    """A `*` or `**` may pass more."""
    is_expected_to_fail: bool = False
    """A handler takes its error, or a test such as `pytest.raises` asks for one."""


class CallNeed(Struct, frozen=True, omit_defaults=True, tag=True):
    """A function exists, and takes these arguments."""

    function: str
    """Its name in `torch.library`, such as `Library.impl`."""
    arguments: CallArguments
    is_optional: bool = False
    """The code asks whether it exists, and so has another way for the releases that lack it."""
    caught_at: Location | None = None
    """The handler that would catch the refusal, and go on."""


TRITON_SCHEMA = "triton-op-with-schema"
"""The program that a release refuses if its `triton_op` ignores a written schema, and infers one."""


class ProbeResult(Struct, frozen=True):
    """What a release does with one of the probe's programs."""

    program: str
    is_refused: bool


class FactNeed(Struct, frozen=True, omit_defaults=True, tag=True):
    """A table of the release's facts has a row. The other fields are for the finding if it does not."""

    table: FactTable
    row: str
    rule: RuleName
    message: str
    help: str
    caught_at: Location | None = None
    location: Location | None = None
    """The text at fault, if that is narrower than the statement."""
    argument: str | None = None
    function: Location | None = None
    """The function whose schema is inferred."""
    only_if: ProbeResult | None = None


Need = CallNeed | FactNeed


class BareCall(Struct, frozen=True, omit_defaults=True):
    """A call that gave no def, kernel or fallback, such as one of `infer_schema`."""

    location: Location
    needs: tuple[Need, ...]
    condition: Condition = ()
    operator: str | None = None
