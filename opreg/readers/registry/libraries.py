"""The `libraries:` of a registry, as declarations."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import get_args

from opreg.diagnostics import Location, Origin
from opreg.dispatcher.kernels import Continuation, Convention, Kernel
from opreg.dispatcher.records import MACROS, LibraryKind
from opreg.keys import names
from opreg.model.declarations import (
    ClassDecl,
    Declaration,
    DefDecl,
    FallbackDecl,
    ImplDecl,
    KernelEntry,
    LibraryDecl,
)
from opreg.readers.registry.fields import Fields, NodeReader
from opreg.readers.yaml_nodes import QUOTE_THE_SCHEMA, ScalarNode, YamlNode

LIBRARY_FIELDS = (
    "kind",
    "namespace",
    "key",
    "source",
    "python_module",
    "classes",
    "ops",
    "impls",
    "fallback",
)
OP_FIELDS = ("schema", "tags", "alias_analysis", "backward", "impl", "source", "debug", "structured_delegate")
FALLBACK_FIELDS = (
    "key",
    "kernel",
    "convention",
    "cpp_signature",
    "fake",
    "debug",
    "then",
    "python",
    "source",
)
KERNEL_FIELDS = (*FALLBACK_FIELDS, "signature", "with_keyset", "backward", "replaces", "implicit")
IMPL_FIELDS = ("op", *KERNEL_FIELDS)

_KINDS: dict[str, LibraryKind] = {
    spelling.lower().replace("_", "-"): kind
    for kind in get_args(LibraryKind)
    for spelling in (kind, MACROS[kind], f"STABLE_{MACROS[kind]}")
}
_CONVENTIONS: dict[str, Convention] = {word: word for word in get_args(Convention)}
_CONTINUATIONS: dict[str, Continuation] = {word: word for word in get_args(Continuation)}
_Source = tuple[Location, str]


class LibraryReader:
    """Reads one library. An entry with a fault is left out, as what it means is not certain."""

    def __init__(self, nodes: NodeReader) -> None:
        self.nodes = nodes
        self.source: _Source | None = None

    def read(self, node: YamlNode) -> list[Declaration]:
        nodes = self.nodes
        faults = nodes.faults
        fields = nodes.fields(node, "a library", LIBRARY_FIELDS)
        if fields is None:
            return []
        kind = nodes.choice(fields, "kind", _KINDS)
        namespace = self._namespace(fields)
        for name, example in (("kind", "def, fragment or impl"), ("namespace", "acme")):
            if name not in fields:
                nodes.report(node, f"this library has no `{name}`", f"add `{name}: {example}`")
        self.source = self._source(fields)
        library = LibraryDecl(
            kind=kind or "FRAGMENT",
            namespace=namespace or "",
            origin=self._origin(node, {}),
            dialect="registry",
            key=nodes.text(fields, "key"),
            key_at=self._location(fields, "key"),
        )
        # After a fault in the library's own fields, a missing key need not mean a composite.
        is_key_unknown = nodes.faults > faults and library.key is None
        declarations = [
            each
            for each in (library, *self._entries(library, fields))
            if not (is_key_unknown and isinstance(each, KernelEntry) and each.key is None)
        ]
        return declarations if kind and namespace else []

    def _entries(self, library: LibraryDecl, fields: Fields) -> Iterator[Declaration]:
        nodes = self.nodes
        for name in nodes.words(fields, "classes"):
            yield ClassDecl(namespace=library.namespace, name=name.value, origin=self._origin(name, {}))
        python_module = nodes.text(fields, "python_module")
        for node in self._schemas(fields):
            yield from self._unless_faulty(nodes.faults, self._def(library, node, python_module))
        for node in nodes.items(fields, "impls"):
            yield from self._unless_faulty(nodes.faults, self._impl(library, node))
        if "fallback" in fields:
            yield from self._unless_faulty(nodes.faults, self._fallback(library, fields["fallback"]))

    def _unless_faulty(self, faults_before: int, declarations: list[Declaration]) -> list[Declaration]:
        return declarations if self.nodes.faults == faults_before else []

    def _schemas(self, fields: Fields) -> Iterator[YamlNode]:
        for node in self.nodes.items(fields, "ops"):
            is_unquoted = type(node) is ScalarNode and not node.style
            if is_unquoted and fields["ops"].style and _is_cut_short(node.value):
                self.nodes.report(node, "YAML ends this schema at its first comma", QUOTE_THE_SCHEMA)
                return
            yield node

    def _def(self, library: LibraryDecl, node: YamlNode, python_module: str | None) -> list[Declaration]:
        nodes = self.nodes
        fields = self._entry_fields(node, "an op", OP_FIELDS)
        schema = nodes.text(fields, "schema")
        if schema is None:
            return []
        origin = self._origin(node, fields)
        analysis = nodes.text(fields, "alias_analysis")
        impl_fields = nodes.fields(fields["impl"], "`impl`", KERNEL_FIELDS) if "impl" in fields else None
        inherited = {name: fields[name] for name in ("source", "debug") if name in fields}
        definition = DefDecl(
            library=library,
            origin=origin,
            pieces=nodes.pieces(fields["schema"]),
            schema=schema.strip("\n"),
            tags=tuple(re.split(r"\.|::", tag.value)[-1].lower() for tag in nodes.words(fields, "tags")),
            alias_analysis=analysis and analysis.upper().replace("(DEFAULT)", "(default)"),
            python_module=python_module,
            impl=None
            if impl_fields is None
            else self._kernel_entry(library, node, inherited | impl_fields, ""),
            structured_delegate=nodes.text(fields, "structured_delegate"),
        )
        if "backward" not in fields:
            return [definition]
        kernel = self._kernel({"backward": fields["backward"]}, "boxed")
        operator = schema.partition("(")[0].strip()
        autograd = ImplDecl(
            library=library, origin=origin, operator=operator, key=names.AUTOGRAD, kernel=kernel
        )
        return [definition, autograd]

    def _impl(self, library: LibraryDecl, node: YamlNode) -> list[Declaration]:
        fields = self._entry_fields(node, "an impl", IMPL_FIELDS)
        operator = self.nodes.text(fields, "op")
        return [] if operator is None else [self._kernel_entry(library, node, fields, operator)]

    def _entry_fields(self, node: YamlNode, noun: str, allowed: tuple[str, ...]) -> Fields:
        """A bare value is short for the first field, which every entry needs."""
        if type(node) is ScalarNode:
            return {allowed[0]: node}
        faults = self.nodes.faults
        fields = self.nodes.fields(node, noun, allowed) or {}
        if allowed[0] not in fields and self.nodes.faults == faults:
            self.nodes.report(node, f"{noun} needs `{allowed[0]}`", f"add `{allowed[0]}: ...`")
        return fields

    def _kernel_entry(self, library: LibraryDecl, node: YamlNode, fields: Fields, operator: str) -> ImplDecl:
        return ImplDecl(
            library=library,
            origin=self._origin(node, fields),
            pieces=self.nodes.pieces(fields["op"]) if operator else (),
            operator=operator,
            key=self.nodes.text(fields, "key"),
            key_at=self._location(fields, "key"),
            kernel=self._kernel(fields, "unboxed"),
            replaces=bool(self.nodes.flag(fields, "replaces")),
        )

    def _fallback(self, library: LibraryDecl, node: YamlNode) -> list[Declaration]:
        if type(node) is ScalarNode:
            fields: Fields = {}
            kernel = Kernel(
                convention=self.nodes.choice({"fallback": node}, "fallback", _CONVENTIONS) or "boxed"
            )
        else:
            fields = self.nodes.fields(node, "`fallback`", FALLBACK_FIELDS) or {}
            kernel = self._kernel(fields, "boxed")
        origin, key, key_at = (
            self._origin(node, fields),
            self.nodes.text(fields, "key"),
            self._location(fields, "key"),
        )
        return [FallbackDecl(library=library, origin=origin, key=key, key_at=key_at, kernel=kernel)]

    def _kernel(self, fields: Fields, default: Convention) -> Kernel:
        nodes = self.nodes
        python, backward = self._callable(fields, "python"), self._callable(fields, "backward")
        for other in ("python", "then") if backward else ():
            if other in fields:
                help = "put it on a kernel of its own"
                nodes.report(fields[other], f"a kernel that is made from `backward` takes no `{other}`", help)
        kernel = Kernel(
            name=nodes.text(fields, "kernel"),
            convention=nodes.choice(fields, "convention", _CONVENTIONS) or default,
            with_keyset=bool(nodes.flag(fields, "with_keyset")),
            signature=nodes.text(fields, "signature"),
            cpp_signature=nodes.text(fields, "cpp_signature"),
            fake=bool(nodes.flag(fields, "fake")),
            then="redispatch" if backward else nodes.choice(fields, "then", _CONTINUATIONS),
            python=python,
            backward=backward,
            implicit=bool(nodes.flag(fields, "implicit")),
            python_root=(posixpath.dirname(nodes.path) or ".") if python or backward else None,
        )
        return _shared(kernel)

    def _callable(self, fields: Fields, name: str) -> str | None:
        text = self.nodes.text(fields, name)
        if text is not None and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", text):
            module, _, function = text.rpartition(".")
            example = f"{module}:{function}" if module and ":" not in text else "numpy:add"
            self.nodes.report(fields[name], f"`{name}` must be `module:callable`", f"for example `{example}`")
        return text

    def _namespace(self, fields: Fields) -> str | None:
        text = self.nodes.text(fields, "namespace")
        if text is not None and not (text.isascii() and text.isidentifier()):
            help = "use ASCII letters, digits and `_`, and no digit first"
            self.nodes.report(fields["namespace"], f"{text!r} cannot be a namespace", help)
            return None
        return text

    def _location(self, fields: Fields, name: str) -> Location | None:
        return self.nodes.locate(fields[name]) if name in fields else None

    def _source(self, fields: Fields) -> _Source | None:
        text = self.nodes.text(fields, "source")
        return None if text is None else _source_from(self.nodes.path, text)

    def _origin(self, node: YamlNode, fields: Fields) -> Origin:
        source, label = self._source(fields) or self.source or (None, None)
        debug = self.nodes.text(fields, "debug")
        return Origin(self.nodes.locate(node), source, debug or label)


@lru_cache(maxsize=256)
def _shared(kernel: Kernel) -> Kernel:
    """One object for equal kernels, which most of a large file's are."""
    return kernel


@lru_cache(maxsize=256)
def _source_from(registry: str, text: str) -> _Source:
    place = re.fullmatch(r"(.+?)(?::([0-9]{1,9}))?(?::([0-9]{1,9}))?", text, re.DOTALL)
    file, line, column = place.groups("1") if place else ("", "1", "1")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(registry), file.replace("\\", "/")))
    return Location(path, int(line), int(column)), f"registered at {text}"


def _is_cut_short(schema: str) -> bool:
    return schema.count("(") > schema.count(")")
