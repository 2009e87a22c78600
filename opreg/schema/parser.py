"""Reads names and schemas: strictly as users write them, or leniently as PyTorch prints them."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from opreg.schema.defaults import DefaultParser
from opreg.schema.grammar import DEFAULT_GRAMMAR, GRAMMAR_PROBES
from opreg.schema.model import Argument, OperatorName, Schema
from opreg.schema.tokens import END, Tokens, shortened
from opreg.schema.type_parser import TypeParser

IsClass = Callable[[str], bool]

_EVERY_FEATURE = frozenset(GRAMMAR_PROBES)
_RETURNS_HELP = "end the schema with its returns: `-> Tensor`, `-> (Tensor, Tensor)`, or `-> ()` for none"


@lru_cache(maxsize=4096)  # Each kernel of an operator names it.
def parse_name(text: str) -> OperatorName:
    """`[namespace::]name[.overload]`, as `impl` accepts it."""
    tokens = Tokens(text, printed=False)
    name = _name(tokens)
    if tokens.current == "(":
        tokens.fail("expected an operator's name, but this is a whole schema", help=f"write only `{name}`")
    tokens.expect(END, "the end of the name")
    return name


def parse_schema(
    text: str, *, is_class: IsClass | None = None, grammar: frozenset[str] = DEFAULT_GRAMMAR
) -> Schema:
    """A schema, as `define` accepts it. `grammar` holds the keys of `GRAMMAR_PROBES` that the version has.

    `is_class` is asked about `ns.Name` of each `__torch__.torch.classes.ns.Name`, and about any other unknown
    name that is dotted or capitalised, which may be an opaque Python type. Without it, all dotted names pass.
    """
    tokens = Tokens(text, printed=False)
    name = _name(tokens)
    if tokens.current == END:
        help = f"add the arguments and returns, as in `{shortened(str(name))}(Tensor x) -> Tensor`"
        tokens.fail("expected a whole schema, but this is only a name", since=0, help=help)
    return _SignatureParser(tokens, grammar, is_class).schema(name)


def parse_schema_or_name(
    text: str, *, is_class: IsClass | None = None, grammar: frozenset[str] = DEFAULT_GRAMMAR
) -> Schema | OperatorName:
    """Either, as a def with a kernel accepts them."""
    tokens = Tokens(text, printed=False)
    name = _name(tokens)
    return name if tokens.current == END else _SignatureParser(tokens, grammar, is_class).schema(name)


def parse_printed(text: str) -> Schema:
    """A schema as any version of PyTorch prints it, which is not always one that PyTorch can read."""
    tokens = Tokens(text, printed=True)
    return _SignatureParser(tokens, _EVERY_FEATURE, None).schema(_printed_name(tokens))


@lru_cache(maxsize=4096)  # Most kernels share their signature with others.
def parse_signature(text: str) -> Schema:
    """A kernel's inferred schema, such as `(Tensor _0, int _1) -> Tensor _0`. Its name is empty."""
    return _SignatureParser(Tokens(text, printed=True), _EVERY_FEATURE, None).schema(OperatorName(None, ""))


class Span(NamedTuple):
    start: int
    end: int


class SchemaSpans(NamedTuple):
    """Where the parts of a schema stand in its text."""

    arguments: list[Span]
    argument_names: list[Span]
    returns: list[Span]


@lru_cache(maxsize=64)
def spans_in(text: str) -> SchemaSpans:
    """For a schema that some version accepts. It parses anew, so that other parsing pays nothing for it."""
    tokens = Tokens(text, printed=False)
    parser = _LocatingParser(tokens)
    parser.schema(_name(tokens))
    return parser.spans


def _name(tokens: Tokens) -> OperatorName:
    namespace, name = _qualified_name(tokens)
    if not tokens.take("."):
        return OperatorName(namespace, name)
    if tokens.current == "default":
        help = "drop `.default`: it is how Python spells the overload that has no name"
        tokens.fail("an overload cannot be named `default`", help=help)
    if tokens.current.startswith("__"):
        tokens.fail("an overload's name cannot start with two underscores")
    return OperatorName(namespace, name, tokens.name("the overload's name"))


def _printed_name(tokens: Tokens) -> OperatorName:
    namespace, dotted = _qualified_name(tokens)
    name, _, overload = dotted.partition(".")
    return OperatorName(namespace, name, overload)


def _qualified_name(tokens: Tokens) -> tuple[str | None, str]:
    first = tokens.name("the operator's name")
    if not tokens.take(":"):
        return None, first
    tokens.expect(":", "a second `:`")
    name = tokens.name("the operator's name")
    if tokens.current == ":":
        tokens.fail("an operator's name can have only one namespace")
    return first, name


class _SignatureParser:
    def __init__(self, tokens: Tokens, grammar: frozenset[str], is_class: IsClass | None) -> None:
        self._tokens = tokens
        self._types = TypeParser(tokens, grammar, is_class)
        self._defaults = DefaultParser(tokens, grammar)

    def schema(self, name: OperatorName) -> Schema:
        tokens = self._tokens
        arguments, is_vararg = self._arguments()
        tokens.expect("->", help=_RETURNS_HELP)
        returns, is_varret = self._returns()
        if tokens.current != END:
            several = "several returns go in parentheses" if tokens.current == "," else None
            tokens.unexpected("the end of the schema", several)
        return Schema(name, arguments, returns, is_vararg, is_varret)

    def _items(self) -> Iterator[None]:
        """Steps through a list in parentheses, and yields whenever an item is next."""
        tokens = self._tokens
        tokens.expect("(")
        if tokens.take(")"):
            return
        yield
        while tokens.take(","):
            if tokens.current == ")":
                tokens.fail("a comma cannot end the list", since=tokens.index - 1, help="remove the comma")
            yield
        if not tokens.take(")"):
            tokens.unexpected("`,` or `)`", "a comma may be missing before it" if tokens.at_name else None)

    def _take_ellipsis(self) -> bool:
        tokens = self._tokens
        found = tokens.take("...")
        if found and tokens.current == ",":
            tokens.fail("`...` must come last", since=tokens.index - 1)
        return found

    def _arguments(self) -> tuple[tuple[Argument, ...], bool]:
        tokens = self._tokens
        arguments = []
        keyword_only = is_vararg = after_default = False
        for _ in self._items():
            start = tokens.index
            if tokens.take("*"):
                keyword_only = True
            elif self._take_ellipsis():
                is_vararg = True
                if after_default:
                    tokens.fail("a schema with `...` cannot have defaults", since=start)
            else:
                argument = self._argument(keyword_only)
                if argument.has_default:
                    after_default = not tokens.printed
                elif after_default and not keyword_only and not argument.type.is_list:
                    message = f"`{shortened(argument.name)}` has no default, but follows an argument with one"
                    help = "give it a default, move it forward, or make it keyword-only with `*,` before it"
                    tokens.fail(message, since=start, help=help)
                arguments.append(argument)
        return tuple(arguments), is_vararg

    def _argument(self, keyword_only: bool) -> Argument:
        tokens = self._tokens
        found, alias, size = self._types.argument_type()
        self._refuse_stray_suffix()
        name = "" if tokens.printed and not tokens.at_name else tokens.name("the argument's name")
        default, default_text = self._defaults.default(found, size)
        return Argument(name, found, default, keyword_only, alias, size, default_text)

    def _returns(self) -> tuple[tuple[Argument, ...], bool]:
        tokens = self._tokens
        if tokens.current == END:
            tokens.unexpected("the returns", _RETURNS_HELP)
        if tokens.current != "(":
            return ((), True) if tokens.take("...") else ((self._return(),), False)
        returns = []
        is_varret = False
        for _ in self._items():
            is_varret = self._take_ellipsis()
            if not is_varret:
                returns.append(self._return())
        return tuple(returns), is_varret

    def _return(self) -> Argument:
        tokens = self._tokens
        found, alias, size = self._types.argument_type()
        self._refuse_stray_suffix()
        return Argument(tokens.advance() if tokens.at_name else "", found, alias=alias, size=size)

    def _refuse_stray_suffix(self) -> None:
        tokens = self._tokens
        if tokens.current in ("!", "(") and tokens.peek(-1) == "?":
            help = "put the annotation first: `Tensor!?` or `Tensor(a!)?`"
            tokens.fail("an alias annotation cannot follow `?`", help=help)
        if tokens.current == "&":
            tokens.fail("a schema has no references", help="drop the `&`; a written tensor is `Tensor(a!)`")


class _LocatingParser(_SignatureParser):
    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens, _EVERY_FEATURE, lambda _: True)
        self._starts = tokens.starts()
        self.spans = SchemaSpans([], [], [])

    def _argument(self, keyword_only: bool) -> Argument:
        tokens, first = self._tokens, self._tokens.index
        argument = super()._argument(keyword_only)
        equals = (index for index in range(first, tokens.index) if tokens.peek(index - tokens.index) == "=")
        name = next(equals, tokens.index) - 1
        self.spans.arguments.append(self._span(first, tokens.index - 1))
        self.spans.argument_names.append(self._span(name, name))
        return argument

    def _return(self) -> Argument:
        first = self._tokens.index
        result = super()._return()
        self.spans.returns.append(self._span(first, self._tokens.index - 1))
        return result

    def _span(self, first: int, last: int) -> Span:
        length = len(self._tokens.peek(last - self._tokens.index))
        return Span(self._starts[first], self._starts[last] + length)
