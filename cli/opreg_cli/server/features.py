"""What the server answers to each of the protocol's messages."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from lsprotocol import types

from opreg.analysis.request import Request
from opreg.diagnostics import Location
from opreg.editor import navigation
from opreg.editor.actions import Action, actions_for
from opreg.editor.links import as_known
from opreg.editor.workspace import Workspace
from opreg.places.records import OperatorPlaces
from opreg_cli.server.folders import Server, path_of
from opreg_cli.server.hover import markdown
from opreg_cli.server.positions import Positions
from opreg_cli.server.publishing import diagnostic

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_FIX_ALL = "source.fixAll.opreg"
_FEATURES: list[tuple[str, object, Callable[..., Any]]] = []


def serve(request: Request) -> int:
    """The protocol wants status 1 if the editor leaves without asking for a shutdown."""
    server = Server(request)
    for method, options, handler in _FEATURES:
        server.feature(method, options)(handler)
    try:
        server.start_io()
    finally:
        server.close()
    return int(not server.was_shut_down)


def _feature(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    """pygls passes the server to a handler whose first parameter is called `ls`."""

    def add(handler: _Handler) -> _Handler:
        _FEATURES.append((method, options, handler))
        return handler

    return add


class _Cursor(NamedTuple):
    workspace: Workspace
    positions: Positions
    at: Location

    @property
    def is_indexed(self) -> bool:
        return self.workspace.is_indexed(self.positions.texts, self.at.path)

    @property
    def operators(self) -> list[OperatorPlaces]:
        texts = self.positions.texts
        return self.workspace.navigator.operators_at(
            self.at, texts, partial(self.workspace.is_indexed, texts)
        )

    def locations(self, places: list[Location]) -> list[types.Location] | None:
        return [self.positions.location(each) for each in places] or None


async def _cursor(
    ls: Server, uri: str, position: types.Position, *, is_urgent: bool = False
) -> _Cursor | None:
    if not ((path := path_of(uri)) and (workspace := ls.workspace_of(uri))):
        return None
    positions = ls.positions(await workspace.texts(is_urgent=is_urgent))
    paths = [
        each for each in ls.paths_of(path) if positions.texts.buffer(each) == positions.texts.buffer(path)
    ]
    return _Cursor(workspace, positions, positions.ours(as_known(workspace, paths), position))


@_feature(types.INITIALIZED)
def _start(ls: Server, _: object) -> None:
    if ls.can_watch:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([registration]))
    ls.follow_folders(or_root=True)


@_feature(types.SHUTDOWN)
def _shut_down(ls: Server, _: object) -> None:
    ls.was_shut_down = True
    ls.close()


@_feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _follow_folders(ls: Server, _: object) -> None:
    ls.follow_folders()


@_feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _follow_typing(ls: Server, _: object) -> None:
    ls.changed(only_buffers=True)


@_feature(types.TEXT_DOCUMENT_DID_OPEN)
@_feature(types.TEXT_DOCUMENT_DID_SAVE)
@_feature(types.TEXT_DOCUMENT_DID_CLOSE)
@_feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _follow_editor(ls: Server, _: object) -> None:
    ls.changed()


@_feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _follow_disk(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    for path in filter(None, (path_of(each.uri) for each in params.changes)):
        ls.changed(path)


@_feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    cursor = await _cursor(ls, params.text_document.uri, params.position)
    if not (cursor and (operators := cursor.operators)):
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown(operators, cursor.positions)))


@_feature(types.TEXT_DOCUMENT_DEFINITION)
async def _definition(ls: Server, params: types.DefinitionParams) -> list[types.Location] | None:
    cursor = await _cursor(ls, params.text_document.uri, params.position)
    return cursor.locations(navigation.definitions(cursor.operators)) if cursor else None


@_feature(types.TEXT_DOCUMENT_IMPLEMENTATION)
async def _implementation(ls: Server, params: types.ImplementationParams) -> list[types.Location] | None:
    cursor = await _cursor(ls, params.text_document.uri, params.position)
    return cursor.locations(navigation.implementations(cursor.operators)) if cursor else None


@_feature(types.TEXT_DOCUMENT_REFERENCES)
async def _references(ls: Server, params: types.ReferenceParams) -> list[types.Location] | None:
    if not (cursor := await _cursor(ls, params.text_document.uri, params.position)):
        return None
    operators = cursor.operators
    declared = [*navigation.definitions(operators), *navigation.registrations(operators)]
    callers = await cursor.workspace.callers([each.name for each in operators])
    return cursor.locations(
        [*dict.fromkeys(declared if params.context.include_declaration else ()), *callers]
    )


@_feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
async def _completion(ls: Server, params: types.CompletionParams) -> types.CompletionList:
    cursor = await _cursor(ls, params.text_document.uri, params.position, is_urgent=True)
    found = cursor.workspace.navigator.completions(cursor.at, cursor.positions.texts) if cursor else []
    kinds = types.CompletionItemKind
    items = [
        types.CompletionItem(
            each.word, kind=kinds.Module if each.is_namespace else kinds.Function, detail=each.schema
        )
        for each in found
    ]
    return types.CompletionList(False, items)


@_feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(trigger_characters=["(", ","]))
async def _signature_help(ls: Server, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    if not (cursor := await _cursor(ls, params.text_document.uri, params.position, is_urgent=True)):
        return None
    found = cursor.workspace.navigator.signatures(
        cursor.at, cursor.positions.texts, is_indexed=cursor.is_indexed
    )
    # An index past the end highlights no argument.
    signatures = [
        types.SignatureInformation(
            each.schema,
            parameters=[types.ParameterInformation(each.schema[slice(*span)]) for span in each.arguments],
            active_parameter=len(each.arguments) if each.active is None else each.active,
        )
        for each in found
    ]
    return types.SignatureHelp(signatures, 0, signatures[0].active_parameter) if found else None


@_feature(types.WORKSPACE_SYMBOL)
async def _symbols(ls: Server, params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
    symbols = []
    for workspace in list(ls.workspaces.values()):
        positions = ls.positions(await workspace.texts())
        for name, place in workspace.navigator.symbols(params.query):
            symbols.append(
                types.SymbolInformation(positions.location(place.location), name, types.SymbolKind.Function)
            )
    return symbols


@_feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix, _FIX_ALL]))
async def _code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    cursor = await _cursor(ls, params.text_document.uri, params.range.start)
    if not (cursor and cursor.workspace.is_checked(cursor.positions.texts)):
        return []
    selection = Location(cursor.at.path, cursor.at.line, 1, params.range.end.line + 1, 1)
    found = actions_for(cursor.workspace.findings, selection, cursor.positions.texts)
    actions, wanted = [_action(each, cursor.positions) for each in found], params.context.only
    return [
        each
        for each in actions
        if not wanted or f"{each.kind}.".startswith(tuple(f"{_text(k)}." for k in wanted))
    ]


def _text(kind: str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind


def _action(action: Action, positions: Positions) -> types.CodeAction:
    changes: dict[str, list[types.TextEdit]] = {}
    for edit in action.edits:
        changes.setdefault(positions.uri(edit.location.path), []).append(positions.edit(edit))
    return types.CodeAction(
        action.title,
        _FIX_ALL if action.kind == "all fixes" else types.CodeActionKind.QuickFix.value,
        [diagnostic(action.finding, positions)] if action.finding else None,
        is_preferred=action.kind == "fix",
        edit=types.WorkspaceEdit(changes),
    )
