"""click's completion for each shell, taught that a word can hold colons, commas and `=`."""

import re

from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

_BASH_BREAKS = re.compile(r"[:=]+")


def option_part(word: str) -> str:
    """The `--option=` that starts a word, which click leaves out of its offers."""
    match = re.match(r"-[\w-]+=", word)
    return match[0] if match else ""


class _Bash(BashComplete):
    """bash cuts `aten::add` into three words, and replaces only what follows the last cut."""

    _kept = ""

    def get_completion_args(self) -> tuple[list[str], str]:
        arguments, incomplete = super().get_completion_args()
        words: list[str] = []
        is_joined = False
        for piece in [*arguments, incomplete]:
            is_break = bool(_BASH_BREAKS.fullmatch(piece))
            if words and (is_break or is_joined):
                words[-1] += piece
            else:
                words.append(piece)
            is_joined = is_break
        value = words[-1].removeprefix(option_part(words[-1]))
        self._kept = value[: max(value.rfind(":"), value.rfind("=")) + 1]
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        return super().format_completion(CompletionItem(item.value.removeprefix(self._kept), item.type))


class _WholeWords(ShellComplete):
    """zsh and fish replace the whole word."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        return [
            CompletionItem(option_part(incomplete) + item.value, item.type, item.help)
            for item in super().get_completions(args, incomplete)
        ]


class _Zsh(_WholeWords, ZshComplete):
    pass


class _Fish(_WholeWords, FishComplete):
    source_template = FishComplete.source_template.replace('string split ","', 'string split --max 1 ","')


def install() -> None:
    add_completion_class(_Bash)
    add_completion_class(_Zsh)
    add_completion_class(_Fish)
