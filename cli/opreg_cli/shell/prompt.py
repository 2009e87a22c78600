"""The shell in a terminal."""

import contextlib
from collections.abc import Iterator

import platformdirs
from click.shell_completion import ShellComplete, split_arg_string
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from opreg_cli.completion_protocols import option_part
from opreg_cli.shell.commands import Leave, group, run_line
from opreg_cli.shell.session import ShellSession

PROMPT = "opreg> "


class LineCompleter(Completer):
    """Asks click, as bash does, so that both complete alike."""

    def __init__(self, session: ShellSession) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        word = document.get_word_before_cursor(WORD=True)
        before = split_arg_string(line.removesuffix(word))
        before = before[1:] if before[:1] in (["opreg"], ["help"]) else before
        typed = word.removeprefix(option_part(word))
        completer = ShellComplete(group, self._session.context_settings(), "opreg", "")
        for item in completer.get_completions(before, word):
            if item.type == "plain":
                yield Completion(item.value, -len(typed), display_meta=item.help)
            else:
                yield from PathCompleter(expanduser=True).get_completions(Document(typed), complete_event)


def interact(session: ShellSession) -> None:
    prompt: PromptSession[str] = PromptSession(
        [("bold", PROMPT)],
        history=_history(),
        completer=LineCompleter(session),
        # Completing looks at the inputs, which is too much for every key.
        complete_while_typing=False,
        auto_suggest=AutoSuggestFromHistory(),
    )
    with contextlib.suppress(EOFError, Leave):
        while True:
            with contextlib.suppress(KeyboardInterrupt):
                for line in prompt.prompt().splitlines():
                    run_line(line, session)


class _SavedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        # A full disk costs the history, and not the command.
        with contextlib.suppress(OSError, UnicodeError):
            super().store_string(string)


def _history() -> History:
    path = platformdirs.user_state_path("opreg") / "history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a+b").close()
    except OSError:
        return InMemoryHistory()
    return _SavedHistory(str(path))
