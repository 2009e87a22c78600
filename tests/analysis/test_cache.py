import os
import time

import pytest

from opreg import cache
from opreg.source import store


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_TIDYING_SECONDS", 0)
    return tmp_path / "opreg"


def test_a_value_comes_back_under_its_key_and_in_its_shape_only():
    cache.store(("a", 1), [1, 2])
    assert cache.fetch(("a", 1), list[int]) == [1, 2]
    assert cache.fetch(("a", 2), list[int]) is None
    assert cache.fetch(("a", 1), list[str]) is None


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"x"])
def test_a_damaged_entry_is_a_miss(folder, damage):
    cache.store("key", "value")
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.fetch("key", str) is None


def test_a_cache_that_cannot_be_written_is_a_miss(folder):
    folder.write_text("a file is in the way")
    cache.store("key", "value")
    assert cache.fetch("key", str) is None


def test_an_entry_unused_for_long_is_dropped(folder):
    cache.store("old", 1)
    os.utime(next(folder.iterdir()), (0, 0))
    cache.store("new", 2)
    assert (cache.fetch("old", int), cache.fetch("new", int)) == (None, 2)


@pytest.mark.parametrize(("limit", "value"), [("_MAX_ENTRIES", 2), ("_MAX_BYTES", 250)])
def test_past_a_limit_the_least_recently_used_go(folder, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    for key in range(4):
        cache.store(key, "x" * 100)
        for entry in folder.iterdir():
            os.utime(entry, (entry.stat().st_mtime - 10,) * 2)
    assert [key for key in range(4) if cache.fetch(key, str)] == [2, 3]


def test_a_file_has_no_stamp_while_an_edit_could_keep_it(tmp_path, monkeypatch):
    status = tmp_path.stat()
    assert store.stamp(status) is None
    later = time.time_ns() + 3 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert store.stamp(status) is not None


def test_a_memory_holds_only_the_objects_that_were_used_last(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_OBJECTS", 2)
    with cache.Memory().in_use():
        first, second = cache.held(1, object), cache.held(2, object)
        assert cache.held(1, object) is first
        cache.held(3, object)
        assert cache.held(1, object) is first
        assert cache.held(2, object) is not second


def test_a_memory_holds_and_writes_only_the_latest_of_a_series():
    memory, keys = cache.Memory(), ("before", "after", "other")
    with memory.in_use():
        cache.store("before", 1, series="lint")
        cache.store("after", 2, series="lint")
        cache.store("other", 3, series="load")
        assert [cache.fetch(key, int, series="lint") for key in keys[:2]] == [None, 2]
    assert [cache.fetch(key, int) for key in keys] == [None, None, None]
    memory.write_out()
    assert [cache.fetch(key, int) for key in keys] == [None, 2, 3]
