"""The set-up in docs/editors.md, in a real Neovim if there is one."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/editors.md"
SESSION = """
local function wait(holds) assert(vim.wait(120000, holds, 20)) end
local function line() return vim.api.nvim_get_current_line() end
vim.cmd.edit("csrc/ops.cpp")
vim.cmd([[%s/Tensor!/Tensor/]])
wait(function() return #vim.diagnostic.get(0) > 0 end)
local seen = { finding = vim.diagnostic.get(0)[1].code, column = vim.diagnostic.get(0)[1].col }

vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait(function() return #vim.diagnostic.get(0) == 0 end)
seen.fixed = line()

vim.cmd("hide edit acme/model.py")
wait(function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
vim.fn.search("scale")
vim.lsp.buf.implementation({ on_list = function(list) seen.kernel = list.items[#list.items].text end })
wait(function() return seen.kernel ~= nil end)
io.stdout:write(vim.json.encode(seen))
"""


@pytest.mark.skipif(shutil.which("nvim") is None, reason="needs Neovim 0.11 or later")
def test_the_documented_set_up(project, write, tmp_path_factory):
    home = tmp_path_factory.mktemp("neovim")
    (home / "init.lua").write_text(re.search(r"```lua\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    (home / "session.lua").write_text(SESSION)
    write("pyproject.toml", "")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}
    command = ["nvim", "--headless", "-n", "-u", home / "init.lua", "-l", home / "session.lua"]
    assert json.loads(subprocess.check_output(command, env=environment, stdin=subprocess.DEVNULL)) == {
        "finding": "undeclared-mutation",
        "column": len('  /* 😀 */ m.def("scale('.encode()),
        "fixed": '  /* 😀 */ m.def("scale(Tensor(a0!) out, Tensor x, float k=1.0) -> ()");',
        "kernel": "void scale(torch::Tensor& out, const torch::Tensor& x, double k) {",
    }
