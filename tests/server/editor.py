"""Plays an editor, against a real `opreg server` on standard input and output."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import ClientServerConfig, client_capabilities


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    def __init__(self, client, root, patience):
        self.client, self.root, self._patience = client, Path(root), patience
        self.texts, self.registrations, self._version = {}, [], 0
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: self.registrations.append(params))

    def uri(self, name):
        return (self.root / name).as_uri()

    def name(self, uri):
        return Path(to_fs_path(uri)).relative_to(self.root).as_posix()

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.root / name).read_bytes().decode()

    def open(self, name, text=None):
        self.texts[name] = self.text(name) if text is None else text
        item = types.TextDocumentItem(self.uri(name), "", 0, self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, text):
        self.texts[name], self._version = text, self._version + 1
        document = types.VersionedTextDocumentIdentifier(self._version, self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close(self, name):
        del self.texts[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document(name)))

    def saw_change(self, name, kind=types.FileChangeType.Changed):
        changes = [types.FileEvent(self.uri(name), kind)]
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(changes))

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def at(self, name, marked):
        """The document, and the position of `|` in the first place that has the rest of `marked`."""
        text = self.text(name)
        *above, line = text[: text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
        return {"text_document": self.document(name), "position": types.Position(len(above), units(line))}

    def offset(self, name, position):
        lines = re.findall(r"[^\n]*\n?", self.text(name))
        start = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
        return sum(map(len, lines[: position.line])) + len(start)

    def covered(self, name, span):
        return self.text(name)[self.offset(name, span.start) : self.offset(name, span.end)]

    def apply(self, action):
        for uri, edits in action.edit.changes.items():
            name, text = self.name(uri), self.text(self.name(uri))
            for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
                start, end = self.offset(name, edit.range.start), self.offset(name, edit.range.end)
                text = text[:start] + edit.new_text + text[end:]
            self.type(name, text)

    def lines(self, locations):
        return [(self.name(each.uri), each.range.start.line + 1) for each in locations or ()]

    @property
    def rules(self):
        published = self.client.diagnostics.items()
        return sorted((self.name(uri), each.code) for uri, group in published for each in group)

    async def until(self, holds, pause=0.01):
        async with asyncio.timeout(self._patience):
            while not holds():
                await asyncio.sleep(pause)

    async def sees(self, *rules):
        try:
            await self.until(lambda: self.rules == sorted(rules))
        except TimeoutError:
            raise AssertionError(f"{self.rules} in place of {rules}") from None

    async def ready(self):
        def kinds():
            return [each.kind for reports in self.client.progress_reports.values() for each in reports]

        await self.until(lambda: "end" in kinds())

    async def ask(self, method, name, marked, **more):
        kind = types.METHOD_TO_TYPES[f"textDocument/{method}"][2]
        params = kind(**self.at(name, marked), **more)
        return await self.client.protocol.send_request_async(f"textDocument/{method}", params)

    async def actions(self, name, marked, only=None):
        position = self.at(name, marked)["position"]
        span, context = types.Range(position, position), types.CodeActionContext([], only)
        params = types.CodeActionParams(self.document(name), span, context)
        return list(await self.client.text_document_code_action_async(params))


@asynccontextmanager
async def editing(root, *options, watches=True, patience=60):
    command = [str(Path(sys.executable).with_name("opreg")), "server", *options]
    client = await ClientServerConfig(command, server_env=dict(os.environ)).start()
    try:
        editor, abilities = Editor(client, root, patience), client_capabilities("visual-studio-code")
        abilities.workspace.did_change_watched_files.dynamic_registration = watches
        folders = [types.WorkspaceFolder(editor.uri("."), "project")]
        await client.initialize_session(types.InitializeParams(abilities, workspace_folders=folders))
        yield editor
    finally:
        await client.shutdown_session()
        await client.stop()
