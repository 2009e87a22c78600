"""Applies steps to a dispatcher. A refusal becomes a diagnostic, and loading goes on."""

from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, Origin, Related
from opreg.dispatcher import errors, statements
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.records import Registered
from opreg.dispatcher.registrar import Registrar, Registration
from opreg.dispatcher.signatures import check_against_def
from opreg.keys import names
from opreg.loader.build import Build
from opreg.loader.doubts import doubt_about
from opreg.loader.planning import Planned, spelled_key
from opreg.loader.reporting import background_of, diagnostic_for
from opreg.model.conditions import Fact, can_hold_given
from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.schema import parse_name

MAX_RIVALS = 32
"""How many of an operator's other kernels or defs a statement's condition is compared with."""

_SETTLE_CLASS = "{fix}, or add the file that registers it to the inputs"


class BuildLoader:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.inventory = build.inventory
        self.dispatcher = build.dispatcher
        self._registrars: dict[LibraryDecl, Registrar | None] = {}
        self._by_origin: dict[int, Planned] = {}
        self._defs: dict[str | None, tuple[Planned, Registration]] = {}
        self._kernels: dict[str | None, dict[Planned, Registration]] = {}
        self._refused: set[Planned] = set()
        self._dropped_defs: dict[str | None, list[Planned]] = {}

    def register(self, planned: Planned) -> None:
        declaration = planned.declaration
        if isinstance(declaration, ClassDecl):
            self.dispatcher.classes.add(f"{declaration.namespace}.{declaration.name}")
            self._record(planned)
        elif isinstance(declaration, LibraryDecl):
            self._registrar(declaration, planned)
        elif self._guard_passes(planned):
            registrar = self._registrar(declaration.library, Planned(declaration.library, planned.file))
            if registrar is None:
                self._leave_out(planned, is_refused=True)
            elif isinstance(declaration, DefDecl):
                self._define(registrar, declaration, planned)
            elif isinstance(declaration, ImplDecl):
                self._implement(registrar, declaration, planned)
            else:
                self._add_fallback(registrar, declaration, planned)

    def _registrar(self, library: LibraryDecl, planned: Planned) -> Registrar | None:
        """None for a refused library, whose entries are skipped."""
        if library not in self._registrars:
            self._registrars[library] = None
            if self._attempt(planned, lambda: self._open(library, claim=True)):
                self._record(planned)
            elif planned not in self._refused:
                # It may never meet the namespace's other DEF library, so its entries still count.
                self._open(library, claim=False)
        return self._registrars[library]

    def _open(self, library: LibraryDecl, *, claim: bool) -> None:
        self._registrars[library] = Registrar(
            self.dispatcher,
            library.kind,
            library.namespace,
            spelled_key(library.key, library, self.dispatcher.keys),
            library.origin,
            from_python=library.dialect == "python",
            claim_namespace=claim,
        )

    def _define(self, registrar: Registrar, declaration: DefDecl, planned: Planned) -> None:
        def define() -> None:
            self._defs[planned.operator] = (
                planned,
                self._define_assuming_classes(registrar, declaration, planned),
            )

        if self._repeats_harmlessly(declaration, planned):
            return
        if self._attempt(planned, define):
            self._record(planned)
        else:
            self._dropped_defs.setdefault(planned.operator, []).append(planned)

    def _define_assuming_classes(
        self, registrar: Registrar, declaration: DefDecl, planned: Planned
    ) -> Registration:
        """Sources may use a class that another package, or an opaque Python type, provides."""
        implied = tuple(
            tag for tag in declaration.implied_tags if tag in registrar.dispatcher.base.rules.tags
        )
        while True:
            try:
                return registrar.define(
                    declaration.schema,
                    declaration.origin,
                    kernel=declaration.impl.kernel if declaration.impl else None,
                    tags=declaration.tags + implied,
                    alias_analysis=declaration.alias_analysis,
                    python_module=declaration.python_module,
                    structured_delegate=declaration.structured_delegate,
                    printed=declaration.printed,
                )
            except errors.UndefinedClassError as error:
                namespace, dot, _ = error.class_name.partition(".")
                if planned.file.kind != "source" or not (dot or declaration.library.dialect == "python"):
                    raise
                if not dot or (
                    namespace in self.inventory.own_namespaces and error.class_name.count(".") == 1
                ):
                    self.build.diagnostics.append(diagnostic_for(error, planned, _SETTLE_CLASS))
                self.dispatcher.classes.add(error.class_name)

    def _repeats_harmlessly(self, declaration: DefDecl, planned: Planned) -> bool:
        operator = self.dispatcher.find(planned.operator or "")
        if not (operator and operator.definition) or declaration.on_repeat == "refuse":
            return False
        if declaration.on_repeat == "compare" and operator.definition.builtin:
            self._attempt(planned, lambda: self._compare_with_base(declaration, planned))
            return True
        earlier, registration = self._defs.get(planned.operator, (planned, None))
        if (
            registration is None
            or not declaration.on_repeat == getattr(earlier.declaration, "on_repeat", "") == "replace"
        ):
            return False
        # A second `custom_op` replaces the first. Across files the order is unknown, and the first is kept.
        is_later = planned.file is earlier.file and planned.coexists_with(earlier)
        if is_later:
            registration.remove()
            self.build.registered.remove(earlier)
        self._dropped_defs.setdefault(planned.operator, []).append(earlier if is_later else planned)
        self.build.set_aside.append(earlier if is_later else planned)
        return not is_later

    def _compare_with_base(self, declaration: DefDecl, planned: Planned) -> None:
        operator = self.dispatcher.operator(planned.operator or "")
        schema, _ = statements.read_schema(
            self.dispatcher, declaration.schema, None, printed=declaration.printed
        )
        if (
            operator.definition
            and str(schema.with_name(parse_name(operator.name))) != operator.definition.schema
        ):
            self.build.diagnostics.append(
                Diagnostic(
                    "schema-differs-from-base",
                    "warning",
                    f"PyTorch {self.dispatcher.base.torch} has another schema: {operator.definition.schema}",
                    declaration.origin.location,
                    planned.operator,
                    (Related(operator.definition.origin.location, "PyTorch's def"), *background_of(planned)),
                    "copy that schema, or name the PyTorch that you build against with `--torch`",
                )
            )

    def _implement(self, registrar: Registrar, declaration: ImplDecl, planned: Planned) -> None:
        if planned.owner and planned.owner is not self._defs.get(planned.operator, (None,))[0]:
            self._leave_out(planned, is_refused=planned.owner in self._refused)
            return
        if self._is_for_another_build(planned):
            self.build.set_aside.append(planned)
            return
        operator = self.dispatcher.find(planned.operator or "")
        hidden = operator.active_kernel(planned.key or "") if operator and declaration.replaces else None

        def implement() -> None:
            kernel = _as_pytorch_sees_it(declaration)
            if operator and planned.file.kind == "source":
                # PyTorch compares C++ types first, which would blame a sibling for a misfit with the schema.
                check_against_def(operator, Registered(planned.key or "", kernel, declaration.origin))
            self._kernels.setdefault(planned.operator, {})[planned] = registrar.impl(
                declaration.operator,
                kernel,
                spelled_key(declaration.key, declaration.library, self.dispatcher.keys),
                declaration.origin,
                allow_override=True if declaration.replaces else declaration.allow_override,
                check_meta=self._can_check_meta(declaration, planned),
            )

        if self._attempt(planned, implement):
            self._record(planned)
            if operator and hidden:
                operator.remove_kernel(hidden)
                if replaced := self._planned_at(hidden.origin, hidden.key, planned.operator):
                    self.build.registered.remove(replaced)
                    del self._kernels[planned.operator][replaced]

    def _planned_at(self, origin: Origin, key: str, operator: str | None) -> Planned | None:
        siblings = self._kernels.get(operator, {})
        return next(
            (each for each in siblings if each.key == key and each.declaration.origin is origin), None
        )

    def _is_for_another_build(self, planned: Planned) -> bool:
        siblings = islice(self._kernels.get(planned.operator, ()), MAX_RIVALS)
        if any(other.key == planned.key and not planned.coexists_with(other) for other in siblings):
            return True
        taken, dropped = (
            self._defs.get(planned.operator),
            self._dropped_defs.get(planned.operator, [])[:MAX_RIVALS],
        )
        return bool(
            taken
            and dropped
            and not planned.coexists_with(taken[0])
            and any(map(planned.coexists_with, dropped))
        )

    def _can_check_meta(self, declaration: ImplDecl, planned: Planned) -> bool:
        """A def that was refused, or may be out of sight, is no reason to refuse its fake."""
        name = planned.operator or ""
        operator = self.dispatcher.find(name)
        if planned.key != names.META or (operator and operator.definition):
            return not declaration.replaces
        if name in self._dropped_defs or declaration.library.namespace in self.inventory.external:
            return False
        if planned.file.kind == "source":
            return self.inventory.is_certainly_undefined(name)
        return self.inventory.is_fully_read(declaration.library.namespace)

    def _add_fallback(self, registrar: Registrar, declaration: FallbackDecl, planned: Planned) -> None:
        key = spelled_key(declaration.key, declaration.library, self.dispatcher.keys)
        self._by_origin[id(declaration.origin)] = planned
        if self._attempt(planned, lambda: registrar.fallback(declaration.kernel, key, declaration.origin)):
            self._record(planned)

    def _guard_passes(self, planned: Planned) -> bool:
        """False if the step stands under a test for an operator, and that test is known to fail."""
        known = {}
        for name in planned.tested_operators:
            overloads = self.inventory.overloads.get(name, ())
            if any(map(self.dispatcher.has, (name, *overloads))):
                known[Fact("operator", name)] = True
            elif not overloads and self.inventory.is_certainly_undefined(name):
                known[Fact("operator", name)] = False
        return not known or can_hold_given(known, planned.declaration.condition)

    def _attempt(self, planned: Planned, action: Callable[[], object]) -> bool:
        try:
            action()
        except errors.RegistrationError as error:
            self._report(error, planned)
            return False
        return True

    def _report(self, error: errors.RegistrationError, planned: Planned) -> None:
        earlier = self._by_origin.get(id(error.earlier))
        if earlier and (
            not planned.coexists_with(earlier) or self._fits_a_rival_def(error, planned, earlier)
        ):
            self.build.set_aside.append(planned)
            return
        if isinstance(error, errors.FakeWithoutDefError) and planned.operator not in self.inventory.defs:
            error.help = self.inventory.suggestion_for(planned.operator or "") or error.help
        doubt = doubt_about(error, planned, earlier, self.inventory)
        self.build.diagnostics.append(diagnostic_for(error, planned, doubt))
        self._leave_out(planned, is_refused=not doubt)

    def _fits_a_rival_def(self, error: errors.RegistrationError, planned: Planned, earlier: Planned) -> bool:
        """With defs in two files, a kernel from elsewhere may be meant for the other. Its build checks it."""
        dropped = self._dropped_defs.get(planned.operator, [])[:MAX_RIVALS]
        rivals = (each for each in dropped if each.file is not earlier.file and each not in self._refused)
        is_mismatch = isinstance(error, errors.SchemaMismatchError | errors.SignatureMismatchError)
        return is_mismatch and planned.file is not earlier.file and any(map(planned.coexists_with, rivals))

    def _leave_out(self, planned: Planned, *, is_refused: bool) -> None:
        if is_refused:
            self._refused.add(planned)
        (self.build.refused if is_refused else self.build.set_aside).append(planned)

    def _record(self, planned: Planned) -> None:
        self.build.registered.append(planned)
        self._by_origin[id(planned.declaration.origin)] = planned


def _as_pytorch_sees_it(declaration: ImplDecl) -> Kernel:
    """PyTorch infers no schema for a stable-ABI kernel, so only `stable-kernel-mismatch` uses the reader's.

    A registry's boxed kernel keeps the signature that it states.
    """
    kernel = declaration.kernel
    is_boxed_cpp = declaration.library.dialect == "c++" and kernel.convention == "boxed"
    return replace(kernel, signature=None) if is_boxed_cpp and kernel.signature else kernel
