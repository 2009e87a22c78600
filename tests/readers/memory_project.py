"""A project that exists only as unsaved buffers, for the tests of the source readers."""

from pathlib import Path

from opreg.analysis.sources.jobs import Settings
from opreg.analysis.sources.results import decoded
from opreg.analysis.sources.rounds import Rounds
from opreg.analysis.sources.runner import Runner
from opreg.index.files import FileIndex
from opreg.model.builds import Compilation
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore, SourceFile

FOLDER = str(Path(__file__).with_name("no such project"))


def index_of(files, named=()):
    store = FileStore(FOLDER)
    sources = []
    for path, text in files.items():
        store.set_buffer(path, text.encode())
        if kind := kind_of(path):
            sources.append(SourceFile(path, store.absolute(path), kind, None, 0, path in named))
    return FileIndex(store, sources, {""}, FOLDER)


def readings_of(files, task, defines=None, wrappers=None, named=()):
    """By path, for the files that the task chooses and those that are `named`."""
    index = index_of(files, named)
    targets = {path: [None] for path in index.files}
    settings = Settings({None: Compilation(tuple((defines or {}).items()))}, wrappers or {})
    rounds = Rounds(Runner(index, settings, FOLDER, None, is_part=False), targets)
    readings = {path: decoded(reading) for path, _, reading in rounds.read([task])}
    faults = [
        each.reason for reading in readings.values() for each in reading.not_read if each.is_internal_error
    ]
    assert not faults
    return {path: readings[path] for path in files if path in readings}
