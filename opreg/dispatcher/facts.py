"""What a release of PyTorch has around its dispatcher, as the probe measured it.

Every field is a table by name, so that releases can share rows.
"""

from functools import cached_property

from msgspec import Struct

from opreg.schema import namespace_of


class CppFacts(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    signatures: dict[str, str] = {}
    """For an aten operator, its declaration in `ATen/RegistrationDeclarations.h`."""
    names: dict[str, bool] = {}
    """Whether a kernel can use each of the types and macros that only some releases have."""
    stable_types: dict[str, bool] = {}
    """Whether the stable ABI can pass each kind of schema type. Empty if the release has no such ABI."""


class ImportedOperator(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    module: str
    schema: str | None = None
    """None if it takes more than an import to define it: a call, or another package."""


class OutsideFacts(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """PyTorch's operators that are not in the dispatcher after `import torch`."""

    script: dict[str, tuple[str, ...]] = {}
    """TorchScript's own, with their schemas. `torch.ops` reaches them, and they take no kernels."""
    on_import: dict[str, ImportedOperator] = {}
    """Those that one of PyTorch's modules defines."""
    open_namespaces: dict[str, str] = {}
    """The namespaces in which a module defines operators whose names are not known, with that module."""

    def has(self, name: str) -> bool:
        return name in self.script or name in self.on_import

    @cached_property
    def namespaces(self) -> set[str]:
        return {namespace_of(name) for name in (*self.script, *self.on_import, *self.open_namespaces)}


class PythonSignature(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A Python function's parameters, without `self`."""

    positional: tuple[str, ...] = ()
    """Those that may be given by position, in order."""
    keywords: tuple[str, ...] = ()
    """Those that may be given by name."""
    defaults: dict[str, str] = {}
    """As Python prints them."""
    variadic: bool = False


class CustomOpFacts(Struct, frozen=True, forbid_unknown_fields=True):
    keys: tuple[str, ...]
    """Where `custom_op` registers kernels. A key with two kernels stands twice."""
    tags: tuple[str, ...]


class PythonFacts(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`torch.library`. What the release refuses or lacks is missing from a table."""

    functions: dict[str, PythonSignature] = {}
    """By qualified name, such as `torch.library.Library.impl`."""
    parameters: dict[str, str] = {}
    """The schema type that is inferred from an annotation, such as `Optional[List[int]]`."""
    returns: dict[str, str] = {}
    defaults: dict[str, str] = {}
    """For each kind of default value, how the probe's sample stands in the inferred schema."""
    string_names: dict[str, str] = {}
    """The names that a string annotation may use without importing them, each with the probe's sample."""
    custom_ops: dict[str, CustomOpFacts] = {}
    """By kind of operator."""
    device_keys: dict[str, str] = {}
    autocast_keys: dict[str, str] = {}
    """For the device types that `register_autocast` takes."""
    refused: dict[str, bool] = {}
    """Whether each program of `opreg.probe.programs` raises."""


class ObservedFacts(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What sample calls did on a PrivateUse1 backend that has no kernels. Other arguments may do more.

    A row lists aten operators without their namespace, between spaces, which is quick to decode.
    """

    calls: dict[str, str] = {}
    """For a composite, the operators that it calls and that lead to a kernel."""
    kernels: dict[str, str] = {}
    """For a composite, the kernels that it reaches in the end."""
    backward_calls: dict[str, str] = {}
    backward_kernels: dict[str, str] = {}
    raising: dict[str, bool] = {}
    """The composites that only raise, and are there for a backend to override."""
    models: dict[str, int] = {}
    """For a kernel, the percentage of the reference models that ask for it in training."""


class Facts(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    cpp: CppFacts = CppFacts()
    outside: OutsideFacts = OutsideFacts()
    python: PythonFacts = PythonFacts()
    observed: ObservedFacts = ObservedFacts()
