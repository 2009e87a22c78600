"""The editor and the project reach one file by different paths."""

import pytest

from tests.server.editor import editing

pytestmark = pytest.mark.asyncio

GOOD = 'TORCH_LIBRARY(acme, m) { m.def("f(int n) -> ()"); }\nTORCH_LIBRARY(more, m) { m.def("g() -> ()"); }\n'
BAD = GOOD.replace("int n", "int64_t n")


@pytest.mark.parametrize(
    ("file", "links", "folder", "opened"),
    [
        ("real/a.cpp", {"real/b.cpp": "real/a.cpp"}, "real", "real/b.cpp"),
        ("real/a.cpp", {"link": "real"}, "real", "link/a.cpp"),
        ("real/a.cpp", {"link": "real"}, "link", "real/a.cpp"),
        ("real/a.cpp", {"link": "real"}, "link", "link/a.cpp"),
        ("real/.hidden/a.cpp", {"real/b.cpp": "real/.hidden/a.cpp"}, "real", "real/b.cpp"),
        ("far/a.cpp", {"real/near": "far", "link": "real"}, "real", "link/near/a.cpp"),
    ],
)
async def test_a_buffer_stands_for_the_file_behind_its_links(write, tmp_path, file, links, folder, opened):
    write(file, BAD)
    write("real/pyproject.toml", "[tool.opreg]\nselect = ['invalid-schema']\n")
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    async with editing(tmp_path / folder) as editor:
        editor.root = tmp_path
        await editor.until(lambda: editor.rules)
        on_disk = editor.rules
        editor.open(opened, f"\n{BAD}")
        await editor.until(
            lambda: [e.range.start.line for e in editor.client.diagnostics.get(editor.uri(opened), ())] == [1]
        )
        await editor.sees((opened, "invalid-schema"))
        assert editor.lines(await editor.ask("definition", opened, '"|g(')) == [(opened, 3)]
        editor.apply((await editor.actions(opened, "int|64_t"))[0])
        assert editor.text(opened) == f"\n{GOOD}"
        await editor.until(lambda: not editor.rules)
        editor.close(opened)
        await editor.sees(*on_disk)
