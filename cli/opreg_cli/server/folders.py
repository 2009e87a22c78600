"""The server's state: a workspace for each of the editor's folders."""

import os
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from opreg.analysis.request import Request
from opreg.editor.buffers import Buffers, Texts
from opreg.editor.links import Links
from opreg.editor.workspace import Workspace
from opreg_cli.server.positions import Positions
from opreg_cli.server.publishing import Publisher


def path_of(uri: str) -> str | None:
    """None for what is no file, such as an untitled buffer."""
    path = to_fs_path(uri)
    return path and os.path.abspath(path).replace(os.sep, "/")


class Server(LanguageServer):
    def __init__(self, request: Request) -> None:
        # To apply a partial change, pygls would end lines at a form feed too, which editors do not.
        super().__init__("opreg", version("opreg"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.workspaces: dict[str, Workspace] = {}
        self.was_shut_down = False
        self._request = request
        self._publishers: dict[str, Publisher] = {}

    @property
    def can_watch(self) -> bool:
        abilities = self.client_capabilities.workspace
        return bool(
            abilities and (files := abilities.did_change_watched_files) and files.dynamic_registration
        )

    def follow_folders(self, *, or_root: bool = False) -> None:
        uris = [each.uri for each in self.workspace.folders.values()]
        folders = [*filter(None, map(path_of, uris))]
        if or_root and not folders:
            folders = [path_of(self.workspace.root_uri or "") or os.getcwd().replace(os.sep, "/")]
        for folder in self.workspaces.keys() - folders:
            self.workspaces.pop(folder).close()
            self._publishers.pop(folder).withdraw()
        self.changed()
        for folder in (each for each in folders if each not in self.workspaces):
            self._open(folder)

    def changed(self, path: str | None = None, *, only_buffers: bool = False) -> None:
        """A folder's sources can lie outside it, so every one looks."""
        for each in self.workspaces.values():
            if path is None or each.may_depend_on(path):
                each.changed(only_buffers=only_buffers)

    def close(self) -> None:
        while self.workspaces:
            self.workspaces.popitem()[1].close()

    def workspace_of(self, uri: str) -> Workspace | None:
        """The innermost around a file, or else around what it links to; else the first."""
        if not (path := path_of(uri)):
            return None
        paths = [path] if self._folder_around(path) else self.paths_of(path)
        folder = next(filter(None, [*map(self._folder_around, paths), *self.workspaces]), None)
        return self.workspaces[folder] if folder else None

    def paths_of(self, path: str) -> list[str]:
        return Links(self.workspaces).paths_of(path)

    def positions(self, texts: Texts) -> Positions:
        uris = {path: each.uri for path, each in self._documents().items()}
        return Positions(texts, self.workspace.position_codec, uris)

    def _open(self, folder: str) -> None:
        publisher = Publisher(
            self, self.positions, lambda uri: self.workspace_of(uri) is self.workspaces[folder]
        )
        self._publishers[folder] = publisher
        self.workspaces[folder] = Workspace(
            self._request, folder, self._buffers, publisher, polls=not self.can_watch
        )

    def _buffers(self) -> Buffers:
        return {path: each.source for path, each in self._documents().items()}

    def _documents(self) -> dict[str, TextDocument]:
        documents = self.workspace.text_documents.values()
        return Links(self.workspaces).spread(
            {path: each for each in documents if (path := path_of(each.uri))}
        )

    def _folder_around(self, path: str) -> str | None:
        return max(
            (e for e in self.workspaces if path.startswith(e.rstrip("/") + "/")), key=len, default=None
        )
