"""The schemas of the base's operators, in a form that a job can carry to another process."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from opreg.analysis.bases import BaseChoice, open_base
from opreg.dispatcher.base import Base
from opreg.schema import Schema, parse_printed


class BaseSchemas(Struct, frozen=True, array_like=True):
    choice: BaseChoice
    identity: tuple[str, str]

    def overloads(self, name: str) -> Sequence[Schema]:
        """The dispatcher's. TorchScript's operators of the same name take lists and numbers."""
        return _overloads(self, name)


@lru_cache(maxsize=4096)
def _overloads(schemas: BaseSchemas, name: str) -> Sequence[Schema]:
    base = _opened(schemas)
    names = (
        each
        for each in base.overloads(name)
        if each not in base.outside.script or each in base.contents.operators
    )
    return [parse_printed(text) for each in names for text in base.schemas(each)]


@lru_cache(maxsize=1)
def _opened(schemas: BaseSchemas) -> Base:
    return open_base(schemas.choice)
