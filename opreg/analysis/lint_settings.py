"""What a lint run is to do: the flags on top of the configuration."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, InputError, Severity, in_order
from opreg.keys import KeyModel
from opreg.lint.catalog import all_rules
from opreg.lint.selection import named_by
from opreg.lint.suppressible import Suppressible
from opreg.project.config import Config
from opreg.project.patterns import Patterns, parse_setting
from opreg.source.store import FileStore

_NEEDS_BACKENDS = "missing-backend"
"""The opt-in rule that naming the required backends switches on."""


class LintFlags(Struct, frozen=True, kw_only=True):
    """The settings of the same names in `Config`, with paths and patterns from the current folder."""

    select: tuple[str, ...] = ()
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: Mapping[str, tuple[str, ...]] = {}
    severity: Mapping[str, Severity] = {}
    baseline: str | None = None
    fail_on_warnings: bool | None = None
    required_backends: tuple[str, ...] = ()
    use_baseline: bool = True
    against: str | None = None


class LintSettings:
    """Which rules run in which files, and at which severity."""

    def __init__(self, store: FileStore, config: Config, flags: LintFlags, keys: KeyModel) -> None:
        self.rules = all_rules()
        self._store, self._config = store, config
        self.against = flags.against
        with self._reading("required-backends"):
            configured = tuple(map(keys.forgiving, config.required_backends))
        self.required_backends = tuple(map(keys.forgiving, flags.required_backends)) or configured
        self.fail_on_warnings = (
            config.fail_on_warnings if flags.fail_on_warnings is None else flags.fail_on_warnings
        )
        baseline = flags.use_baseline and (flags.baseline or config.baseline)
        self.baseline = store.shown(baseline) if baseline else None
        self.checked = self._selected(flags)
        """The rules that run."""
        ignored = self._configured(config.ignore, "ignore") | named_by(flags.ignore, self.rules)
        self._switched_off = ignored - self.checked
        self._ignored: list[tuple[Patterns, set[str]]] = [
            (
                parse_setting(store.as_folder(config.root), [glob]),
                self._configured(words, "per-file-ignores", glob),
            )
            for glob, words in config.per_file_ignores.items()
        ]
        self._ignored += (
            (parse_setting(store.as_folder("."), [glob]), named_by(words, self.rules))
            for glob, words in flags.per_file_ignores.items()
        )
        severities = [
            *((self._configured([word], "severity", word), to) for word, to in config.severity.items()),
            *((named_by([word], self.rules), to) for word, to in flags.severity.items()),
        ]
        self._severities = {name: severity for names, severity in severities for name in names}

    def applies(self, path: str, rule: str) -> bool:
        return rule in self.checked and not self._is_ignored(path, rule)

    def wants(self, finding: Suppressible) -> bool:
        """Whether the settings keep a finding. Ignoring the rule that once reported it ignores it too."""
        return not any(self._is_ignored(place.path, place.rule) for place in finding.places)

    def shown(self, findings: Iterable[Suppressible], others: Iterable[Diagnostic]) -> list[Diagnostic]:
        """The findings, and those of the others that apply, with the severities that the user chose."""
        chosen = [e.diagnostic if e.keeps_severity else self._with_severity(e.diagnostic) for e in findings]
        chosen += (self._with_severity(e) for e in others if self.applies(e.location.path, e.rule))
        return in_order(chosen)

    def _with_severity(self, diagnostic: Diagnostic) -> Diagnostic:
        return replace(diagnostic, severity=self._severities.get(diagnostic.rule, diagnostic.severity))

    def _is_ignored(self, path: str, rule: str) -> bool:
        absolute = self._store.absolute(path)
        in_file = (rule in names and patterns.select(absolute) for patterns, names in self._ignored)
        return rule in self._switched_off or any(in_file)

    def _selected(self, flags: LintFlags) -> set[str]:
        config = self._config
        names = self._configured(config.select, "select")
        names |= self._configured(config.extend_select, "extend-select")
        names |= {_NEEDS_BACKENDS} if config.required_backends else set()
        names -= self._configured(config.ignore, "ignore")
        if flags.select:
            names = named_by(flags.select, self.rules)
        names |= named_by(flags.extend_select, self.rules)
        names |= {_NEEDS_BACKENDS} if flags.required_backends else set()
        names -= named_by(flags.ignore, self.rules)
        return {name for name in names if self.against or self.rules[name].group != "breaking"}

    def _configured(self, words: Iterable[str], *setting: str) -> set[str]:
        with self._reading(*setting):
            return named_by(words, self.rules)

    @contextmanager
    def _reading(self, *setting: str) -> Iterator[None]:
        """Gives an error the place of the setting."""
        try:
            yield
        except InputError as error:
            raise InputError(
                f"{self._config.place_of(self._store, *setting)}: {error.message}", help=error.help
            ) from None
