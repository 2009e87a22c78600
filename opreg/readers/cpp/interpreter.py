"""Decides what each simple statement does to libraries."""

from collections import ChainMap

from msgspec.structs import replace

from opreg.model.declarations import LibraryDecl
from opreg.model.exports import Reference
from opreg.readers.cpp import entries, helpers, legacy, libraries, syntax, unread, values
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.control import Flow
from opreg.readers.cpp.frames import BoundExpression, Frame, LibraryObject
from opreg.readers.cpp.prelude import BLOCK_MACROS
from opreg.readers.cpp.reach import UNKNOWN_TEXT
from opreg.readers.cpp.tokens import (
    NotUnderstoodError,
    Token,
    Tokens,
    call_at,
    closing,
    find,
    looks_like_macro,
    method_calls,
    name_at,
    quoted,
    spell,
    text_at,
)
from opreg.readers.cpp.translation_unit import UNREAD_INCLUDE


class Interpreter:
    """Tries each idiom on a statement in turn. One that none takes is reported if it may register."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self.flow = Flow(collector, self._execute, unread.matters)

    def _execute(self, tokens: Tokens, frame: Frame) -> None:
        if spell(tokens[:3]) == "(void)":
            if len(tokens) <= 4:
                return
            tokens = tokens[3:]
        if tokens[0].text == UNREAD_INCLUDE:
            if frame.library:
                raise NotUnderstoodError("this file, which is included within a library, was not found")
            return
        readers = (self._method_call, self._block, self._creation, self._legacy, self._call, self._variable)
        if not any(read(tokens, frame) for read in readers):
            self._other(tokens, frame)

    def _method_call(self, tokens: Tokens, frame: Frame) -> bool:
        start = 0
        if text_at(tokens, 1) not in (".", "->"):
            # The result may be kept, as that of `m.class_<T>(...)` often is.
            start = (find(tokens, "=") or -1) + 1
        end = closing(tokens, start) + 1 if text_at(tokens, start) == "(" else start + 1
        library = _library(tokens[start:end], frame)
        calls = method_calls(tokens, end) if library else None
        if not (library and calls):
            return False
        entries.apply(library, tokens[start], calls, frame, self._collector)
        if start and all(call.name.last != "class_" for call in calls):
            frame.bind(tokens[start - 2].text, library)
        return True

    def _block(self, tokens: Tokens, frame: Frame) -> bool:
        start = find(tokens, *BLOCK_MACROS)
        call = None if start is None else call_at(tokens, start)
        if call is None or text_at(tokens, call.end) != "{":
            return False
        variable, library = libraries.from_block(call, frame, self._collector)
        body = tokens[call.end + 1 : closing(tokens, call.end)]
        inner = replace(frame.function_body(body), library=library)
        inner.bind(variable, library)
        self.flow.run(body, inner)
        return True

    def _creation(self, tokens: Tokens, frame: Frame) -> bool:
        outline = syntax.collapse_bodies(tokens)
        call = libraries.construction(outline)
        if call is None:
            return False
        name = _receiver(outline)
        if name and _ends_with_function(name, outline, frame):
            raise NotUnderstoodError(
                f"the library `{name}` and its registrations last only while a function runs"
            )
        library = libraries.from_object(call, frame, self._collector)
        if function := libraries.filler(call):
            self._invoke(function, [library], replace(frame, library=library), tokens)
            return True
        if calls := method_calls(syntax.restore_bodies(outline[call.end :]), 0):
            entries.apply(library, call.first, calls, frame, self._collector)
        elif name is None:
            raise NotUnderstoodError("this library is created for other code to fill")
        if name:
            frame.bind(
                name, library, outermost=name == tokens[0].text and name not in frame.variables.maps[0]
            )
        return True

    def _legacy(self, tokens: Tokens, frame: Frame) -> bool:
        return legacy.read(tokens, frame, self._collector)

    def _call(self, tokens: Tokens, frame: Frame) -> bool:
        """A call of a function or lambda that is handed a library, or of a lambda that holds one."""
        call = call_at(tokens)
        if (
            call is None
            or call.end != len(tokens)
            or not frame.in_function
            or looks_like_macro(call.name.last)
        ):
            return False
        arguments = [
            _library(argument, frame) or BoundExpression(argument, frame) for argument in call.arguments
        ]
        library = next((argument for argument in arguments if isinstance(argument, LibraryObject)), None)
        named = tokens[: call.name.end]
        if library is None and not unread.holds_library(frame.value(spell(named)), 0):
            return False
        self._invoke(named, arguments, replace(frame, library=library or frame.library), tokens)
        return True

    def _invoke(
        self,
        function: Tokens,
        arguments: list[LibraryObject | BoundExpression],
        frame: Frame,
        statement: Tokens,
    ) -> None:
        caller = replace(frame, call=frame.origin(statement[0], statement[0], statement[-1]).location)
        target, home = values.resolved(function, frame)
        self._collector.called.add(Reference(frame.path, spell(target)))
        if closure := syntax.lambda_of(target) or frame.functions.get(spell(target)):
            inner = replace(caller, variables=home.variables).function_body(closure.body)
            helpers.bind_parameters(closure.tail, arguments, inner)
            self.flow.run(closure.body, inner)
            return
        name = name_at(target)
        if name is None or name.end != len(target):
            raise NotUnderstoodError(f"the library is handed to {quoted(function)}, which is computed")
        for helper in helpers.definitions(helpers.Use(name, target[0], len(arguments)), frame.context):
            self._collector.called.add(Reference(helper.body[0].segment.file.path, name.last))
            inner = replace(caller, context=helper.context, variables=ChainMap()).function_body(helper.body)
            helpers.bind_template(helper.template, name, frame, inner)
            helpers.bind_parameters(helper.tail, arguments, inner)
            self.flow.run_whole(helper.body, inner)

    def _variable(self, tokens: Tokens, frame: Frame) -> bool:
        if tokens[0].text == "using" and find(tokens, "=") is None:
            frame.bind(tokens[-1].text, BoundExpression(tokens[1:], frame, constant=True))
            return True
        declarator = syntax.declarator_of(tokens)
        if declarator is None:
            return False
        closure = syntax.lambda_of(declarator.value)
        library = _library(declarator.value, frame)
        is_function = text_at(declarator.value, 0) == "(" and tokens[-1].text == "}"
        if is_function or (not frame.in_function and not closure):
            return False
        holds_tags = any(token.text == "Tag" for token in tokens[: len(tokens) - len(declarator.value)])
        value = BoundExpression(declarator.value, frame, declarator.constant or bool(closure), holds_tags)
        frame.bind(declarator.name, library or value)
        if closure and not unread.creates(closure.body):
            return True
        if not library:
            self._other(declarator.value, frame, changes=False)
        return True

    def _other(self, tokens: Tokens, frame: Frame, *, changes: bool = True) -> None:
        outline = syntax.collapse_bodies(tokens)
        if changes:
            frame.forget(outline)
        unread.refuse_if_registering(outline, frame)
        for start, end in syntax.bodies(tokens):
            inner = frame.function_body(tokens[start:end])
            head, body = _parameters_before(tokens, start), tokens[start + 1 : end]
            for name in syntax.parameter_names(head):
                inner.bind(name, None)
            if unread.matters(tokens[start:end], inner):
                self.flow.run(body, inner)
            if parameter := helpers.library_parameter(head):
                self._without_caller(tokens[start - len(head) - 1], parameter, body, inner)

    def _without_caller(self, function: Token, parameter: str, body: Tokens, frame: Frame) -> None:
        """Notes what a function or lambda would register in the library that it takes."""
        origin = frame.origin(function, function, function)
        library = LibraryObject(
            LibraryDecl(kind="FRAGMENT", namespace=UNKNOWN_TEXT, origin=origin, dialect="c++")
        )
        inner = replace(frame.function_body(body), library=library)
        inner.bind(parameter, library)
        trial = Collector()
        trial.called = self._collector.called
        Interpreter(trial).flow.run(body, inner)
        who = f"`{function.text}`" if function.is_name else "this lambda"
        places = trial.as_not_read(f"{who} takes a library, and no call that passes one was found")
        if function.is_name:
            self._collector.if_uncalled.setdefault(function.text, []).extend(places)
        else:
            self._collector.not_read.update(dict.fromkeys(places))


def _library(tokens: Tokens, frame: Frame) -> LibraryObject | None:
    """The library that `m`, `*m`, `(m)` or `std::ref(m)` is."""
    words = [token.text for token in tokens if token.text not in ("(", ")", "*", "&", "std", "::", "ref")]
    value = frame.value(words[0]) if len(words) == 1 else None
    return value if isinstance(value, LibraryObject) else None


def _receiver(tokens: Tokens) -> str | None:
    """The variable that a statement keeps a new library in."""
    if equals := find(tokens, "="):
        return tokens[equals - 1].text if tokens[equals - 1].is_name else None
    if text_at(tokens, 1) in (".", "->"):
        return tokens[0].text if text_at(tokens, 2) in ("emplace", "reset") else None
    declarator = syntax.declarator_of(tokens)
    return declarator.name if declarator else None


def _ends_with_function(name: str, declaration: Tokens, frame: Frame) -> bool:
    if frame.body is None or declaration[0].text == name or find(declaration, "static", "new") is not None:
        return False
    texts = [token.text for token in frame.body]
    around = (texts[max(index - 2, 0) : index + 2] for index, text in enumerate(texts) if text == name)
    return not any(
        words[1:] == ["return", name, ";"] or words == ["move", "(", name, ")"] for words in around
    )


def _parameters_before(tokens: Tokens, brace: int) -> Tokens:
    """The last parentheses before a body."""
    depth = 0
    for index in range(brace - 1, -1, -1):
        text = tokens[index].text
        depth += (text == ")") - (text == "(")
        if depth <= 0 and text in ("(", "]", "}"):
            return tokens[index:brace] if text == "(" and depth == 0 else ()
    return ()
