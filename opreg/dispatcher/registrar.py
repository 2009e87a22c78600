"""PyTorch's `torch::Library`, with every location given: behind both the Python API and the loader."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from msgspec.structs import replace

from opreg.diagnostics import Origin, did_you_mean, listed
from opreg.dispatcher import errors, python_rules, statements
from opreg.dispatcher.dispatcher import Dispatcher, Undo
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.records import MACROS, Definition, Registered
from opreg.keys import UnknownKeyError, names
from opreg.schema import OperatorName, Schema

WILDCARD = "_"
_SCRIPT_NAMESPACES = ("aten", "prim", "onnx")
ALIAS_ANALYSIS_KINDS = ("FROM_SCHEMA", "CONSERVATIVE", "PURE_FUNCTION", "CONSERVATIVE (default)")


class Registration:
    """A handle that takes one statement's registrations back, by `remove()` or at the end of a `with`."""

    def __init__(self, name: str) -> None:
        self.name = name
        """The operator's full name, or the key of a fallback."""
        self._undos: list[Undo] = []

    def remove(self) -> None:
        """Removing twice does nothing."""
        while self._undos:
            self._undos.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Registrar:
    """As in PyTorch, a refusal rolls nothing back: what the statement registered stays until `reset()`."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        kind: str,
        namespace: str,
        key: str | None,
        origin: Origin,
        *,
        from_python: bool = False,
        claim_namespace: bool = True,
    ) -> None:
        self.dispatcher = dispatcher
        self.kind = kind
        self.namespace = namespace
        self.origin = origin
        self._from_python = from_python
        self._registrations: list[Registration] = []
        with self._statement(origin):
            self.key = self._checked_key(key)
            self._check_library()
            if kind == "DEF" and claim_namespace:
                self._track(namespace, dispatcher.register_library(namespace, origin))

    def reset(self) -> None:
        while self._registrations:
            self._registrations.pop().remove()

    def define(
        self,
        text: str,
        origin: Origin,
        *,
        kernel: Kernel | None = None,
        tags: Sequence[str] = (),
        alias_analysis: str | None = None,
        python_module: str | None = None,
        structured_delegate: str | None = None,
        printed: bool = False,
        verify: bool = False,
    ) -> Registration:
        """Only the def. `kernel` supplies the schema of a bare name; registering it is `impl`'s job."""
        with self._statement(origin):
            schema, is_inferred = statements.read_schema(self.dispatcher, text, kernel, printed=printed)
            if self.kind == "IMPL":
                raise errors.MisplacedRegistrationError(
                    f"a {MACROS['IMPL']} cannot define an operator ({schema.name})",
                    help=f"move the def to a {MACROS['DEF']} or a {MACROS['FRAGMENT']}",
                )
            schema = schema.with_name(self._qualified(schema.name))
            name = str(schema.name)
            analysis = alias_analysis or ("CONSERVATIVE" if is_inferred else "FROM_SCHEMA")
            self._check_annotations(schema, analysis, tuple(tags))
            if verify:
                return self._verified(name, None)
            shown = name + text[text.index("(") :] if printed else str(schema)
            written = None if printed or is_inferred else text
            definition = Definition(
                shown, origin, tuple(tags), analysis, python_module, structured_delegate, written
            )
            return self._track(name, self.dispatcher.register_def(name, definition, schema))

    def impl(
        self,
        text: str,
        kernel: Kernel,
        key: str | None,
        origin: Origin,
        *,
        allow_override: bool | None = None,
        check_meta: bool = True,
        verify: bool = False,
        into: Registration | None = None,
    ) -> Registration:
        """`check_meta=False` is for a Python Meta kernel whose def may be out of sight."""
        with self._statement(origin):
            name = str(self._qualified(statements.read_name(text)))
            registered = self._kernel_at(self._impl_key(key, kernel), kernel, origin)
            if verify:
                return self._verified(name, registered.key)
            if registered.python_key is not None:
                operator = self.dispatcher.find(name)
                if not (
                    self.dispatcher.base.rules.python_overrides if allow_override is None else allow_override
                ):
                    python_rules.check_override(operator, registered)
                if registered.key == names.META and check_meta:
                    python_rules.check_meta_kernel(name, operator, registered)
            return self._track(name, self.dispatcher.register_kernel(name, registered), into)

    def fallback(self, kernel: Kernel, key: str | None, origin: Origin) -> Registration:
        with self._statement(origin):
            if self.kind != "IMPL" or self.namespace != WILDCARD:
                raise errors.MisplacedRegistrationError(
                    f"a fallback serves every namespace, so it cannot stand in a {MACROS[self.kind]} "
                    f"for {self.namespace}",
                    help=f"move it to a {MACROS['IMPL']} for the namespace `{WILDCARD}`",
                )
            key = self._checked_key(key) or self.key
            if key is None:
                raise errors.InvalidKeyError("a fallback needs a dispatch key", help="give the library one")
            registration = self._track(key, None)
            for member in self.dispatcher.base.slots_of(key):
                self._track(
                    key, self.dispatcher.register_fallback(Registered(member, kernel, origin)), registration
                )
            return registration

    @contextmanager
    def _statement(self, origin: Origin) -> Iterator[None]:
        try:
            yield
        except errors.RegistrationError as error:
            error.origin, error.library_kind, error.library_origin = origin, self.kind, self.origin
            raise

    def _track(self, name: str, undo: Undo | None, registration: Registration | None = None) -> Registration:
        if registration is None:
            registration = Registration(name)
            self._registrations.append(registration)
        if undo:
            registration._undos.append(undo)
        return registration

    def _check_library(self) -> None:
        if self.kind not in MACROS:
            raise errors.InvalidLibraryError(
                f"{self.kind!r} is not a kind of library", help=f"use {listed(MACROS, 'or')}"
            )
        if not isinstance(self.namespace, str):
            raise errors.InvalidLibraryError(
                f"a library's namespace must be text, and not {self.namespace!r}",
                help=f"name one, or use `{WILDCARD}` for a fallback",
            )
        if self.kind != "IMPL" and self.namespace == WILDCARD:
            raise errors.InvalidLibraryError(
                f"a {MACROS[self.kind]} needs a namespace of its own, and `{WILDCARD}` stands for all",
                help=f"name one, or use a {MACROS['IMPL']} if this is for a fallback",
            )
        if self.kind != "IMPL" and self.key:
            raise errors.InvalidLibraryError(
                f"a {MACROS[self.kind]} cannot have a dispatch key ({self.key})",
                help=f"give the key to each kernel, or move the kernels to a {MACROS['IMPL']}",
                part="key",
            )
        if self._from_python:
            python_rules.check_library(self.kind, self.namespace)

    def _checked_key(self, key: str | None) -> str | None:
        if not key or key == names.UNDEFINED:
            return None
        try:
            self.dispatcher.keys.exact(key)
        except UnknownKeyError as error:
            raise errors.InvalidKeyError(error.message, help=error.help, part="key") from None
        if self._from_python:
            python_rules.check_key(key, self.dispatcher.base.rules)
        return key

    def _impl_key(self, key: str | None, kernel: Kernel) -> str | None:
        key = self._checked_key(key) or (names.META if kernel.fake else None)
        if key and self.key and key != self.key:
            raise errors.KeyMismatchError(
                f"this kernel is for {key}, but its library is for {self.key}",
                help=f"move it to a library for {key}, or leave its key out",
                part="key",
            )
        if kernel.fake and key != names.META:
            raise errors.KeyMismatchError(
                f"a fake is a {names.META} kernel, but this one is for {key}",
                help="leave its key out",
                part="key",
            )
        key = key or self.key
        if kernel.backward and not self.dispatcher.keys.is_autograd(key or ""):
            message = (
                "a kernel with `backward` belongs at an Autograd key, and not at "
                f"{key or names.COMPOSITE_IMPLICIT}"
            )
            raise errors.KeyMismatchError(message, help="move `backward` to the op", part="key")
        return key

    def _kernel_at(self, key: str | None, kernel: Kernel, origin: Origin) -> Registered:
        if kernel.signature:
            kernel = replace(kernel, signature=statements.printed_signature(kernel.signature))
        from_python = self._from_python or kernel.fake
        return Registered(
            key or names.COMPOSITE_IMPLICIT,
            kernel,
            origin,
            keyless=key is None and not from_python,
            python_key=(key or "") if from_python else None,
        )

    def _qualified(self, name: OperatorName) -> OperatorName:
        if self.namespace == WILDCARD:
            raise errors.MisplacedRegistrationError(
                f"a library for the namespace `{WILDCARD}` holds fallbacks only, not a kernel for {name}",
                help=f"move it to a library for {name.namespace or 'the namespace of the operator'}",
            )
        if name.namespace not in (None, self.namespace):
            raise errors.NamespaceMismatchError(
                f"{name} is in the namespace {name.namespace}, but its library is for {self.namespace}",
                help=f"move it to a library for {name.namespace}, or leave the `{name.namespace}::` out",
                part="text",
                span=(0, len(name.namespace or "")),
            )
        return replace(name, namespace=self.namespace)

    def _check_annotations(self, schema: Schema, alias_analysis: str, tags: tuple[str, ...]) -> None:
        rules = self.dispatcher.base.rules
        for noun, words, known in (
            ("tag", tags, rules.tags),
            ("alias analysis kind", (alias_analysis,), ALIAS_ANALYSIS_KINDS),
        ):
            for word in words:
                if word not in known:
                    raise errors.InvalidTagError(
                        f"there is no {noun} named {word!r}",
                        help=did_you_mean(word, known) or f"use {listed(known, 'or')}",
                    )
        if schema.is_varret and self.namespace in _SCRIPT_NAMESPACES:
            message = f"TorchScript allows no new operator in {self.namespace} that returns `...`"
            raise errors.InvalidSchemaError(message, help="list the returns")
        if self._from_python:
            python_rules.check_def(schema, alias_analysis, tags, rules)

    def _verified(self, name: str, key: str | None) -> Registration:
        operator = self.dispatcher.find(name)
        if not (operator and (operator.active_kernel(key) if key else operator.definition)):
            missing = f"{key} kernel" if key else "def"
            raise errors.NotRegisteredError(
                f"{name} has no {missing} to verify", help="register it first, without `verify`"
            )
        return Registration(name)
