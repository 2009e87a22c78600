"""Reads a type as written, through the project's aliases and a template's parameters."""

from collections.abc import Mapping

from msgspec.structs import replace

from opreg.readers.cpp.lookup import Declared, LookupContext
from opreg.readers.cpp.refused_types import UNSUPPORTED_NAMES
from opreg.readers.cpp.tokens import TORCH_NAMESPACES, QualifiedName, Token, Tokens, name_at, spell, text_at
from opreg.readers.cpp.types import PRIMITIVES, STABLE_TENSOR
from opreg.schema.cpp_types import INT64, LIBRARY_TYPES, CppType

MAX_TYPE_DEPTH = 16
"""Template arguments and aliases within each other."""

Bindings = Mapping[str, CppType | None]
"""A template's parameters. None stands for an unknown type."""

_INTEGER_WORDS = frozenset({"char", "int", "long", "short", "signed", "unsigned"})
_LIBRARY_NAMESPACES = TORCH_NAMESPACES | {"std"}
_UNSUPPORTED = {name.rpartition("::")[2]: CppType(name) for name in UNSUPPORTED_NAMES}


def read_type(tokens: Tokens, context: LookupContext, bindings: Bindings, depth: int = 0) -> CppType | None:
    """The type of a parameter, which may be followed by its name. None unless it is certain."""
    context.unit.budget.spend(1)
    tokens = [token for token in tokens if token.text not in ("typename", "struct", "class", "__restrict__")]
    index = int(text_at(tokens, 0) == "const")
    base, end = _base(tokens, index, context, bindings, depth) if depth < MAX_TYPE_DEPTH else (None, 0)
    rest = [token.text for token in tokens[end:]]
    if rest and rest[-1].isidentifier() and rest[-1] != "const":
        rest.pop()
    const = bool(index) or rest[:1] == ["const"]
    suffix = "".join(text for text in rest if text != "const")
    if base is None or suffix not in ("", "&", "&&", "*"):
        return None
    if base.suffix:
        return base if not suffix or (base.suffix == "&" and suffix != "*") else None
    return replace(base, const=base.const or const, suffix=suffix)


def aliased(declared: Declared) -> Tokens:
    """What an alias or a using-declaration stands for."""
    head = [token for token in declared.head if token.text != ";"]
    texts = [token.text for token in head]
    if declared.kind == "using":
        return head[texts.index("using") + 1 :] if "using" in texts else ()
    if "typedef" in texts:
        return [token for token in head[texts.index("typedef") + 1 :] if token is not declared.token]
    return () if "template" in texts else head[declared.index + 2 :]


def _base(
    tokens: Tokens, index: int, context: LookupContext, bindings: Bindings, depth: int
) -> tuple[CppType | None, int]:
    end = index
    while text_at(tokens, end) in _INTEGER_WORDS:
        end += 1
    if end > index:
        return _integer([token.text for token in tokens[index:end]]), end
    name = name_at(tokens, index)
    if name is None:
        return None, index
    if name.last in PRIMITIVES and name.parts[:-1] in ((), ("std",)):
        return CppType(name.last), name.end
    if name.parts[0] in bindings:
        return bindings[name.last] if len(name.parts) == 1 else None, name.end
    return _named(name, tokens[index], context, bindings, depth), name.end


def _integer(words: list[str]) -> CppType | None:
    if "unsigned" in words:
        return CppType("unsigned")
    if "long" in words:
        # Which of `long` and `long long` is int64_t depends on the platform; one that compiles is.
        return INT64
    if words == ["signed", "char"]:
        return CppType("int8_t")
    return CppType(next((word for word in words if word in ("char", "short")), "int"))


def _named(
    name: QualifiedName, use: Token, context: LookupContext, bindings: Bindings, depth: int
) -> CppType | None:
    known = _library_type(name, context)
    # A project that moves to the stable ABI may give PyTorch's old names new meanings.
    from_library = known is not None and name.parts[0] in _LIBRARY_NAMESPACES and not context.stable
    found = (
        [] if from_library else [d for d in context.find(name, use) if d.kind in ("alias", "using", "class")]
    )
    if found:
        meanings = {_meaning(declared, name, context, depth) for declared in found}
        if len(meanings) > 1:
            context.choose_among(found)
        base = meanings.pop() if len(meanings) == 1 else None
    else:
        base = known
    if base is None or name.arguments is None:
        return base
    arguments = [_argument(argument, context, bindings, depth) for argument in name.arguments]
    read = tuple(argument for argument in arguments if argument)
    return replace(base, arguments=read) if len(read) == len(arguments) and not base.arguments else None


def _library_type(name: QualifiedName, context: LookupContext) -> CppType | None:
    """What the name means if PyTorch or the standard library declares it."""
    qualifiers = context.symbols.without_alias(name.parts[:-1])
    if qualifiers and qualifiers[0] not in {
        *_LIBRARY_NAMESPACES,
        "autograd",
        "caffe2",
        "headeronly",
        "stable",
    }:
        return None
    unsupported = _UNSUPPORTED.get(name.last)
    if unsupported and qualifiers and (qualifiers[0] == "std") == unsupported.name.startswith("std::"):
        return unsupported
    found = LIBRARY_TYPES.get(name.last)
    if name.last == "Tensor" and (
        "stable" in qualifiers or (context.stable and qualifiers not in (("at",), ("torch",)))
    ):
        return STABLE_TENSOR
    return found


def _argument(tokens: Tokens, context: LookupContext, bindings: Bindings, depth: int) -> CppType | None:
    return (
        CppType(spell(tokens)) if spell(tokens).isdigit() else read_type(tokens, context, bindings, depth + 1)
    )


def _meaning(declared: Declared, name: QualifiedName, context: LookupContext, depth: int) -> CppType | None:
    if declared.kind == "class":
        forward = declared.scope and declared.scope[0] in TORCH_NAMESPACES and name.last in LIBRARY_TYPES
        return (
            _library_type(replace(name, parts=(*declared.scope, name.last)), context)
            if forward
            else CppType("::".join((*declared.scope, name.last)), custom=True)
        )
    if context.symbols.may_be_inherited(declared, name, context):
        return None
    there = context.of(declared)
    known, key = context.symbols.alias_types, (declared, there)
    if key not in known:
        # An alias that leads back to itself is unknown. Many headers may repeat it, so each is read once.
        known[key] = None
        try:
            tokens = there.expanded(aliased(declared))
            generic = dict.fromkeys(declared.item.generic)
            meaning = read_type(tokens, there, generic, depth + 1) if tokens else None
        finally:
            del known[key]
        known[key] = meaning
    return known[key]
