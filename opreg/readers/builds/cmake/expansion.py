"""From a command's arguments as written to the words that it gets."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from opreg.model.conditions import Formula, all_of, any_of
from opreg.readers.builds.cmake.state import State
from opreg.readers.builds.cmake.syntax import CommandArgument, Pieces, VariableReference
from opreg.readers.builds.cmake.values import ListItem, Value, Word, concrete, is_known, only_when, value_of


class Expander:
    def __init__(self, state: State) -> None:
        self._state = state
        self.macro_arguments: Mapping[str, Value] = {}
        """The running macro's arguments. They are no variables: only `${NAME}` sees them."""

    def words(self, arguments: list[CommandArgument]) -> list[Word]:
        words = []
        for argument in arguments:
            if word := _plain_word(argument):
                self._state.step()
                words.append(word)
                continue
            value = self._value(argument.pieces)
            self._state.step(len(value))
            is_literal = all(isinstance(piece, str) for piece in argument.pieces)
            if argument.is_quoted:
                words.append(Word(value or (ListItem(""),), True, is_literal))
            else:
                words += (Word(each, False, is_literal) for each in positions(self._state, value))
        return words

    def _value(self, pieces: Pieces) -> Value:
        if len(pieces) == 1:
            piece = pieces[0]
            return value_of(piece) if isinstance(piece, str) else self._referred(piece)
        values = [(ListItem(piece),) if isinstance(piece, str) else self._referred(piece) for piece in pieces]
        if (
            ";" in pieces
            and all(piece == ";" for piece in pieces[1::2])
            and any(concrete(v) is None for v in values)
        ):
            # Lists that are joined into one keep their conditions, however many.
            return tuple(item for value in values[::2] for item in value)
        return self._state.computed(values, lambda *texts: "".join(texts))

    def _referred(self, reference: VariableReference) -> Value:
        state = self._state
        value: list[ListItem] = []
        for name, when in state.alternatives(self._value(reference.name)):
            name = f"{reference.table}{{{name}}}" if reference.table else name
            if name in self.macro_arguments:
                value += only_when(self.macro_arguments[name], when)
            else:
                value += only_when(state.get(name) if is_known(name) else state.unknown("a variable"), when)
        return tuple(value)


@lru_cache(maxsize=4096)
def _plain_word(argument: CommandArgument) -> Word | None:
    """Most arguments are one word with no variable, which is the same in every call."""
    text, *others = argument.pieces or ("",)
    is_plain = isinstance(text, str) and text and ";" not in text and not others
    return Word((ListItem(str(text)),), argument.is_quoted, True) if is_plain else None


def positions(state: State, value: Value) -> Iterator[Value]:
    """The items that are not empty. Neighbours that exclude each other share a position."""
    run: list[ListItem] = []
    taken: Formula = False
    for item in value:
        if not item.text or not state.is_possible(item.when):
            continue
        if run and (
            taken is True or item.when in (True, taken) or state.is_possible(all_of((taken, item.when)))
        ):
            yield tuple(run)
            run, taken = [], False
        run.append(item)
        taken = item.when if taken is False else any_of((taken, item.when))
    if run:
        yield tuple(run)
