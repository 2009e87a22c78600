"""Names, types and declarations. They are told from expressions by their shape, as most types are unknown."""

import re

from msgspec.structs import replace

from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Run, Span, word_set
from opreg.readers.cpp.bodies.syntax.nodes import Name, Type, Variable

ARITHMETIC = re.compile(
    r"bool|char|short|int|long|float|double|unsigned|signed|u?int(\d+|ptr)_t|s?size_t|ptrdiff_t|u?int|ulong"
    r"|CUdeviceptr"
)
ATTRIBUTES = frozenset({"alignas", "__align__", "__attribute__", "__declspec", "__launch_bounds__"})
_QUALIFIERS = word_set(
    "const constexpr volatile static extern inline register mutable thread_local typename struct class union"
    " enum __restrict__ __restrict restrict __shared__ __device__ __constant__ __grid_constant__"
    " __host__ __global__ __forceinline__ __inline__"
)
_STARTS_NO_DECLARATION = word_set(
    "return delete throw new goto else case sizeof not asm __asm__ __asm co_return operator namespace"
)
_BETWEEN_NAMES = frozenset({"::", "*", "&", "&&", "..."})
_AFTER_TEMPLATE = frozenset({"(", "::", BRACES, "<", ",", ":", "?", "&&", "||", "==", "!=", "..."})
_AFTER_DECLARED = frozenset({"=", "(", "[", ",", ":", BRACES})


def name_at(run: Run, index: int, end: int, *, is_type: bool) -> tuple[Name, int]:
    """The qualified name that starts at `index`, and the index after it."""
    texts = run.texts
    if texts[index + 1] not in ("::", "<") and texts[index] != "::":
        return Name(run.tokens[index], (texts[index],)), index + 1
    token = run.tokens[index]
    index += texts[index] == "::"
    parts: list[str] = []
    arguments = owner_arguments = None
    while index < end:
        index += texts[index] == "template" and index + 1 < end
        parts.append(texts[index])
        token, owner_arguments, arguments = run.tokens[index], arguments, None
        index += 1
        if texts[index] == "<" and (closer := _template_end(run, index, end, is_type=is_type)):
            arguments, index = Span(run, index + 1, closer), closer + 1
        if texts[index] != "::" or not texts[index + 1].isidentifier():
            break
        index += 1
    return Name(token, tuple(parts) or ("",), arguments, owner_arguments), index


def _template_end(run: Run, opener: int, end: int, *, is_type: bool) -> int | None:
    closer = None if run.texts[opener + 1] in ("<", "<=") else run.closing_angle(opener, end)
    if closer is None or is_type or closer + 1 == end:
        return closer
    return closer if run.texts[closer + 1] in _AFTER_TEMPLATE else None


def type_end(run: Run, index: int, end: int) -> tuple[int, int]:
    """Where the tokens that can make up a type and its declared name end, and how many names they hold."""
    texts, names = run.texts, 0
    while index < end:
        text = texts[index]
        if text in ATTRIBUTES or text == "decltype":
            names += text == "decltype"
            index = run.after(index + 1)
        elif text.isidentifier():
            names += texts[index - 1] not in ("::", "template") or not names
            index += 1
            if texts[index] == "<" and (closer := _template_end(run, index, end, is_type=True)):
                index = closer + 1
        elif text == "[" and texts[index + 1] == "[":
            index = run.after(index)
        elif text in _BETWEEN_NAMES and (names or text == "::"):
            index += 1
        else:
            break
    return min(index, end), names


def type_in(run: Run, index: int, end: int) -> Type:
    texts = run.texts
    name, pointers, const, fixed = None, 0, False, False
    while index < end:
        text = texts[index]
        if text == "*":
            pointers, fixed = pointers + 1, False
        elif text in ("const", "constexpr"):
            const, fixed = const or (not pointers and text == "const"), True
        elif text == "(" and texts[index + 1] == "*":
            pointers += 1
        elif text.isidentifier() and not (pointers or text in _QUALIFIERS or text in ATTRIBUTES):
            name, index = name_at(run, index, end, is_type=True)
            continue
        index = run.after(index)
    last = name.parts[-1] if name else ""
    tail = texts[max(end - 3, 0) : end]
    reference = any(text in ("&", "&&") for text in tail[-2:]) and tail[-1] != ">"
    arithmetic = not pointers and bool(ARITHMETIC.fullmatch(last))
    # In `const auto p`, it is the pointer that is constant.
    const = const and (bool(pointers) or reference)
    return Type(name, pointers, reference, const, fixed, arithmetic, pack=tail[-1:] == ["..."])


def declared_in(span: Span) -> list[Variable] | None:
    """The variables that a statement declares, or None if it is an expression."""
    run, texts = span.run, span.run.texts
    if not span or texts[span.start] in _STARTS_NO_DECLARATION:
        return None
    if texts[span.start] == "using":
        is_alias = texts[span.start + 2] == "=" and span.start + 2 < span.end
        return [_alias(run, span.start + 1, Span(run, span.start + 3, span.end))] if is_alias else []
    if texts[span.start] == "typedef":
        opener = run.find("(", span.start, span.end)
        if opener + 3 < span.end and texts[opener + 1] == "*":
            meaning = [*run.tokens[opener : opener + 2], run.tokens[opener + 3]]
            return [_alias(run, opener + 2, Run(meaning).whole())]
        return [_alias(run, span.end - 1, Span(run, span.start + 1, span.end - 1))]
    stop, names = type_end(run, span.start, span.end)
    if not names or (names == 1 and texts[stop] not in "[("):
        return None
    first, *others = span.split() if "," in texts[stop : span.end] else [span]
    variable = _declarator(first, min(stop, first.end), names)
    if variable is None:
        return None
    return [variable, *(_further(variable.type, other) for other in others if other)]


def parameters_in(span: Span) -> list[Variable]:
    """Of a function or a template. One without a name has an empty one."""
    parameters = []
    for part in span.split():
        if part and part.texts != ["void"]:
            stop, names = type_end(part.run, part.start, part.end)
            unnamed = _declarator(part, stop, names)
            parameters.append(unnamed or Variable("", part.tokens[0], type_in(part.run, part.start, stop)))
    return parameters


def _alias(run: Run, index: int, meaning: Span) -> Variable:
    return Variable(run.texts[index], run.tokens[index], Type(fixed=True), meaning)


def _declarator(span: Span, stop: int, names: int) -> Variable | None:
    run, texts = span.run, span.run.texts
    following = texts[stop] if stop < span.end else ""
    if following == "[" and "auto" in texts[span.start : stop] and texts[stop - 1] in ("auto", "&", "&&"):
        whole = _initialized(run, stop, run.after(stop), span.end, type_in(run, span.start, stop))
        return replace(whole, bindings=tuple(run.within(stop).texts[::2]))
    if following == "(" and _is_parenthesized_declarator(span, stop):
        written = type_in(run, span.start, stop)
        is_reference = texts[stop + 1] == "&"
        const = "const" in texts[span.start : stop]
        written = replace(written, pointers=written.pointers + 1, arithmetic=False, const=const)
        closer = run.partner[stop]
        name = run.find("[", stop + 1, closer) - 1
        is_array = is_reference or name < closer - 1
        return _initialized(run, name, run.after(closer + 1), span.end, written, array=is_array)
    is_named = names > 1 and texts[stop - 1].isidentifier() and texts[stop - 2] != "::"
    if not is_named or texts[stop - 1] in _QUALIFIERS or (following and following not in _AFTER_DECLARED):
        return None
    if following == "(" and texts[stop - 2] == "&&":
        return None
    return _initialized(run, stop - 1, stop, span.end, type_in(run, span.start, stop - 1))


def _is_parenthesized_declarator(span: Span, opener: int) -> bool:
    """As in `float (*rows)[4]` or `void (*table[])(float*)`, which look like calls."""
    run = span.run
    closer = run.partner[opener]
    inner = run.texts[opener + 1 : run.find("[", opener + 1, closer)]
    if not (1 < len(inner) < 5 and inner[0] in ("*", "&") and all(map(str.isidentifier, inner[1:]))):
        return False
    if closer + 1 >= span.end or run.texts[closer + 1] not in ("[", "("):
        return False
    return (
        run.texts[closer + 1] == "["
        or bool(ARITHMETIC.fullmatch(run.texts[opener - 1]))
        or (run.texts[opener - 1] == "void")
    )


def _further(first: Type, span: Span) -> Variable:
    """A variable after a comma, which has its own `*` and `&`."""
    run, index = span.run, span.start
    while index < span.end - 1 and (run.texts[index] in ("*", "&") or run.texts[index] in _QUALIFIERS):
        index += 1
    marks = run.texts[span.start : index]
    is_number = first.name is not None and bool(ARITHMETIC.fullmatch(first.name.parts[-1]))
    written = replace(
        first,
        pointers=marks.count("*"),
        reference="&" in marks,
        arithmetic=is_number and "*" not in marks,
        array=False,
    )
    return _initialized(run, index, index + 1, span.end, written)


def _initialized(
    run: Run, name: int, index: int, end: int, written: Type, *, array: bool = False
) -> Variable:
    texts = run.texts
    while index < end and (texts[index] == "[" or texts[index] in ATTRIBUTES):
        array = array or texts[index] == "["
        index = run.after(index + (texts[index] in ATTRIBUTES))
    if array:
        const = written.const or (written.fixed and not written.pointers)
        written = replace(written, array=True, arithmetic=False, const=const)
    following = texts[index] if index < end else ""
    if following == "(":
        return Variable(texts[name], run.tokens[name], written, arguments=run.within(index))
    initializer = Span(run, index + (following != BRACES), end) if following in ("=", ":", BRACES) else None
    return Variable(texts[name], run.tokens[name], written, initializer)
