"""Why a text is not a schema."""

from opreg.diagnostics import OpregError


class SchemaError(OpregError):
    """The fault spans `length` characters from the 0-based `offset`; the length is 0 at the text's end."""

    def __init__(self, message: str, offset: int = 0, length: int = 0, *, help: str | None = None) -> None:
        super().__init__(message, help=help)
        self.offset = offset
        self.length = length


class UnknownClassError(SchemaError):
    """The schema names a class that is not registered. `class_name` is what `is_class` was asked."""

    def __init__(self, class_name: str, offset: int = 0, length: int = 0, *, help: str | None = None) -> None:
        super().__init__(f"no class {class_name} is registered", offset, length, help=help)
        self.class_name = class_name
