"""Between our locations, which count characters from 1, and the editor's, which count code units from 0."""

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from opreg.diagnostics import Location, TextEdit
from opreg.editor.buffers import BYTE_ORDER_MARK, Texts


class Positions:
    def __init__(self, texts: Texts, codec: PositionCodec, uris: dict[str, str]) -> None:
        """`uris` has the editor's own spelling for each open file."""
        self.texts, self._units, self._uris = texts, codec.client_num_units, uris

    def uri(self, path: str) -> str:
        absolute = self.texts.store.absolute(path)
        return self._uris.get(absolute) or from_fs_path(absolute) or absolute

    def ours(self, path: str, position: types.Position) -> Location:
        path, number = self.texts.store.shown(path), position.line + 1
        left, column = position.character - self._mark(path, number), 1
        for character in self.texts.line(path, number):
            if (left := left - self._units(character)) < 0:
                break
            column += 1
        return Location(path, number, column)

    def range(self, where: Location) -> types.Range:
        """A place whose end is not known takes in one character."""
        end = (where.end_line, where.end_column) if where.end_line else (where.line, where.column + 1)
        return types.Range(
            self._position(where.path, where.line, where.column), self._position(where.path, *end)
        )

    def location(self, where: Location) -> types.Location:
        return types.Location(self.uri(where.path), self.range(where))

    def edit(self, edit: TextEdit) -> types.TextEdit:
        has_returns = "\r\n" in (self.texts.buffer(edit.location.path) or "")
        return types.TextEdit(
            self.range(edit.location), edit.text.replace("\n", "\r\n") if has_returns else edit.text
        )

    def _position(self, path: str, line: int, column: int) -> types.Position:
        before = self.texts.line(path, line)[: max(column - 1, 0)]
        return types.Position(max(line - 1, 0), self._mark(path, line) + self._units(before))

    def _mark(self, path: str, line: int) -> int:
        """Most editors take a byte-order mark out of the text."""
        has_mark = line == 1 and (self.texts.buffer(path) or "").startswith(BYTE_ORDER_MARK)
        return self._units(BYTE_ORDER_MARK) if has_mark else 0
