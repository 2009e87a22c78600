"""click's completion for bash and fish, taught that a word can hold colons and commas."""

import re

from click.shell_completion import BashComplete, CompletionItem, FishComplete, add_completion_class

_BASH_BREAKS = re.compile(r"[:=]+")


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
        # click itself takes `--option=` off the word.
        value = words[-1].partition("=")[2] if re.match(r"-[\w-]+=", words[-1]) else words[-1]
        self._kept = value[: max(value.rfind(":"), value.rfind("=")) + 1]
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        return super().format_completion(CompletionItem(item.value.removeprefix(self._kept), item.type))


class _Fish(FishComplete):
    source_template = FishComplete.source_template.replace('string split ","', 'string split --max 1 ","')


def install() -> None:
    add_completion_class(_Bash)
    add_completion_class(_Fish)
