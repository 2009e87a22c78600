"""Which of the configured build targets a file belongs to."""

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.project.config import Config
from opreg.project.patterns import parse_setting
from opreg.source.store import FileStore, SourceFile


class Targets:
    def __init__(self, store: FileStore, config: Config, chosen: str | None) -> None:
        if chosen is not None and chosen not in config.targets:
            raise InputError(f"there is no target named {chosen}", help=_choices(chosen, config))
        root = store.as_folder(config.root)
        self._patterns = {name: parse_setting(root, target.files) for name, target in config.targets.items()}
        self._chosen = chosen

    def of(self, file: SourceFile) -> list[str | None]:
        """The targets to read it for: `[None]` if it is in none, `[]` if only in others than the chosen."""
        names = self._selecting(file)
        return [name for name in names if self._chosen in (None, name)] if names else [None]

    def is_read_for_all(self, file: SourceFile) -> bool:
        """Whether it is read for every target that can have it. A file in none may go with any."""
        return self._chosen is None or self._selecting(file) == [self._chosen]

    def _selecting(self, file: SourceFile) -> list[str]:
        return [name for name, patterns in self._patterns.items() if patterns.select(file.absolute)]

    def wanted(self, file: SourceFile) -> bool:
        return file.input is not None and (self._chosen is None or bool(self.of(file)))


def _choices(name: str, config: Config) -> str:
    if not config.targets:
        return f"describe it in pyproject.toml, under [tool.opreg.targets.{name}]."
    return did_you_mean(name, config.targets) or f"choose {listed(config.targets, 'or')}."
