"""Declarations as a registry file: deterministic, and one line to an entry, so that it diffs well."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import yaml

from opreg.diagnostics import Origin
from opreg.dispatcher.kernels import Convention
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.readers.registry.document import FORMAT_VERSION

_SECTIONS = ("classes", "ops", "impls", "fallback")
_UNLIMITED_WIDTH = 2**30

PathMapper = Callable[[str], str]
Libraries = list[dict[str, Any]]


class _Line(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _Line, lambda dumper, line: dumper.represent_mapping("tag:yaml.org,2002:map", line, True)
)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, _style_of(text))
)


def _style_of(text: str) -> str | None:
    """Double quotes allow escapes, so that no CI runner takes a part of the value for a command."""
    return None if text.isprintable() and "##[" not in text else '"'


def libraries_of(declarations: Iterable[Declaration], relative: PathMapper = posixpath.normpath) -> Libraries:
    """The value of `libraries:`. `relative` spells a path from the folder of the written file."""
    writer = _LibraryWriter(relative)
    for declaration in declarations:
        writer.add(declaration)
    return writer.libraries


def write_registry(comment: str, settings: Mapping[str, Any], libraries: Libraries) -> str:
    """`settings` are the other top-level fields."""
    document = {"version": FORMAT_VERSION, **settings, "libraries": libraries}
    body = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=_UNLIMITED_WIDTH, allow_unicode=True)
    text = "".join(f"# {line}\n" for line in comment.splitlines()) + body
    return text.replace("##[", "##\\x5B")


class _LibraryWriter:
    """Entries keep their order: one that does not fit the open library starts another."""

    def __init__(self, relative: PathMapper) -> None:
        self.libraries: Libraries = []
        self._relative = relative

    def add(self, declaration: Declaration) -> None:
        match declaration:
            case LibraryDecl():
                self._open(declaration.kind, declaration.namespace, declaration.key, declaration.origin)
            case ClassDecl():
                library = self._library_for("classes", "FRAGMENT", declaration.namespace, None)
                library.setdefault("classes", []).append(declaration.name)
            case DefDecl():
                self._add_def(declaration)
            case ImplDecl():
                kind = "IMPL" if declaration.library.key else declaration.library.kind
                library = self._library_for(
                    "impls", kind, declaration.library.namespace, declaration.library.key
                )
                line = _Line(op=declaration.operator, **self._kernel_fields(declaration, library, "unboxed"))
                library.setdefault("impls", []).append(_shortest(line, "op"))
            case FallbackDecl():
                library = self._library_for(
                    "fallback", "IMPL", declaration.library.namespace, declaration.library.key
                )
                line = _Line(self._kernel_fields(declaration, library, "boxed"))
                library["fallback"] = _shortest(line or _Line(convention="boxed"), "convention")

    def _add_def(self, declaration: DefDecl) -> None:
        library = self._library_for("ops", "FRAGMENT", declaration.library.namespace, None)
        if "ops" in library and library.get("python_module") != declaration.python_module:
            library = self._open("FRAGMENT", declaration.library.namespace, None, None)
        if declaration.python_module:
            library["python_module"] = declaration.python_module
        line = _present(
            schema=declaration.schema,
            tags=declaration.tags,
            alias_analysis=declaration.alias_analysis,
            structured_delegate=declaration.structured_delegate,
            impl=declaration.impl and self._kernel_fields(declaration.impl, library, "unboxed"),
            **self._place(declaration.origin, library),
        )
        library.setdefault("ops", []).append(_shortest(line, "schema"))

    def _open(self, kind: str, namespace: str, key: str | None, origin: Origin | None) -> dict[str, Any]:
        source = self._place(origin, {}).get("source") if origin else None
        self.libraries.append(dict(_present(kind=kind.lower(), namespace=namespace, key=key, source=source)))
        return self.libraries[-1]

    def _library_for(self, section: str, kind: str, namespace: str, key: str | None) -> dict[str, Any]:
        last = self.libraries[-1] if self.libraries else {}
        is_past = "fallback" in last or any(
            later in last for later in _SECTIONS[_SECTIONS.index(section) + 1 :]
        )
        is_same_kind = (last.get("kind") == "impl") == (kind == "IMPL")
        if (last.get("namespace"), last.get("key")) == (namespace, key) and is_same_kind and not is_past:
            return last
        return self._open("IMPL" if kind == "IMPL" else "FRAGMENT", namespace, key, None)

    def _kernel_fields(
        self, entry: ImplDecl | FallbackDecl, library: dict[str, Any], usual: Convention
    ) -> _Line:
        kernel = entry.kernel
        return _present(
            key=entry.key,
            kernel=kernel.name,
            convention=None if kernel.convention == usual else kernel.convention,
            signature=kernel.signature,
            cpp_signature=kernel.cpp_signature,
            with_keyset=kernel.with_keyset and isinstance(entry, ImplDecl),
            fake=kernel.fake,
            replaces=isinstance(entry, ImplDecl) and entry.replaces,
            implicit=kernel.implicit,
            then=None if kernel.backward else kernel.then,
            python=kernel.python,
            backward=kernel.backward,
            **self._place(entry.origin, library),
        )

    def _place(self, origin: Origin, library: dict[str, Any]) -> _Line:
        """`source`, and `debug` too if a dump would otherwise not show what it does now."""
        code = origin.location if origin.label is None else origin.source
        if code:
            source = f"{self._relative(code.path)}:{code.line}"
        else:
            source = origin.place if origin.debug.startswith("registered at ") else ""
        return _present(
            source=None if source == library.get("source") else source,
            debug=None if origin.debug == f"registered at {source}" else origin.debug,
        )


def _present(**fields: Any) -> _Line:
    return _Line((name, value) for name, value in fields.items() if value)


def _shortest(line: _Line, main: str) -> Any:
    return line[main] if list(line) == [main] else line
