"""The type of a kernel function, and the schema that PyTorch infers from it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.declarations import RefusedType
from opreg.readers.cpp.lookup import Declared, LookupContext
from opreg.readers.cpp.refused_types import Interface, advice, by_value_symint
from opreg.readers.cpp.syntax import parameters
from opreg.readers.cpp.tokens import (
    QualifiedName,
    Token,
    Tokens,
    closing,
    closing_angle,
    find,
    looks_like_macro,
    name_at,
    outermost,
    span,
    spell,
    split,
    text_at,
)
from opreg.readers.cpp.type_names import Bindings, aliased, read_type
from opreg.readers.cpp.types import schema_type
from opreg.schema.cpp_types import KEY_SET, VOID, WITHOUT_SYMINT, CppType

MAX_ALIAS_DEPTH = 8

_SPECIFIERS = frozenset(
    {"constexpr", "extern", "inline", "static", "__forceinline__", "__host__", "__inline__"}
)


class FunctionType(Struct, frozen=True):
    """None stands for a type that is not known."""

    result: CppType | None
    parameters: tuple[CppType | None, ...]

    @property
    def with_keyset(self) -> bool:
        return bool(self.parameters) and self.parameters[0] == KEY_SET

    @property
    def arguments(self) -> tuple[CppType | None, ...]:
        return self.parameters[self.with_keyset :]

    @property
    def returns(self) -> Sequence[CppType | None]:
        if self.result == VOID:
            return ()
        flattened = self.result and self.result.name == "std::tuple" and self.result == self.result.decayed
        return self.result.arguments if self.result and flattened else (self.result,)

    def schema(self, classes: Mapping[str, str], *, stable: bool) -> str | None:
        arguments, returns = (
            [cpp and schema_type(cpp.decayed, classes, stable=stable) for cpp in types]
            for types in (self.arguments, self.returns)
        )
        if None in (*arguments, *returns):
            return None
        inputs, outputs = (
            ", ".join(f"{t} _{i}" for i, t in enumerate(types)) for types in (arguments, returns)
        )
        bare = len(returns) == 1 and not outputs.startswith("(")
        return f"({inputs}) -> {outputs if bare else f'({outputs})'}"

    def spelling(self) -> str:
        return f"{self.result}({', '.join(map(str, self.arguments))})"

    def refused(self, interface: Interface) -> Iterator[RefusedType]:
        is_symbolic = None in self.arguments or not WITHOUT_SYMINT.keys().isdisjoint(self.arguments)
        for index, cpp in enumerate(self.arguments):
            help = cpp and advice(cpp, interface, is_result=False)
            if cpp and interface != "stable" and not is_symbolic and (by_value := by_value_symint(cpp)):
                help = f"use `{by_value}`, by value: PyTorch takes no other form for a SymInt"
            if cpp and help:
                yield RefusedType(
                    problem=f"parameter {index + 1 + self.with_keyset} is `{cpp}`", help=help, argument=index
                )
        for cpp in self.returns:
            if cpp and (help := advice(cpp, interface, is_result=True)):
                yield RefusedType(problem=f"the result is `{cpp}`", help=help)


class Callee(Struct, frozen=True):
    """The function behind a kernel."""

    location: Location
    type: FunctionType | None
    parameters_at: tuple[Location, ...] = ()
    """Where the parameters that stand for the schema's arguments are declared."""
    names: frozenset[str] = frozenset()
    """The qualified names among its parameters, as they are written."""
    parameter_names: tuple[str, ...] = ()
    """One for each of `parameters_at`, empty where it has none."""


def callee_at(location: Location, tail: Tokens, declared: FunctionType | None) -> Callee:
    """`tail` starts with the parameter list from which the type was read."""
    if declared is None:
        return Callee(location, None)
    written = [parameter[: find(parameter, "=")] for parameter in parameters(tail)]
    spans = [span(each[0], each[-1]) if each else location for each in written[: len(declared.parameters)]]
    names = {spell(tail[index - 1 : index + 2]) for index, token in enumerate(tail) if token.text == "::"}
    own = slice(declared.with_keyset, len(spans))
    return Callee(location, declared, tuple(spans[own]), frozenset(names), tuple(map(_name_of, written[own])))


def _name_of(parameter: Tokens) -> str:
    words = [token.text for token in parameter if token.text != "const"]
    return words[-1] if len(words) > 1 and words[-2] != "::" and words[-1].isidentifier() else ""


def find_function(name: QualifiedName, use: Token, context: LookupContext, depth: int = 0) -> Callee | None:
    """The function of that name. It has a type only if all its declarations that can be active agree."""
    callees, found = [], context.find(name, use)
    for declared in found:
        if declared.kind == "function":
            callees.append(_declared_callee(declared, name, context))
        elif declared.kind == "using" and depth < MAX_ALIAS_DEPTH and (target := name_at(aliased(declared))):
            instance = QualifiedName(target.parts, target.absolute, name.arguments, target.end)
            before = declared.head[0]
            callee = find_function(instance, before, context.of(declared), depth + 1)
            callees.append(callee or Callee(span(declared.token, declared.token), None))
    if not callees:
        return None
    # The declaration in the file that registers it is the one that a user expects to be shown.
    here = use.written.segment.file.path
    shown = next((callee for callee in reversed(callees) if callee.location.path == here), callees[0])
    if len({callee.type for callee in callees}) == 1:
        return shown
    context.choose_among(found)
    return Callee(shown.location, None)


def function_type(result: Tokens, tail: Tokens, context: LookupContext, bindings: Bindings) -> FunctionType:
    """`tail` starts with the parameter list, and may go on with `-> result`."""
    end = closing(tail, 0)
    written = [_without_attributes(p[: find(p, "=")]) for p in split(tail[1:end])]
    types = [read_type(parameter, context, bindings) for parameter in written]
    if (arrow := find(tail, "->")) is not None:
        result = tail[arrow + 1 : find(tail, "{", ";")]
    return FunctionType(
        read_type(result, context, bindings),
        () if types == [VOID] else tuple(p.decayed if p and not p.suffix else p for p in types),
    )


def pointer_type(tokens: Tokens, context: LookupContext, depth: int = 0) -> FunctionType | None:
    """The function type in `R (*)(A, B)`, `R(A, B)` or an alias of either."""
    if (opener := find(tokens, "(")) is not None:
        skipped = closing(tokens, opener) + 1 if text_at(tokens, opener + 1) == "*" else opener
        if text_at(tokens, skipped) != "(" or text_at(tokens, opener - 1) == "decltype":
            return None
        return function_type(tokens[:opener], tokens[skipped:], context, {})
    name = name_at(tokens)
    found = context.find(name, tokens[0]) if name and depth < MAX_ALIAS_DEPTH else []
    if len(found) != 1 or found[0].kind != "alias":
        return None
    there = context.of(found[0])
    return pointer_type(there.expanded(aliased(found[0])) or (), there, depth + 1)


def _declared_callee(declared: Declared, use: QualifiedName, context: LookupContext) -> Callee:
    head, there = declared.head, context.of(declared)
    untyped = Callee(span(declared.token, declared.token), None)
    name = name_at(head, declared.index)
    template, result = _split_template(head[: declared.index])
    if name is None or (template is None and use.arguments is not None):
        return untyped
    if context.symbols.may_be_hidden(declared, use, context):
        return untyped
    tail = there.expanded(head[name.end :])
    expanded_result = there.expanded(_after_macro_calls(result), _result_type)
    if not tail or tail[0].text != "(" or expanded_result is None:
        return untyped
    bindings: dict[str, CppType | None] = dict.fromkeys(declared.item.generic)
    supplied = iter(use.arguments or ())
    for parameter in template or ():
        argument = next(supplied, ())
        words = [token.text for token in parameter[: find(parameter, "=")]]
        if words and words[0] in ("typename", "class", "template"):
            bindings[words[-1]] = None if "..." in words else read_type(argument, context, {})
    return callee_at(untyped.location, tail, function_type(expanded_result, tail, there, bindings))


def _split_template(tokens: Tokens) -> tuple[list[Tokens] | None, Tokens]:
    """The parameters of `template <...>`, and what follows it."""
    start = find(tokens, "template")
    end = None if start is None else closing_angle(tokens, start + 1)
    if start is None or end is None:
        return None, tokens
    return split(tokens[start + 2 : end]), tokens[end + 1 :]


def _after_macro_calls(tokens: Tokens) -> Tokens:
    """Leaves out `__attribute__((x))`, `public:` and a preceding macro call that has no semicolon."""
    start = 0
    for index in outermost(tokens):
        if tokens[index].text in ("(", ":"):
            start = (closing(tokens, index) if tokens[index].text == "(" else index) + 1
    return tokens[start:]


def _result_type(tokens: Tokens) -> Tokens:
    """Leaves out what may precede it: `static`, `"C"`, or a macro such as `TORCH_API`."""
    tokens = _without_attributes(_after_macro_calls(tokens))
    start = 0
    for token, following in pairwise(tokens):
        is_macro = looks_like_macro(token.text) and following.is_name
        if not (token.text in _SPECIFIERS or token.is_string or is_macro):
            break
        start += 1
    return tokens[start:]


def _without_attributes(tokens: Tokens) -> Tokens:
    """Leaves out `[[maybe_unused]]` and its like."""
    attributes = (i for i in outermost(tokens) if tokens[i].text == "[" == text_at(tokens, i + 1))
    left_out = {index for start in attributes for index in range(start, closing(tokens, start) + 1)}
    return [t for index, t in enumerate(tokens) if index not in left_out and t.text != "C10_UNUSED"]
