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
from opreg.loader.doubts import doubt_about
from opreg.loader.reporting import context_of, diagnostic_for
from opreg.loader.result import Loaded
from opreg.loader.steps import Step, spelled_key
from opreg.model.conditions import can_hold_given
from opreg.model.declarations import ClassDecl, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.schema import parse_name

MAX_RIVALS = 32
"""How many of an operator's other kernels or defs a statement's condition is compared with."""

_SETTLE_CLASS = "{fix}, or add the file that registers it to the inputs"


class Build:
    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.scope = loaded.scope
        self.dispatcher = loaded.dispatcher
        self._registrars: dict[LibraryDecl, Registrar | None] = {}
        self._by_origin: dict[int, Step] = {}
        self._defs: dict[str | None, tuple[Step, Registration]] = {}
        self._kernels: dict[str | None, dict[Step, Registration]] = {}
        self._refused: set[Step] = set()
        self._dropped_defs: dict[str | None, list[Step]] = {}

    def register(self, step: Step) -> None:
        declaration = step.declaration
        if isinstance(declaration, ClassDecl):
            self.dispatcher.classes.add(f"{declaration.namespace}.{declaration.name}")
            self._record(step)
        elif isinstance(declaration, LibraryDecl):
            self._registrar(declaration, step)
        elif self._guard_passes(step):
            registrar = self._registrar(declaration.library, Step(declaration.library, step.unit))
            if registrar is None:
                self._leave_out(step, is_refused=True)
            elif isinstance(declaration, DefDecl):
                self._define(registrar, declaration, step)
            elif isinstance(declaration, ImplDecl):
                self._implement(registrar, declaration, step)
            else:
                self._add_fallback(registrar, declaration, step)

    def _registrar(self, library: LibraryDecl, step: Step) -> Registrar | None:
        """None for a refused library, whose entries are skipped."""
        if library not in self._registrars:
            self._registrars[library] = None
            if self._attempt(step, lambda: self._open(library, claim=True)):
                self._record(step)
            elif step not in self._refused:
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

    def _define(self, registrar: Registrar, declaration: DefDecl, step: Step) -> None:
        def define() -> None:
            self._defs[step.operator] = step, self._define_assuming_classes(registrar, declaration, step)

        if self._repeats_harmlessly(declaration, step):
            return
        if self._attempt(step, define):
            self._record(step)
        else:
            self._dropped_defs.setdefault(step.operator, []).append(step)

    def _define_assuming_classes(
        self, registrar: Registrar, declaration: DefDecl, step: Step
    ) -> Registration:
        """Sources may use a class that another package, or an opaque Python type, provides."""
        while True:
            try:
                return registrar.define(
                    declaration.schema,
                    declaration.origin,
                    kernel=declaration.impl.kernel if declaration.impl else None,
                    tags=declaration.tags,
                    alias_analysis=declaration.alias_analysis,
                    python_module=declaration.python_module,
                    structured_delegate=declaration.structured_delegate,
                    printed=declaration.printed,
                )
            except errors.UndefinedClassError as error:
                namespace, dot, _ = error.class_name.partition(".")
                if step.unit.kind != "source" or not (dot or declaration.library.dialect == "python"):
                    raise
                if not dot or (namespace in self.scope.own_namespaces and error.class_name.count(".") == 1):
                    self.loaded.diagnostics.append(diagnostic_for(error, step, _SETTLE_CLASS))
                self.dispatcher.classes.add(error.class_name)

    def _repeats_harmlessly(self, declaration: DefDecl, step: Step) -> bool:
        operator = self.dispatcher.find(step.operator or "")
        if not (operator and operator.definition) or declaration.on_repeat == "refuse":
            return False
        if declaration.on_repeat == "compare" and operator.definition.builtin:
            self._attempt(step, lambda: self._compare_with_base(declaration, step))
            return True
        earlier, registration = self._defs.get(step.operator, (step, None))
        if (
            registration is None
            or not declaration.on_repeat == getattr(earlier.declaration, "on_repeat", "") == "replace"
        ):
            return False
        # A second `custom_op` replaces the first. Across files the order is unknown, and the first is kept.
        is_later = step.unit is earlier.unit and step.coexists_with(earlier)
        if is_later:
            registration.remove()
            self.loaded.registered.remove(earlier)
        self._dropped_defs.setdefault(step.operator, []).append(earlier if is_later else step)
        self.loaded.set_aside.append(earlier if is_later else step)
        return not is_later

    def _compare_with_base(self, declaration: DefDecl, step: Step) -> None:
        operator = self.dispatcher.operator(step.operator or "")
        schema, _ = statements.read_schema(
            self.dispatcher, declaration.schema, None, printed=declaration.printed
        )
        if (
            operator.definition
            and str(schema.with_name(parse_name(operator.name))) != operator.definition.schema
        ):
            self.loaded.diagnostics.append(
                Diagnostic(
                    "schema-differs-from-base",
                    "warning",
                    f"PyTorch {self.dispatcher.base.torch} has another schema: {operator.definition.schema}",
                    declaration.origin.location,
                    step.operator,
                    (Related(operator.definition.origin.location, "PyTorch's def"), *context_of(step)),
                    "copy that schema, or name the PyTorch that you build against with `--torch`",
                )
            )

    def _implement(self, registrar: Registrar, declaration: ImplDecl, step: Step) -> None:
        if step.def_step and step.def_step is not self._defs.get(step.operator, (None,))[0]:
            self._leave_out(step, is_refused=step.def_step in self._refused)
            return
        if self._is_for_another_build(step):
            self.loaded.set_aside.append(step)
            return
        operator = self.dispatcher.find(step.operator or "")
        hidden = operator.active_kernel(step.key or "") if operator and declaration.replaces else None

        def implement() -> None:
            kernel = _as_pytorch_sees_it(declaration)
            if operator and step.unit.kind == "source":
                # PyTorch compares C++ types first, which would blame a sibling for a misfit with the schema.
                check_against_def(operator, Registered(step.key or "", kernel, declaration.origin))
            self._kernels.setdefault(step.operator, {})[step] = registrar.impl(
                declaration.operator,
                kernel,
                spelled_key(declaration.key, declaration.library, self.dispatcher.keys),
                declaration.origin,
                allow_override=True if declaration.replaces else declaration.allow_override,
                check_meta=self._can_check_meta(declaration, step),
            )

        if self._attempt(step, implement):
            self._record(step)
            if operator and hidden:
                operator.remove_kernel(hidden)
                if replaced := self._step_at(hidden.origin, hidden.key, step.operator):
                    self.loaded.registered.remove(replaced)
                    del self._kernels[step.operator][replaced]

    def _step_at(self, origin: Origin, key: str, operator: str | None) -> Step | None:
        siblings = self._kernels.get(operator, {})
        return next(
            (each for each in siblings if each.key == key and each.declaration.origin is origin), None
        )

    def _is_for_another_build(self, step: Step) -> bool:
        siblings = islice(self._kernels.get(step.operator, ()), MAX_RIVALS)
        if any(other.key == step.key and not step.coexists_with(other) for other in siblings):
            return True
        taken, dropped = self._defs.get(step.operator), self._dropped_defs.get(step.operator, [])[:MAX_RIVALS]
        return bool(
            taken and dropped and not step.coexists_with(taken[0]) and any(map(step.coexists_with, dropped))
        )

    def _can_check_meta(self, declaration: ImplDecl, step: Step) -> bool:
        """A def that was refused, or may be out of sight, is no reason to refuse its fake."""
        name = step.operator or ""
        operator = self.dispatcher.find(name)
        if step.key != names.META or (operator and operator.definition):
            return not declaration.replaces
        if name in self._dropped_defs or declaration.library.namespace in self.scope.external:
            return False
        if step.unit.kind == "source":
            return self.scope.is_certainly_undefined(name)
        return self.scope.is_fully_read(declaration.library.namespace)

    def _add_fallback(self, registrar: Registrar, declaration: FallbackDecl, step: Step) -> None:
        key = spelled_key(declaration.key, declaration.library, self.dispatcher.keys)
        self._by_origin[id(declaration.origin)] = step
        if self._attempt(step, lambda: registrar.fallback(declaration.kernel, key, declaration.origin)):
            self._record(step)

    def _guard_passes(self, step: Step) -> bool:
        """False if the step stands under a test for an operator, and that test is known to fail."""
        known = {}
        for name in step.tested_operators:
            overloads = self.scope.overloads.get(name, ())
            if any(map(self.dispatcher.has, (name, *overloads))):
                known[name] = True
            elif not overloads and self.scope.is_certainly_undefined(name):
                known[name] = False
        return not known or can_hold_given(known, step.declaration.condition)

    def _attempt(self, step: Step, action: Callable[[], object]) -> bool:
        try:
            action()
        except errors.RegistrationError as error:
            self._report(error, step)
            return False
        return True

    def _report(self, error: errors.RegistrationError, step: Step) -> None:
        earlier = self._by_origin.get(id(error.earlier))
        if earlier and (not step.coexists_with(earlier) or self._fits_a_rival_def(error, step, earlier)):
            self.loaded.set_aside.append(step)
            return
        if isinstance(error, errors.FakeWithoutDefError) and step.operator not in self.scope.defs:
            error.help = self.scope.suggestion_for(step.operator or "") or error.help
        doubt = doubt_about(error, step, earlier, self.scope)
        self.loaded.diagnostics.append(diagnostic_for(error, step, doubt))
        self._leave_out(step, is_refused=not doubt)

    def _fits_a_rival_def(self, error: errors.RegistrationError, step: Step, earlier: Step) -> bool:
        """With defs in two files, a kernel from elsewhere may be meant for the other. Its build checks it."""
        dropped = self._dropped_defs.get(step.operator, [])[:MAX_RIVALS]
        rivals = (each for each in dropped if each.unit is not earlier.unit and each not in self._refused)
        is_mismatch = isinstance(error, errors.SchemaMismatchError | errors.SignatureMismatchError)
        return is_mismatch and step.unit is not earlier.unit and any(map(step.coexists_with, rivals))

    def _leave_out(self, step: Step, *, is_refused: bool) -> None:
        if is_refused:
            self._refused.add(step)
        (self.loaded.refused if is_refused else self.loaded.set_aside).append(step)

    def _record(self, step: Step) -> None:
        self.loaded.registered.append(step)
        self._by_origin[id(step.declaration.origin)] = step


def _as_pytorch_sees_it(declaration: ImplDecl) -> Kernel:
    """PyTorch infers no schema for a stable-ABI kernel, so only `stable-kernel-mismatch` uses the reader's.

    A registry's boxed kernel keeps the signature that it states.
    """
    kernel = declaration.kernel
    is_boxed_cpp = declaration.library.dialect == "c++" and kernel.convention == "boxed"
    return replace(kernel, signature=None) if is_boxed_cpp and kernel.signature else kernel
