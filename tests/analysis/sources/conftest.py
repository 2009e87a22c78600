"""A project on disk, and a toy language in place of the real readers, so that each reading is observable."""

from pathlib import Path

import pytest

from opreg.analysis.sources import SourceSet, rounds
from opreg.diagnostics import Location
from opreg.model.declarations import Comment, Reading
from opreg.model.exports import Export, ReadFile
from opreg.project.config import find_config
from opreg.readers import cpp, python
from opreg.source import store
from opreg.source.text import UnreadableFileError


class Project:
    """In the toy language each line is a command, whose outcome becomes a comment of the reading."""

    def __init__(self):
        self.read = []

    def write(self, files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def gather(self, *inputs, target=None, progress=None):
        self.read.clear()
        return SourceSet(
            store.FileStore(),
            inputs or ["."],
            find_config(store.FileStore()),
            [target] if target else [],
            progress,
        )

    def paths(self, *inputs, **options):
        return [unit.path for unit in self.gather(*inputs, **options).registrations.files]

    def said(self, *inputs):
        units = self.gather(*inputs).registrations.files
        return {unit.path: [comment.text for comment in unit.reading.comments[1:]] for unit in units}

    def not_read(self, *inputs):
        units = self.gather(*inputs).registrations.files
        return [(each.location.path, each.reason) for unit in units for each in unit.reading.not_read]

    def reader(self, path, provider, settings, visible_exports=(), computed_key=None):
        self.read.append(path)
        lines = [line.partition(" ")[::2] for line in store.FileStore().text(path).split("\n")]
        outcomes = [self._run(command, argument, provider, settings) for command, argument in lines]
        texts = ["read", *(outcome for outcome in outcomes if outcome is not None)]
        comments = tuple(Comment(text, Location(path), True) for text in texts)
        exports = tuple(Export(name) for command, name in lines if command == "export")
        return ReadFile(Reading(comments=comments), exports)

    def _run(self, command, argument, provider, settings):
        match command:
            case "say":
                return argument
            case "include":
                try:
                    return provider.text(argument)
                except UnreadableFileError:
                    return "missing"
            case "shared":
                return provider.memo(argument, lambda: self._run(*argument.split(" ", 1), provider, settings))
            case "ending":
                return " ".join(provider.ending_in(argument))
            case "containing":
                language, backwards = argument.split()
                return " ".join(provider.containing(backwards[::-1], language))
            case "setting":
                return str(settings.get(argument))
            case "recurse":
                return provider.memo(object(), lambda: self._run(command, argument, provider, settings))
            case "fail":
                raise KeyError(argument)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project()
    root = tmp_path / "my project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cpp, "TRIGGER_WORDS", ("SEED",))
    monkeypatch.setattr(rounds, "API_WORDS", {"SEED": ()})
    for language in (cpp, python):
        monkeypatch.setattr(language, "read", project.reader)
    return project


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough for their stamps to be trusted."""
    monkeypatch.setattr(store, "_STAMP_RESOLUTION_NS", -(10**9))
