from concurrent.futures import ThreadPoolExecutor

import pytest

from transpile.core import cache

KEY = cache.digest("key")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TRANSPILE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_damaged_entry_is_made_again(folder):
    assert cache.cached_object(KEY, lambda: [1]) == [1]
    assert cache.cached_object(KEY, lambda: [2]) == [1]
    [entry] = (path for path in folder.rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached_object(KEY, lambda: [3]) == [3]


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.write_text("a file in its place")
    assert [cache.cached_object(KEY, lambda n=n: n) for n in (1, 2)] == [1, 2]


def test_a_cache_that_can_only_be_read_still_serves(monkeypatch):
    def refuse(_):
        raise PermissionError

    cache.put(KEY, b"kept")
    monkeypatch.setattr(cache.os, "utime", refuse)
    assert cache.get(KEY) == b"kept"


def test_threads_that_want_one_entry_make_it_once():
    made = []
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: cache.cached_object(KEY, lambda: made.append(n) or n), range(8)))
    assert found == made * 8


def test_the_entries_used_longest_ago_make_room(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500 * cache.SHARDS)
    keys = [f"00{n}" for n in range(10)]
    for key in keys:
        cache.put(key, bytes(1000))
    assert sum(cache.get(key) is not None for key in keys) == 3


def test_a_table_is_read_again_when_it_changes(tmp_path):
    path = tmp_path / "table.toml"
    for number in (1, 2):
        path.write_text(f"n = {number}")
        assert cache.cached_toml(path) == {"n": number}


def test_a_missing_folder_is_no_stamp():
    with pytest.raises(FileNotFoundError):
        cache.tool_stamp("templates/moved_away")
