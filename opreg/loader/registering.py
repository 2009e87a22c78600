"""Applies a plan to a dispatcher. A refusal becomes a finding, and loading goes on."""

from collections.abc import Callable
from itertools import count, islice

from msgspec.structs import replace

from opreg.diagnostics import Origin, Related
from opreg.dispatcher import errors, python_rules, statements
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.dispatcher.registrar import Registrar, Registration
from opreg.dispatcher.signatures import check_against_def
from opreg.keys import names
from opreg.loader import release
from opreg.loader.assumptions import CLASS_IS_NOT_ELSEWHERE, assumption_about, assumption_if_caught
from opreg.loader.build import Build
from opreg.loader.classes import check_class
from opreg.loader.needs import finding_for, unmet
from opreg.loader.planning import Planned, PlannedDef, PlannedFallback, PlannedImpl, Question, spelled_key
from opreg.loader.positions import key_at
from opreg.loader.reporting import at, refusal
from opreg.loader.torchgen_wrappers import wrappers_around
from opreg.model.conditions import Atom, can_hold_given, implies
from opreg.model.declarations import ClassDecl, ImplDecl, LibraryDecl
from opreg.schema import OperatorName

MAX_RIVALS = 32
"""How many of an operator's other kernels or defs a statement's condition is compared with."""


class BuildLoader:
    """Registers into one build, and sets aside what cannot be in the same build as something earlier."""

    def __init__(self, build: Build, *, is_main: bool = True) -> None:
        """Any other build holds only what the main one has already tried."""
        self.build = build
        self._is_main = is_main
        self.inventory = build.inventory
        self.dispatcher = build.dispatcher
        self._registrars: dict[LibraryDecl, Registrar | None] = {}
        self._by_id: dict[int, Planned] = {}
        self._spare_ids = count(len(self.inventory.plan) + 1)
        self._defs: dict[OperatorName, tuple[PlannedDef, Registration]] = {}
        self._kernels: dict[OperatorName, dict[PlannedImpl, None]] = {}
        self._classes: dict[str, Origin] = {}
        self._answers: dict[Question, bool | None] = {}
        self._refused: set[Planned] = set()
        self._dropped_defs: dict[OperatorName, list[PlannedDef]] = {}

    def register(self, planned: Planned) -> None:
        self._by_id[planned.id] = planned
        declaration = planned.declaration
        if isinstance(declaration, ClassDecl):
            self._add_class(declaration, planned)
        elif isinstance(declaration, LibraryDecl):
            self._open_once(declaration, planned)
        elif self._guard_passes(planned):
            library = release.library_of(declaration, self.dispatcher.base)
            if library not in self._registrars:
                # It stands in a file that is no input, or in another build's part of the plan.
                self.register(Planned(next(self._spare_ids), library, planned.file))
            registrar = self._registrars[library]
            if registrar is None:
                self._leave_out(planned, is_refused=True)
            elif isinstance(planned, PlannedDef):
                self._define(registrar, planned)
            elif isinstance(planned, PlannedImpl):
                self._implement(registrar, planned)
            elif isinstance(planned, PlannedFallback):
                self._add_fallback(registrar, planned)

    def add_wrappers(self) -> None:
        """Last, as only a variant that has no kernel by then gets one."""
        for planned in list(self.build.registered):
            if isinstance(planned, PlannedImpl) and planned.declaration.gets_wrappers:
                for wrapper in wrappers_around(planned, self.dispatcher, self._spare_ids):
                    self.register(wrapper)

    def _add_class(self, declaration: ClassDecl, planned: Planned) -> None:
        """Even a refused class counts, so that the schemas that name it are not blamed as well."""
        name = declaration.full_name
        self.dispatcher.classes.add(name)
        if planned.file.kind != "source":
            self.build.registered.append(planned)
            return
        earlier, builtin = self._classes.get(name), self.dispatcher.base.contents.classes
        if not self._attempt(planned, lambda: check_class(declaration, earlier, builtin)):
            self._classes[name] = planned.origin

    def _open_once(self, library: LibraryDecl, planned: Planned) -> None:
        """A refused library gets no registrar, and its entries are skipped."""

        def open_library(*, claim: bool) -> None:
            self._registrars[library] = Registrar(
                self.dispatcher,
                library.kind,
                library.namespace,
                spelled_key(library.key, library, self.dispatcher.keys),
                planned.origin,
                from_python=library.dialect == "python",
                claim_namespace=claim,
            )

        if library in self._registrars:
            return
        self._registrars[library] = None
        error = self._attempt(planned, lambda: open_library(claim=True))
        if isinstance(error, errors.DuplicateLibraryError) and planned not in self._refused:
            # It may never meet the namespace's other DEF library, so its entries still count.
            open_library(claim=False)

    def _define(self, registrar: Registrar, planned: PlannedDef) -> None:
        def define() -> None:
            self._defs[planned.name] = planned, self._define_assuming_classes(registrar, planned)

        taken = None if self._is_main else self._defs.get(planned.name)
        if taken and not planned.coexists_with(taken[0]):
            # Its schema is not parsed again in each build that has no room for it.
            self.build.set_aside.append(planned)
            self._dropped_defs.setdefault(planned.name, []).append(planned)
        elif _is_inferred_from_refused_types(planned):
            self._leave_out(planned, is_refused=True)
            self._dropped_defs.setdefault(planned.name, []).append(planned)
        elif self._lacks_something(planned) or (
            not self._repeats_harmlessly(planned) and self._attempt(planned, define)
        ):
            self._dropped_defs.setdefault(planned.name, []).append(planned)

    def _define_assuming_classes(self, registrar: Registrar, planned: PlannedDef) -> Registration:
        """Sources may use a class that another package, or an opaque Python type, provides."""
        declaration = planned.declaration
        while True:
            try:
                return registrar.define(
                    release.schema_of(declaration, self.dispatcher.base),
                    planned.origin,
                    kernel=declaration.impl.kernel if declaration.impl else None,
                    tags=release.tags_of(declaration, self.dispatcher.base),
                    alias_analysis=declaration.alias_analysis,
                    python_module=declaration.python_module,
                    structured_delegate=declaration.structured_delegate,
                    printed=declaration.printed,
                )
            except errors.UndefinedClassError as error:
                namespace, dot, _ = error.class_name.partition(".")
                if planned.file.kind != "source" or not (dot or planned.dialect == "python"):
                    self.build.missed_classes.add(error.class_name)
                    raise
                if not dot or (
                    namespace in self.inventory.own_namespaces and error.class_name.count(".") == 1
                ):
                    self.build.missed_classes.add(error.class_name)
                    self.build.report(error.rule, refusal(error, planned).assuming(CLASS_IS_NOT_ELSEWHERE))
                self.dispatcher.classes.add(error.class_name)

    def _repeats_harmlessly(self, planned: PlannedDef) -> bool:
        operator, on_repeat = self._operator(planned.name), planned.declaration.on_repeat
        if not (operator and operator.definition) or on_repeat == "refuse":
            return False
        if on_repeat == "compare" and operator.definition.builtin:
            self._compare_with_base(planned, operator)
            return True
        earlier, registration = self._defs.get(planned.name, (planned, None))
        if registration is None or not on_repeat == earlier.declaration.on_repeat == "replace":
            return False
        # A second `custom_op` replaces the first. Across files the order is unknown, and the first is kept.
        is_later = planned.file is earlier.file and planned.coexists_with(earlier)
        if is_later:
            registration.remove()
            self.build.registered.remove(earlier)
        self._dropped_defs.setdefault(planned.name, []).append(earlier if is_later else planned)
        self.build.set_aside.append(earlier if is_later else planned)
        return not is_later

    def _compare_with_base(self, planned: PlannedDef, operator: Operator) -> None:
        declaration, theirs = planned.declaration, operator.definition
        try:
            schema, _ = statements.read_schema(
                self.dispatcher, declaration.schema, None, printed=declaration.printed
            )
        except errors.RegistrationError as error:
            self._report(error, planned)
            return
        if theirs and str(schema.with_name(planned.name)) != theirs.schema:
            message = f"PyTorch {self.dispatcher.base.torch} has another schema: {theirs.schema}"
            help = "copy that schema, or name the PyTorch that you build against with `--torch`"
            related = Related(theirs.origin.location, "PyTorch's def")
            self.build.report("schema-differs-from-base", at(planned, message, help, related))

    def _implement(self, registrar: Registrar, planned: PlannedImpl) -> None:
        declaration = planned.declaration
        if planned.owner and planned.owner is not self._defs.get(planned.name, (None,))[0]:
            self._leave_out(planned, is_refused=planned.owner in self._refused)
            return
        if not release.is_registered(planned, self.dispatcher.base) or self._lacks_something(planned):
            return
        if self._is_for_another_build(planned):
            self.build.set_aside.append(planned)
            return
        operator = self._operator(planned.name)
        hidden = _replaced_by(planned, operator) if operator and declaration.replaces else None

        def implement() -> None:
            kernel = _as_pytorch_sees_it(declaration)
            if planned.dialect == "python":
                self._check_against_def(planned, operator)
            if operator and planned.file.kind == "source":
                # PyTorch compares C++ types first, which would blame a sibling for a misfit with the schema.
                check_against_def(operator, Registered(planned.key, kernel, planned.origin))
            registrar.impl(
                declaration.operator,
                kernel,
                spelled_key(declaration.key, declaration.library, self.dispatcher.keys),
                planned.origin,
                allow_override=True if declaration.replaces else declaration.allow_override,
                check_meta=self._can_check_meta(planned),
            )
            self._kernels.setdefault(planned.name, {})[planned] = None

        if not self._attempt(planned, implement) and operator and hidden:
            operator.remove_kernel(hidden)
            if isinstance(replaced := self._by_id.get(hidden.origin.id), PlannedImpl):
                self.build.registered.remove(replaced)
                del self._kernels[planned.name][replaced]

    def _lacks_something(self, planned: PlannedDef | PlannedImpl | PlannedFallback) -> bool:
        """Refuses a Python call that needs what this release does not have."""
        needs = planned.declaration.needs
        failed = unmet(needs, self.dispatcher.base.python) if needs else []
        for need in failed:
            is_about_key = need.table in ("device_keys", "autocast_keys")
            about = at(planned, "", None, location=(is_about_key and key_at(planned)) or planned.location)
            self.build.report(need.rule, finding_for(need, about))
        if failed:
            self._leave_out(planned, is_refused=True)
        return bool(failed)

    def _check_against_def(self, planned: PlannedImpl, operator: Operator | None) -> None:
        """Defs are loaded first, but in one Python file their order among the kernels is known."""
        made_by, defs = planned.declaration.made_by, self.inventory.defs.get(planned.name, [])[:MAX_RIVALS]
        is_meta = planned.key == names.META
        if (
            (is_meta or made_by not in (None, "register_kernel"))
            and defs
            and all(_follows(d, planned) for d in defs)
        ):
            error = errors.FakeWithoutDefError if is_meta else errors.KernelBeforeDefError
            message = (
                f"{planned.title} needs the operator's def, which comes only later, at {defs[0].location}"
            )
            raise error(message, help="move it after the def", part="text")
        if made_by and operator:
            definition = self._defs.get(planned.name)
            is_custom_op = bool(definition and definition[0].declaration.custom_op)
            python_rules.check_operator(
                made_by, operator, self.dispatcher.base.python, is_custom_op=is_custom_op
            )

    def _is_for_another_build(self, planned: PlannedImpl) -> bool:
        siblings = islice(self._kernels.get(planned.name, ()), MAX_RIVALS)
        if any(other.key == planned.key and not planned.coexists_with(other) for other in siblings):
            return True
        taken, dropped = self._defs.get(planned.name), self._dropped_defs.get(planned.name, [])[:MAX_RIVALS]
        return bool(
            taken
            and dropped
            and not planned.coexists_with(taken[0])
            and any(map(planned.coexists_with, dropped))
        )

    def _can_check_meta(self, planned: PlannedImpl) -> bool:
        """A def that was refused, or may be out of sight, is no reason to refuse its fake."""
        name, operator = planned.name, self._operator(planned.name)
        if planned.key != names.META or (operator and operator.definition):
            return not planned.declaration.replaces
        if name in self._dropped_defs or name.namespace in self.inventory.external:
            return False
        if planned.file.kind == "source":
            return self.inventory.is_certainly_undefined(name, planned.file.path)
        return self.inventory.unread.assumption_about(name, "defs") is None

    def _add_fallback(self, registrar: Registrar, planned: PlannedFallback) -> None:
        declaration = planned.declaration
        key = spelled_key(declaration.key, declaration.library, self.dispatcher.keys)
        if not self._lacks_something(planned):
            self._attempt(planned, lambda: registrar.fallback(declaration.kernel, key, planned.origin))

    def _guard_passes(self, planned: Planned) -> bool:
        """False if it stands under a question to the dispatcher, and the answer is known to rule it out."""
        known = {}
        for question in planned.questions():
            if question not in self._answers:
                self._answers[question] = self._answer(question.atom)
            if (answer := self._answers[question]) is not None:
                known[question.atom] = answer
        return not known or can_hold_given(known, planned.declaration.condition)

    def _answer(self, atom: Atom) -> bool | None:
        text, _, key = atom.name.partition(" ")
        name = OperatorName.split(text)
        if atom.kind == "kernel":
            operator = self._operator(name)
            return True if operator and key in operator.state.kernels else None
        overloads = self.inventory.overloads.get(name, ())
        if any(self.dispatcher.has(str(each)) for each in (name, *overloads)):
            return True
        return False if not overloads and self.inventory.is_certainly_undefined(name) else None

    def _attempt(self, planned: Planned, register: Callable[[], object]) -> errors.RegistrationError | None:
        try:
            register()
        except errors.RegistrationError as error:
            self._report(error, planned)
            return error.with_traceback(None)  # Its frames would hold the build in a cycle.
        self.build.registered.append(planned)
        return None

    def _report(self, error: errors.RegistrationError, planned: Planned) -> None:
        earlier = self._by_id.get(error.earlier.id) if error.earlier else None
        if earlier and (
            not planned.coexists_with(earlier) or self._fits_a_rival_def(error, planned, earlier)
        ):
            self.build.set_aside.append(planned)
            return
        operator = None
        if isinstance(planned, PlannedImpl):
            operator = self._operator(planned.name)
            if isinstance(error, errors.FakeWithoutDefError) and planned.name not in self.inventory.defs:
                error.help = self.inventory.suggestion_for(planned.name) or error.help
        assumption = assumption_about(error, planned, earlier, self.inventory)
        finding = refusal(error, planned, operator.schema if operator else None)
        self.build.report(error.rule, finding.assuming(assumption, assumption_if_caught(error, planned)))
        self._leave_out(planned, is_refused=not assumption)

    def _fits_a_rival_def(self, error: errors.RegistrationError, planned: Planned, earlier: Planned) -> bool:
        """With defs in two files, a kernel from elsewhere may be meant for the other. Its build checks it."""
        is_mismatch = isinstance(error, errors.SchemaMismatchError | errors.SignatureMismatchError)
        if not (is_mismatch and isinstance(planned, PlannedImpl)) or planned.file is earlier.file:
            return False
        dropped = self._dropped_defs.get(planned.name, [])[:MAX_RIVALS]
        rivals = (each for each in dropped if each.file is not earlier.file and each not in self._refused)
        return any(map(planned.coexists_with, rivals))

    def _leave_out(self, planned: Planned, *, is_refused: bool) -> None:
        if is_refused:
            self._refused.add(planned)
        (self.build.refused if is_refused else self.build.set_aside).append(planned)

    def _operator(self, name: OperatorName) -> Operator | None:
        return self.dispatcher.find(str(name))


def _is_inferred_from_refused_types(planned: PlannedDef) -> bool:
    """It has no schema, and `unsupported-type` says why."""
    impl = planned.declaration.impl
    return (
        bool(impl and impl.function and impl.function.refused_types) and "(" not in planned.declaration.schema
    )


def _follows(definition: PlannedDef, kernel: PlannedImpl) -> bool:
    """Whether the def stands later in the same file, and runs whenever the kernel does."""
    is_later = definition.file is kernel.file and definition.id > kernel.id
    return is_later and implies(kernel.declaration.condition, definition.declaration.condition)


def _replaced_by(planned: PlannedImpl, operator: Operator) -> Registered | None:
    """The kernel that this one replaces. At Meta a fake replaces only a fake, and a kernel only a kernel."""
    stack, declaration = operator.state.kernels.get(planned.key, ()), planned.declaration
    alike = (
        e for e in reversed(stack) if not declaration.made_by or e.kernel.fake == declaration.kernel.fake
    )
    return next(alike, None)


def _as_pytorch_sees_it(declaration: ImplDecl) -> Kernel:
    """PyTorch infers no schema for a stable-ABI kernel, so only `stable-kernel-mismatch` uses the reader's.

    A registry's boxed kernel keeps the signature that it states.
    """
    kernel = declaration.kernel
    is_boxed_cpp = declaration.library.dialect == "c++" and kernel.convention == "boxed"
    return replace(kernel, signature=None) if is_boxed_cpp and kernel.signature else kernel
