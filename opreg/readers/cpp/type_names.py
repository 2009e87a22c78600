"""Reads a type as written, through the project's aliases and a template's parameters."""

from collections.abc import Mapping

from msgspec.structs import replace

from opreg.readers.cpp.lookup import Declared, LookupContext
from opreg.readers.cpp.tokens import TORCH_NAMESPACES, QualifiedName, Token, Tokens, name_at, spell, text_at
from opreg.readers.cpp.types import INT64, LIBRARY_TYPES, PRIMITIVES, Type

MAX_TYPE_DEPTH = 16
"""Template arguments and aliases within each other."""

Bindings = Mapping[str, Type | None]
"""A template's parameters. None stands for an unknown type."""

_INTEGER_WORDS = frozenset({"char", "int", "long", "short", "signed", "unsigned"})
_LIBRARY_NAMESPACES = TORCH_NAMESPACES | {"std"}


def read_type(tokens: Tokens, context: LookupContext, bindings: Bindings, depth: int = 0) -> Type | None:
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
        return None if suffix else base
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
) -> tuple[Type | None, int]:
    end = index
    while text_at(tokens, end) in _INTEGER_WORDS:
        end += 1
    if end > index:
        return _integer([token.text for token in tokens[index:end]]), end
    name = name_at(tokens, index)
    if name is None:
        return None, index
    if name.last in PRIMITIVES and name.parts[:-1] in ((), ("std",)):
        return Type(name.last), name.end
    if name.parts[0] in bindings:
        return bindings[name.last] if len(name.parts) == 1 else None, name.end
    return _named(name, tokens[index], context, bindings, depth), name.end


def _integer(words: list[str]) -> Type | None:
    if "unsigned" in words:
        return Type("unsigned")
    if "long" in words:
        # Which of `long` and `long long` is int64_t depends on the platform; one that compiles is.
        return INT64
    if words == ["signed", "char"]:
        return Type("int8_t")
    return Type(next((word for word in words if word in ("char", "short")), "int"))


def _named(
    name: QualifiedName, use: Token, context: LookupContext, bindings: Bindings, depth: int
) -> Type | None:
    from_library = name.parts[0] in _LIBRARY_NAMESPACES and name.last in LIBRARY_TYPES
    found = (
        [] if from_library else [d for d in context.find(name, use) if d.kind in ("alias", "using", "class")]
    )
    if found:
        meanings = {_meaning(declared, name, context, depth) for declared in found}
        if len(meanings) > 1:
            context.choose_among(found)
        base = meanings.pop() if len(meanings) == 1 else None
    elif from_library or _may_be_library(name, context):
        base = LIBRARY_TYPES.get(name.last)
    else:
        return None
    if base is None or name.arguments is None:
        return base
    arguments = [_argument(argument, context, bindings, depth) for argument in name.arguments]
    known = tuple(argument for argument in arguments if argument)
    return replace(base, arguments=known) if len(known) == len(arguments) and not base.arguments else None


def _may_be_library(name: QualifiedName, context: LookupContext) -> bool:
    qualifiers = context.symbols.without_alias(name.parts[:-1])
    return not qualifiers or qualifiers[0] in {*_LIBRARY_NAMESPACES, "autograd", "headeronly", "stable"}


def _argument(tokens: Tokens, context: LookupContext, bindings: Bindings, depth: int) -> Type | None:
    return Type(spell(tokens)) if spell(tokens).isdigit() else read_type(tokens, context, bindings, depth + 1)


def _meaning(declared: Declared, name: QualifiedName, context: LookupContext, depth: int) -> Type | None:
    if declared.kind == "class":
        forward = declared.scope and declared.scope[0] in TORCH_NAMESPACES and name.last in LIBRARY_TYPES
        return (
            LIBRARY_TYPES[name.last]
            if forward
            else Type("::".join((*declared.scope, name.last)), custom=True)
        )
    if context.symbols.may_be_inherited(declared, name, context):
        return None
    there = context.of(declared)
    tokens = there.expanded(aliased(declared))
    return read_type(tokens, there, dict.fromkeys(declared.item.generic), depth + 1) if tokens else None
