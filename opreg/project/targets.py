"""Which targets a file belongs to: the configured ones, else those of the project's build files."""

from collections.abc import Collection, Sequence

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.model.builds import Compilation
from opreg.project.compilations import CompilePlan
from opreg.project.config import Config
from opreg.project.patterns import parse_setting
from opreg.source.store import FileStore, SourceFile

_MOST_LISTED = 12


class Targets:
    """Tells for which targets a file is read."""

    def __init__(self, store: FileStore, config: Config, chosen: Sequence[str], plan: CompilePlan) -> None:
        """`plan` is empty if there are configured targets."""
        known = config.targets or plan.names
        for name in chosen:
            if name not in known:
                raise InputError(f"there is no target named {name}", help=_choices(name, known))
        root = store.as_folder(config.root)
        self._patterns = {name: parse_setting(root, target.files) for name, target in config.targets.items()}
        self._chosen, self._plan = chosen, plan

        def compilation(defines: dict[str, str | None], include_paths: tuple[str, ...] = ()) -> Compilation:
            return Compilation(tuple(defines.items()), include_paths)

        self.compilations: dict[str | None, Compilation] = {
            None: compilation(config.defines),
            **{name: compilation(config.defines | each.defines) for name, each in config.targets.items()},
            **{
                key: compilation(dict(each.defines) | config.defines, each.include_paths)
                for key, each in plan.compilations.items()
            },
        }
        """How files are compiled, for each key that `of` gives."""

    def of(self, file: SourceFile) -> list[str | None]:
        """A key for each time to read it: `[None]` if it is in no target, `[]` if in none of the chosen."""
        if file.path in self._plan.variants:
            return [each.compilation for each in self._plan.variants[file.path]]
        names = self._selecting(file)
        return [name for name in names if not self._chosen or name in self._chosen] if names else [None]

    def is_read_for_all(self, file: SourceFile) -> bool:
        """Whether it is read for every target that can have it. A file in none may go with any."""
        if not self._chosen:
            return True
        if file.path in self._plan.variants:
            return file.path not in self._plan.in_other_targets
        names = self._selecting(file)
        return bool(names) and set(names) <= set(self._chosen)

    def _selecting(self, file: SourceFile) -> list[str]:
        return [name for name, patterns in self._patterns.items() if patterns.select(file.absolute)]

    def wanted(self, file: SourceFile) -> bool:
        return file.input is not None and (not self._chosen or bool(self.of(file)))


def _choices(name: str, known: Collection[str]) -> str:
    if not known:
        return f"describe it in pyproject.toml, under [tool.opreg.targets.{name}]."
    others = f"choose {listed(known, 'or')}." if len(known) <= _MOST_LISTED else "`opreg targets` lists them."
    return did_you_mean(name, known) or others
