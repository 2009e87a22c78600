"""What every reader produces: registrations as they are written, not yet checked or applied."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location, Origin
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.records import LibraryKind
from opreg.model.builds import Membership
from opreg.model.conditions import Condition
from opreg.model.imports import ImportedBy, ImportEdge
from opreg.model.needs import BareCall, CallArguments, Need
from opreg.source.literals import Pieces

Dialect = Literal["registry", "c++", "python"]
Supply = Literal["defs", "kernels", "tags"]
Registering = Literal[
    "register_fake", "register_kernel", "register_autograd", "register_autocast", "register_vmap", "py_impl"
]
ALL_SUPPLIES: tuple[Supply, ...] = ("defs", "kernels", "tags")
COMMENT_MARK = "opreg:"


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Immutable, compared by value, and storable in the cache."""


class Parameter(Record, frozen=True):
    name: str
    kind: Literal["positional-only", "positional", "*args", "keyword-only", "**kwargs"] = "positional"
    default: str | None = None
    """The source text of its default."""
    location: Location | None = None
    is_tested_for_none: bool = False
    """Its default is None, and the function's body asks whether it is."""
    is_unused: bool = False
    """It has a default, and the function's body never names it."""


class PythonCall(Record, frozen=True):
    """How a Python function receives a schema's arguments."""

    positional: tuple[str, ...]
    """The parameters that take the schema's arguments by position, in order."""
    constants: tuple[tuple[str, bool | int | str | None], ...] = ()
    """The variables that the registration fixes: by a `partial`, or in the functions around it."""
    is_wrapped: bool = False
    """The function is decorated, so it may get other arguments than the schema's."""


class RefusedType(Record, frozen=True):
    """A C++ parameter or result with which a kernel does not compile, or does not load."""

    problem: str
    """Such as "parameter 2 is `float`"."""
    help: str
    argument: int | None = None
    """Its index among the schema's arguments; None for the result."""


class Function(Record, frozen=True):
    """What a reader saw of the function behind a kernel."""

    location: Location
    parameters: tuple[Parameter, ...] | None = None
    """What the dispatcher can pass to a Python function; None where that is not known for sure."""
    call: PythonCall | None = None
    """None in C++, and for a Python function that is passed something else than the schema's arguments."""
    is_backward: bool = False
    """It is given to `register_autograd`."""
    parameters_at: tuple[Location, ...] = ()
    """Where a C++ function's parameters are declared, in the order of the schema's arguments."""
    refused_types: tuple[RefusedType, ...] = ()
    needs: tuple[str, ...] = ()
    """The C++ types and macros that it uses and that only some releases have."""
    unknown_classes: tuple[str, ...] = ()
    """The C++ classes that it takes or returns, and that its file has not registered by then."""
    parameter_names: tuple[str, ...] = ()
    """One for each of `parameters_at`, empty where it has none."""


class LibraryDecl(Record, frozen=True, tag=True):
    """A `TORCH_LIBRARY` block or its like. Calls such as `torch.library.define` imply one each."""

    kind: LibraryKind
    namespace: str
    origin: Origin
    dialect: Dialect
    """Whose rules apply: `torch.library` refuses more than C++, and registries forgive spellings."""
    key: str | None = None
    key_at: Location | None = None
    condition: Condition = ()
    placeholder: str | None = None
    """The macro that the namespace depends on, if only the build knows its value."""
    kept_alive: bool = True
    """False for a Python `Library` that is certainly collected, and its registrations with it."""
    caught_at: Location | None = None
    """The handler that catches PyTorch's refusal to make it, and goes on."""
    stable: bool = False
    """It uses the stable ABI."""


class Entry(Record, frozen=True, kw_only=True):
    """A statement in a library."""

    library: LibraryDecl
    origin: Origin
    condition: Condition = ()
    """All that guards the statement, its library's guards included."""
    caught_at: Location | None = None
    """The handler that catches PyTorch's refusal of the statement, and goes on."""
    pieces: Pieces = ()
    """Where the parts of the schema or name are written. For an inferred schema, its parameters' names."""
    needs: tuple[Need, ...] = ()
    """What the Python call behind it needs of the release."""


class KernelEntry(Entry, frozen=True, kw_only=True):
    kernel: Kernel
    key: str | None = None
    """The key given to this statement, as `dispatch_key_name` spells it unless the dialect forgives."""
    key_at: Location | None = None
    function: Function | None = None


class ImplDecl(KernelEntry, frozen=True, kw_only=True, tag=True):
    operator: str
    """As written, with or without the namespace."""
    allow_override: bool | None = None
    """Python's argument of that name; None leaves it to the PyTorch version."""
    replaces: bool = False
    """It takes the place of the kernel at its key, so that nothing is overridden."""
    made_by: Registering | None = None
    """The function or method of `torch.library` that registers it, unless that is an `impl`."""
    gets_wrappers: bool = False
    """torchgen also registers those of its in-place and `out` variants that have no kernel."""
    kernel_guards: int = 0
    """How many of its last guards stand around the kernel's declaration, and not around the statement."""

    @property
    def implicit(self) -> bool:
        return self.kernel.implicit


CustomOpKind = Literal["functional", "mutating", "view"]


class DefDecl(Entry, frozen=True, kw_only=True, tag=True):
    schema: str
    """As written. A bare name asks for the schema inferred from `impl`."""
    tags: tuple[str, ...] = ()
    implied_tags: tuple[str, ...] = ()
    """Those that torchgen adds in the releases that have them."""
    alias_analysis: str | None = None
    python_module: str | None = None
    impl: ImplDecl | None = None
    """The kernel of a def with a kernel. Its `operator` is empty."""
    on_repeat: Literal["refuse", "replace", "compare"] = "refuse"
    """What a second def does: a `custom_op` replaces another, and codegen YAML is compared with the base."""
    custom_op: CustomOpKind | None = None
    """Set if `custom_op` defines it. The kind decides which tags and kernels a release adds."""
    is_inferred: bool = False
    """`infer_schema` wrote the schema. A tuple of one result is `((Tensor))`, which some releases flatten."""
    inferred_instead: tuple[str, CustomOpKind] | None = None
    """The schema and kind in the releases whose `triton_op` ignores the written schema."""
    printed: bool = False
    """PyTorch printed this schema, so it stands as it is, even where PyTorch could not parse it."""
    marks_all: bool = False
    """Its schema was inferred with `mutates_args="unknown"`."""
    structured_delegate: str | None = None
    """The operator whose kernels serve this one, such as `aten::add.out`."""


class FallbackDecl(KernelEntry, frozen=True, kw_only=True, tag=True):
    pass


class ClassDecl(Record, frozen=True, tag=True):
    """A custom class, which schemas name as `__torch__.torch.classes.NAMESPACE.NAME`."""

    namespace: str
    name: str
    origin: Origin
    condition: Condition = ()
    library: LibraryDecl | None = None
    """The one whose `class_` method registers it."""
    cpp_name: str | None = None
    caught_at: Location | None = None

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}"


Declaration = LibraryDecl | DefDecl | ImplDecl | FallbackDecl | ClassDecl


class NotRead(Record, frozen=True):
    """Something that may register operators and that a reader could not resolve."""

    location: Location
    reason: str
    namespace: str | None = None
    """The only namespace that it can affect, if that is known."""
    operator: str | None = None
    """The full name of the only operator that it can affect, if that is known too."""
    help: str | None = None
    supplies: tuple[Supply, ...] = ALL_SUPPLIES
    """The kinds of registration that it may add."""
    pattern: str | None = None
    """A glob that the name of each operator that it can affect matches, without the namespace."""
    is_internal_error: bool = False
    """opreg itself failed on this file."""


class OperatorUse(Record, frozen=True):
    """A `torch.ops.NAMESPACE.NAME[.OVERLOAD]` in Python code."""

    namespace: str
    name: str
    location: Location
    overload: str | None = None
    guarded: bool = False
    """The code allows for its absence: this is a `hasattr`, or stands under one or in a `try`."""
    only_tests: bool = False
    """It is a `hasattr`."""
    follows_version_test: bool = False
    """It is of one of PyTorch's operators, and whether it runs depends on a test of PyTorch's version."""
    through_variable: bool = False
    """It calls a variable that holds the operator. The look-up that can fail is another use."""
    arguments: CallArguments | None = None
    """None if the operator is not called here."""
    function: Location | None = None
    """The innermost function that it stands in."""


class Comment(Record, frozen=True):
    """A comment that addresses opreg, from `opreg:` to its end."""

    text: str
    location: Location
    own_line: bool
    """No code precedes it on its line."""


class Reading(Record, frozen=True):
    """All that a reader found in one file."""

    declarations: tuple[Declaration, ...] = ()
    """In the order of execution. A library stands in the file that creates it, before its entries."""
    diagnostics: tuple[Diagnostic, ...] = ()
    not_read: tuple[NotRead, ...] = ()
    calls: tuple[BareCall, ...] = ()
    uses: tuple[OperatorUse, ...] = ()
    comments: tuple[Comment, ...] = ()
    is_for_edge_runtime: bool = False
    """It lists kernels for ExecuTorch, which runs apart from PyTorch, with no autograd and no tracing."""
    imported: tuple[ImportEdge, ...] = ()
    has_main: bool = False
    """It tests whether it runs as a script. This and `imported` are read only for the import graph."""
    imports: tuple[str, ...] = ()
    """The top-level packages outside the project and the standard library that a Python file imports."""


class InputFile(Record, frozen=True):
    """One file's reading, and its place among the inputs."""

    path: str
    reading: Reading
    input: int
    """Which of the separately named inputs it belongs to, from 0."""
    kind: Literal["registry", "source", "snapshot"]
    """Only a registry has a known order among other files; a snapshot has none within itself either."""
    target: str | None = None
    """The configured build target that it was read for. A file in two targets gives two of these."""
    imported_by: ImportedBy | None = None
    """Known only for a Python file that registers the same as another."""
    memberships: tuple[Membership, ...] = ()
    """Without configured targets, those that the project's build files compile it for."""

    @property
    def target_names(self) -> tuple[str, ...]:
        return (
            (self.target,) if self.target else tuple(dict.fromkeys(each.target for each in self.memberships))
        )
