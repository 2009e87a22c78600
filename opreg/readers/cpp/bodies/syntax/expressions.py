"""Parses expressions. What fits no rule becomes an opaque node, so no input is an error."""

import re

from opreg.readers.cpp.arithmetic import BINARY_LEVELS, SPELLED_OUT, integer
from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Braces, Span, check_nesting
from opreg.readers.cpp.bodies.syntax.declarations import (
    ARITHMETIC,
    name_at,
    parameters_in,
    type_end,
    type_in,
)
from opreg.readers.cpp.bodies.syntax.nodes import (
    Assembly,
    Assignment,
    Binary,
    Braced,
    Call,
    Cast,
    Conditional,
    Expanded,
    Index,
    Lambda,
    Member,
    Name,
    Node,
    Number,
    Opaque,
    Text,
    Unary,
)

_LEVELS = [",", "= ?", *BINARY_LEVELS]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_ASSIGNING = _PRECEDENCE["="]
_PRECEDENCE |= dict.fromkeys(["+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="], _ASSIGNING)
_PRECEDENCE |= {word: _PRECEDENCE[SPELLED_OUT[word]] for word in ("and", "or")}
_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast", "bit_cast"})
_UNEVALUATED = frozenset({"sizeof", "alignof", "decltype", "noexcept", "typeid", "offsetof", "static_assert"})
_NULL = frozenset({"nullptr", "NULL", "nullopt"})
_ASM = frozenset({"asm", "__asm__", "__asm"})
_POSTFIX = frozenset({"(", "[", ".", "->", "+", "-", "<", BRACES, "..."})
_KEYWORDS = _CASTS | _UNEVALUATED | _NULL | _ASM | {"true", "false", "new", "not", "typename", "const"}
_STRING = re.compile(r'[^"]*"(.*)"', re.DOTALL)


def expression_in(span: Span, depth: int = 0) -> Node:
    """Expressions that follow each other without an operator, as unknown macros do, are all kept."""
    parts = _Parser(span, depth).sequence(1)
    return parts[0] if len(parts) == 1 else Opaque(tuple(parts))


def list_in(span: Span, depth: int = 0) -> list[Node]:
    """Arguments, or the items between braces. `.x = a` is an assignment to `x` with the symbol `.`."""
    return _Parser(span, depth).items()


class _Parser:
    __slots__ = ("depth", "end", "index", "run", "texts")

    def __init__(self, span: Span, depth: int) -> None:
        check_nesting(depth)
        self.run, self.texts = span.run, span.run.texts
        self.index, self.end, self.depth = span.start, span.end, depth + 1

    def items(self) -> list[Node]:
        items: list[Node] = []
        while self.index < self.end:
            start = self.index
            designated = self.texts[start] == "." and start + 2 < self.end
            self.index += designated * (2 + (self.texts[start + 2] == "="))
            parts = self.sequence(_ASSIGNING)
            item = parts[0] if len(parts) == 1 else Opaque(tuple(parts))
            if designated:
                field = self.run.tokens[start + 1]
                item = Assignment(
                    field, Span(self.run, start, start + 2), ".", Name(field, (field.text,)), item
                )
            items.append(item)
            self.index += 1
        return items

    def sequence(self, level: int) -> list[Node]:
        parts = []
        while self.index < self.end and (level == 1 or self.texts[self.index] != ","):
            parts.append(self._binary(level))
        return parts

    def _operator(self) -> tuple[str, int]:
        """The tokenizer splits `*=`, `<<` and their like."""
        text, following = self.texts[self.index], self.texts[self.index + 1]
        if text + following in _PRECEDENCE and following and self.run.joined(self.index):
            return text + following, 2
        return text, 1

    def _binary(self, level: int) -> Node:
        start, depth = self.index, self.depth
        left = self._unary()
        while self.index < self.end:
            symbol, length = self._operator()
            precedence = _PRECEDENCE.get(symbol, 0)
            if precedence < level:
                break
            written = Span(self.run, start, self.index)
            self.index += length
            self.depth += 1
            check_nesting(self.depth)
            if symbol == "?":
                if_true = self._binary(1)
                self.index += self.index < self.end and self.texts[self.index] == ":"
                left = Conditional(written, left, if_true, self._binary(_ASSIGNING))
            elif precedence == _ASSIGNING:
                left = Assignment(
                    self.run.tokens[written.end], written, symbol, left, self._binary(_ASSIGNING)
                )
            else:
                left = Binary(SPELLED_OUT.get(symbol, symbol), left, self._binary(precedence + 1))
        self.depth = depth
        return left

    def _unary(self) -> Node:
        start = self.index
        if start >= self.end:
            return Opaque()
        text, token = self.texts[start], self.run.tokens[start]
        if text in ("*", "&", "!", "-", "+", "~", "not"):
            is_step = self._is_step()
            self.index += 1 + is_step
            operand = self._operand()
            if is_step:
                return Assignment(
                    token, Span(self.run, start, min(self.index, self.end)), "+=", operand, Number(1)
                )
            return Unary(token, SPELLED_OUT.get(text, text), operand)
        if text == "(" and self._is_cast():
            inside = self.run.within(start)
            self.index = inside.end + 1
            return Cast(type_in(self.run, inside.start, inside.end), self._operand())
        return self._postfix(start, self._primary())

    def _operand(self) -> Node:
        self.depth += 1
        check_nesting(self.depth)
        operand = self._unary()
        self.depth -= 1
        return operand

    def _is_step(self) -> bool:
        text = self.texts[self.index]
        return text in "+-" and self.texts[self.index + 1] == text and self.run.joined(self.index)

    def _is_cast(self) -> bool:
        inside = self.run.within(self.index)
        if inside.end + 1 >= self.end or not self.texts[inside.start].isidentifier():
            return False
        last, following = self.texts[inside.end - 1], self.texts[inside.end + 1]
        stop, _ = type_end(self.run, inside.start, inside.end)
        if stop < inside.end:
            return self.texts[stop : stop + 3] == ["(", "*", ")"]
        if last in ("*", "&", "__restrict__", "const") or ARITHMETIC.fullmatch(last):
            return True
        return (following[:1].isalnum() or following[:1] == "_") and following not in SPELLED_OUT

    def _primary(self) -> Node:
        run, start = self.run, self.index
        text, token = self.texts[start], run.tokens[start]
        if text.isidentifier() or text == "::":
            name, self.index = name_at(run, start, self.end, is_type=False)
            return self._keyword(name) if name.parts[-1] in _KEYWORDS else name
        self.index = run.after(start)
        if text == "(":
            return self._parenthesized(run.within(start))
        if text == "[":
            return self._lambda(start)
        if isinstance(token, Braces):
            return Braced(token)
        if token.is_string:
            return Text(text.partition('"')[2][:-1])
        number = integer(text) if text[:1].isdigit() else None
        return Opaque() if number is None else Number(number)

    def _parenthesized(self, inside: Span) -> Node:
        """A fold, such as `(f(xs), ...)`, is its pattern for each item of the pack."""
        texts, start, end = self.texts, inside.start, inside.end
        if end - start > 2 and texts[end - 1] == "..." and texts[end - 2] in _PRECEDENCE:
            return Opaque((Expanded(expression_in(Span(self.run, start, end - 2), self.depth)),))
        if end - start > 2 and texts[start] == "...":
            return Opaque((Expanded(expression_in(Span(self.run, start + 2, end), self.depth)),))
        return expression_in(inside, self.depth)

    def _keyword(self, name: Name) -> Node:
        word, run = name.parts[-1], self.run
        if word in _NULL or word in ("true", "false"):
            return Number(int(word == "true"))
        if word in _ASM:
            return self._assembly(name)
        if word in ("new", "typename", "const"):
            return self._operand()
        self.index += self.texts[self.index] == "..."
        if self.index >= self.end or self.texts[self.index] != "(":
            return Opaque()
        inside, self.index = run.within(self.index), run.after(self.index)
        if word in _CASTS and name.arguments:
            written = type_in(run, name.arguments.start, name.arguments.end)
            return Cast(written, expression_in(inside, self.depth))
        return Opaque(is_static=True)

    def _postfix(self, start: int, node: Node) -> Node:
        run, texts, depth = self.run, self.texts, self.depth
        while self.index < self.end and (text := texts[self.index]) in _POSTFIX:
            index, token = self.index, run.tokens[self.index]
            depth += 1
            check_nesting(depth)
            if text == "(" or (text == "<" and texts[index + 1] == texts[index + 2] == "<"):
                node = self._call(start, node)
            elif text == "[":
                node, self.index = (
                    Index(token, node, expression_in(run.within(index), depth)),
                    run.after(index),
                )
            elif text in (".", "->") and index + 1 < self.end:
                index += texts[index + 1] == "template" and index + 2 < self.end
                name, self.index = self._member_name(index + 1)
                node = Member(node, name, text == "->")
            elif isinstance(token, Braces) and isinstance(node, Name):
                node, self.index = Braced(token, node), index + 1
            elif text == "...":
                node, self.index = Expanded(node), index + 1
            elif self._is_step():
                node, self.index = (
                    Assignment(token, Span(run, start, index), "+=", node, Number(1)),
                    index + 2,
                )
            else:
                break
        return node

    def _member_name(self, index: int) -> tuple[Name, int]:
        """`operator()<4>` is named `operator`."""
        run = self.run
        if self.texts[index : index + 3] != ["operator", "(", ")"]:
            return name_at(run, index, self.end, is_type=False)
        closer = run.closing_angle(index + 3, self.end) if self.texts[index + 3] == "<" else None
        arguments = Span(run, index + 4, closer) if closer else None
        return Name(run.tokens[index], ("operator",), arguments), closer + 1 if closer else index + 3

    def _call(self, start: int, callee: Node) -> Node:
        run, opener = self.run, self.index
        is_launch = self.texts[opener] == "<"
        while is_launch and opener < self.end and self.texts[opener - 3 : opener + 1] != [">", ">", ">", "("]:
            opener = run.after(opener)
        if opener >= self.end:
            self.index = self.end
            return Opaque((callee,))
        arguments, self.index = list_in(run.within(opener), self.depth), run.after(opener)
        name = callee.name if isinstance(callee, Member) else callee
        if (
            callee is name
            and isinstance(name, Name)
            and len(arguments) == 1
            and ARITHMETIC.fullmatch(name.parts[-1])
        ):
            return Cast(type_in(run, start, opener), arguments[0])
        return Call(name.token if isinstance(name, Name) else run.tokens[start], callee, arguments, is_launch)

    def _lambda(self, start: int) -> Node:
        run, index = self.run, self.index
        template, parameters = [], []
        if self.texts[index] == "<" and (closer := run.closing_angle(index, self.end)):
            template, index = parameters_in(Span(run, index + 1, closer)), closer + 1
        if self.texts[index] == "(":
            parameters = parameters_in(run.within(index))
        body = run.find(BRACES, index, min(self.end, index + 2000))
        if body >= self.end or not isinstance(braces := run.tokens[body], Braces):
            return Opaque()
        self.index = body + 1
        returns_reference = self.texts[body - 1] == "&"
        return Lambda(run.tokens[start], run.within(start), template, parameters, braces, returns_reference)

    def _assembly(self, name: Name) -> Node:
        run = self.run
        opener = run.find("(", self.index, self.end)
        self.index = run.after(opener)
        if opener >= self.end:
            return Opaque()
        inside = run.within(opener)
        template, operands, label = [], [], ""
        in_template, index = True, inside.start
        while index < inside.end:
            text = self.texts[index]
            in_template = in_template and text not in (":", "::")
            if in_template and (string := _STRING.fullmatch(text)):
                template.append(string[1])
            elif text == "[":
                label = self.texts[index + 1]
            elif text == "(" and not in_template:
                operands.append((label, expression_in(run.within(index), self.depth)))
                label = ""
            index = run.after(index)
        return Assembly(name.token, "".join(template), operands)
