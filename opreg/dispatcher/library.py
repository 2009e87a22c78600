"""The Python API for registering, in the shape of `torch.library.Library`."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

from msgspec.structs import replace

from opreg.diagnostics import Location, Origin
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.registrar import Registrar, Registration

KernelLike = Kernel | Callable[..., Any]


class _Overload(Protocol):
    """Such as `runtime.ops.acme.scale.default`."""

    @property
    def name(self) -> str: ...


class KernelOverrideWarning(UserWarning):
    """A kernel hides another at its key. As in PyTorch, a dispatcher says so once."""


class Library:
    """A group of registrations for one namespace: `Library(dispatcher, "acme", "DEF")`.

    `kind` is "DEF" (one for each namespace), "FRAGMENT" or "IMPL" (kernels only; the namespace "_" takes
    fallbacks). What PyTorch refuses raises a `RegistrationError`. With `cpp=True` the rules are those of
    `torch::Library`, without the checks that Python adds. Every registration records its caller's line,
    and stays until its handle's `remove()`, or the library's `reset()` or the end of its `with`.
    """

    def __init__(
        self, dispatcher: Dispatcher, ns: str, kind: str, dispatch_key: str = "", *, cpp: bool = False
    ) -> None:
        self.dispatcher = dispatcher
        self.ns = ns
        self._registrar = Registrar(dispatcher, kind, ns, dispatch_key, _caller(), from_python=not cpp)
        self._python_module: str | None = None

    def define(
        self,
        schema: str,
        alias_analysis: str = "",
        *,
        tags: Sequence[str] = (),
        kernel: KernelLike | None = None,
        dispatch_key: str = "",
        verify: bool = False,
    ) -> Registration:
        """Define an operator, and register `kernel` for it if given.

        With a kernel that has a `signature`, `schema` may be a bare name. With `verify`, nothing is
        registered, and the def must be there already.
        """
        origin = _caller()
        body = None if kernel is None else _as_kernel(kernel)
        registration = self._registrar.define(
            schema,
            origin,
            kernel=body,
            tags=(tags,) if isinstance(tags, str) else tags,
            alias_analysis=alias_analysis,
            python_module=self._python_module,
            verify=verify,
        )
        if body:
            self._registrar.impl(
                registration.name, body, dispatch_key, origin, verify=verify, into=registration
            )
        return registration

    def impl(
        self,
        op_name: str | _Overload,
        fn: KernelLike,
        dispatch_key: str = "",
        *,
        with_keyset: bool = False,
        allow_override: bool | None = None,
        verify: bool = False,
    ) -> Registration:
        """Register a kernel at this key, else the library's, else CompositeImplicitAutograd.

        `allow_override` defaults to what the base's PyTorch does. With `verify`, nothing is registered,
        and a kernel must be there already.
        """
        kernel = replace(_as_kernel(fn), with_keyset=True) if with_keyset else _as_kernel(fn)
        origin = _caller()
        registration = self._registrar.impl(
            _name_of(op_name), kernel, dispatch_key, origin, allow_override=allow_override, verify=verify
        )
        self._warn_of_override(registration.name, origin)
        return registration

    def register_fake(
        self, op_name: str | _Overload, fn: KernelLike, *, allow_override: bool | None = None
    ) -> Registration:
        """Register the Meta kernel that computes an operator's output sizes."""
        kernel = replace(_as_kernel(fn), fake=True)
        return self._registrar.impl(_name_of(op_name), kernel, None, _caller(), allow_override=allow_override)

    def fallback(self, fn: KernelLike, dispatch_key: str = "") -> Registration:
        """Serve every operator that has no kernel at the key, or at each member of an alias key.

        A bare callable is boxed: it takes `(op, keyset, stack)`.
        """
        kernel = fn if isinstance(fn, Kernel) else replace(_as_kernel(fn), convention="boxed")
        return self._registrar.fallback(kernel, dispatch_key, _caller())

    def set_python_module(self, module: str) -> None:
        """Name the module that registers the fakes of the operators that this library defines from now on."""
        self._python_module = module

    def reset(self) -> None:
        """Take back all that this library registered."""
        self._registrar.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reset()

    def _warn_of_override(self, name: str, origin: Origin) -> None:
        if self.dispatcher.has_warned_of_override:
            return
        for key, stack in self.dispatcher.operator(name).state.kernels.items():
            is_quiet = key in self.dispatcher.base.rules.quiet_overrides
            if len(stack) > 1 and stack[-1].origin is origin and not is_quiet:
                self.dispatcher.has_warned_of_override = True
                message = f"this {key} kernel of {name} hides the one at {stack[-2].origin.place}"
                warnings.warn(message, KernelOverrideWarning, stacklevel=3)


def _name_of(op: str | _Overload) -> str:
    name = op if isinstance(op, str) else getattr(op, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"an operator must be a name or one overload, such as `.default`, and not {op!r}")
    return name


def _as_kernel(fn: KernelLike) -> Kernel:
    if isinstance(fn, Kernel):
        return fn
    if not callable(fn):
        raise TypeError(f"a kernel must be a Kernel or a callable, not {type(fn).__name__}")
    return Kernel(fn, getattr(fn, "__name__", None))


def _caller() -> Origin:
    """The nearest line of the stack that is not opreg's own."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("opreg."):
        frame = frame.f_back
    return Origin(Location(frame.f_code.co_filename, frame.f_lineno))
