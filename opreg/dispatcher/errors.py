"""Each registration that PyTorch refuses, as a typed error."""

from typing import ClassVar, Literal

from opreg.diagnostics import InputError, OpregError, Origin, RuleName
from opreg.dispatcher.records import MACROS

Part = Literal["statement", "text", "key"]


class UnknownOperatorError(InputError):
    """No operator has this name, or several do."""


class RegistrationError(OpregError):
    """PyTorch would refuse this registration.

    `origin` is the statement, `library_kind` and `library_origin` its library, and `earlier` the
    registration that it conflicts with, if any. `rule` is the lint rule that reports it.
    """

    rule: ClassVar[RuleName]
    is_collision: ClassVar[bool] = False
    """It is refused only because `earlier` is registered too."""

    def __init__(
        self,
        message: str,
        *,
        help: str | None = None,
        earlier: Origin | None = None,
        part: Part = "statement",
        span: tuple[int, int] | None = None,
    ) -> None:
        super().__init__(message, help=help)
        self.earlier = earlier
        self.part = part
        self.span = span
        """The offset and length of the fault within the schema or name."""
        self.origin: Origin | None = None
        self.library_kind: str | None = None
        self.library_origin: Origin | None = None

    def __str__(self) -> str:
        lines = [f"{self.origin.location}: {self.message}" if self.origin else self.message]
        if self.library_kind and self.library_origin:
            kind = MACROS.get(self.library_kind, "library")
            lines.append(f"  in the {kind} at {self.library_origin.location}")
        if self.earlier:
            lines.append(f"  conflicts with the registration at {self.earlier.place}")
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)


class InvalidLibraryError(RegistrationError):
    """A library's kind, namespace and key do not go together."""

    rule = "invalid-library"


class DuplicateLibraryError(RegistrationError):
    """A namespace has a second DEF library."""

    rule = "duplicate-library"
    is_collision = True


class MisplacedRegistrationError(RegistrationError):
    """A def, impl or fallback stands in a library that cannot hold it."""

    rule = "misplaced-registration"


class NamespaceMismatchError(RegistrationError):
    """A name's namespace is not its library's."""

    rule = "namespace-mismatch"


class InvalidKeyError(RegistrationError):
    """A dispatch key does not exist, or is missing where one is needed."""

    rule = "invalid-key"


class KeyMismatchError(RegistrationError):
    """A kernel's key is not its library's."""

    rule = "key-mismatch"


class InvalidSchemaError(RegistrationError):
    """A schema, name or signature does not parse, or cannot be an operator's."""

    rule: ClassVar[RuleName] = "invalid-schema"


class UndefinedClassError(InvalidSchemaError):
    """A schema names a custom class that is not registered."""

    rule = "undefined-class"
    class_name = ""


class InvalidTagError(RegistrationError):
    """A tag or alias analysis kind does not exist, or does not fit the schema."""

    rule = "invalid-tag"


class DuplicateDefError(RegistrationError):
    """An operator is defined twice."""

    rule = "duplicate-def"
    is_collision = True


class DuplicateKernelError(RegistrationError):
    """A kernel would override another, and `allow_override` is off."""

    rule = "duplicate-kernel"
    is_collision = True


class DuplicateFallbackError(RegistrationError):
    """A key has a second fallback."""

    rule = "duplicate-fallback"
    is_collision = True


class SchemaMismatchError(RegistrationError):
    """A kernel's inferred schema is not the operator's."""

    rule = "schema-mismatch"


class SignatureMismatchError(RegistrationError):
    """Two kernels of an operator have different C++ types."""

    rule = "signature-mismatch"
    argument: int | None = None
    """The index of the first argument whose types differ, if that is known."""
    is_collision = True


class FakeWithoutDefError(RegistrationError):
    """Python registers a fake or Meta kernel for an operator that does not exist."""

    rule = "fake-without-def"


class FakeOnCompositeError(RegistrationError):
    """Python registers a fake or Meta kernel for an operator with a CompositeImplicitAutograd kernel."""

    rule = "fake-on-composite"


class KernelBeforeDefError(RegistrationError):
    """Python registers a backward, or its like, before the operator's def."""

    rule = "undefined-operator"


class InvalidCallError(RegistrationError):
    """A function of `torch.library` does not take this operator."""

    rule = "invalid-api-call"


class NotRegisteredError(RegistrationError):
    """Verify mode found no such registration."""

    rule = "not-registered"  # type: ignore[assignment]  # No lint rule: only the Python API verifies.
