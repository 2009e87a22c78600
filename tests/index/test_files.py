from opreg.index import files
from opreg.source.store import FileStore, SourceFile


def test_words_that_were_typed_do_not_pile_up(write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_ADDED_WORDS", 5)
    write("ops.h", "void f29();")
    listed = [SourceFile("ops.h", str(tmp_path / "ops.h"), "c++", (11, 0, 0, 0), 0)]
    index = files.FileIndex(FileStore(str(tmp_path)), listed, [""], str(tmp_path))
    found = []
    for count in range(30):
        assert index.update(listed)
        found += index.among(["ops.h"], f"f{count:02}")
    assert found == ["ops.h"]
    assert len(index._words["ops.h"]) < 10
