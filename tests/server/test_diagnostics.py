import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from lsprotocol import types

from tests.server.editor import editing

pytestmark = pytest.mark.asyncio

CPP, MODEL = "csrc/ops.cpp", "acme/model.py"
REGISTRY = "libraries: [{kind: def, namespace: more, ops: ['f(double k) -> ()']}]\n"


async def test_an_unsaved_edit_shows_in_other_files_until_it_is_dropped(editor):
    saved = editor.text(CPP)
    editor.open(CPP)
    editor.type(CPP, saved.replace('"scale', '"rescale'))
    await editor.sees(("acme/fakes.py", "fake-without-def"), (MODEL, "undefined-use"))
    (use,) = editor.client.diagnostics[editor.uri(MODEL)]
    assert editor.covered(MODEL, use.range) == "torch.ops.acme.scale"
    editor.close(CPP)
    await editor.sees()
    assert editor.text(CPP) == saved


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
async def test_a_finding_has_its_chain_its_fix_and_its_suppression(editor, mark, ending):
    right = mark + editor.text(CPP).replace("\n", ending).replace("TORCH", "\fTORCH")
    wrong = right.replace("Tensor!", "Tensor")
    editor.open(CPP, wrong)
    await editor.sees((CPP, "undeclared-mutation"))
    (finding,) = editor.client.diagnostics[editor.uri(CPP)]
    assert (finding.severity, editor.covered(CPP, finding.range)) == (
        types.DiagnosticSeverity.Error,
        "Tensor out",
    )
    assert editor.lines(each.location for each in finding.related_information)[-1] == ("csrc/scale.cu", 2)

    fix, suppression, everything = await editor.actions(CPP, "Tensor| out")
    assert (fix.title, fix.is_preferred, everything.edit) == ("Mark out as mutated", True, fix.edit)
    assert await editor.actions(CPP, "|#include", only=[types.CodeActionKind.SourceFixAll]) == [everything]
    editor.apply(fix)
    assert editor.text(CPP) == right.replace("Tensor!", "Tensor(a0!)")
    await editor.sees()

    editor.type(CPP, wrong)
    await editor.sees((CPP, "undeclared-mutation"))
    editor.apply(suppression)
    assert f"{ending}  // opreg: ignore[undeclared-mutation]{ending}  /* 😀" in editor.text(CPP)
    await editor.sees()


async def test_the_finding_at_an_edit_comes_before_those_far_from_it(editor):
    editor.open(MODEL)
    await editor.ask("hover", MODEL, "acme.sc|ale")
    published = editor.client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]
    counts = []
    editor.client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = lambda params: (
        counts.append(len(params.diagnostics)),
        published(params),
    )
    editor.type(MODEL, editor.text(MODEL) + "torch.ops.acme.nothing  # opreg: ignore[missing-fake]\n")
    await editor.sees((MODEL, "undefined-use"), (MODEL, "unused-suppression"))
    assert counts == [1, 2]


async def test_a_cuda_buffer_and_a_registry_that_is_not_on_disk(editor):
    subprocess.run("git init -q && git add .", shell=True, check=True)
    editor.open("csrc/scale.cu", editor.text("csrc/scale.cu").replace("  run<", "  x.zero_();\n  run<"))
    editor.open("my registry.yaml", REGISTRY)
    await editor.sees((CPP, "undeclared-mutation"), ("my registry.yaml", "invalid-schema"))


async def test_a_buffer_is_read_in_the_encoding_that_it_declares(editor):
    editor.open("latin.py", '# coding: latin-1\nimport torch\nprint("éé", torch.ops.acme.nothing)\n')
    await editor.sees(("latin.py", "undefined-use"))
    (finding,) = editor.client.diagnostics[editor.uri("latin.py")]
    assert editor.covered("latin.py", finding.range) == "torch.ops.acme.nothing"


async def test_it_follows_the_disk_and_the_configuration(editor, write):
    assert editor.registrations[0].registrations[0].method == types.WORKSPACE_DID_CHANGE_WATCHED_FILES
    editor.saw_change(write("more.yaml", REGISTRY), types.FileChangeType.Created)
    await editor.sees(("more.yaml", "invalid-schema"))
    editor.saw_change(write("pyproject.toml", "[tool.opreg]\nignor = []\n"))
    await editor.until(lambda: editor.client.messages)
    assert "pyproject.toml:2" in editor.client.messages[0].message
    assert editor.rules == [("more.yaml", "invalid-schema")]
    editor.saw_change(write("pyproject.toml", "[tool.opreg]\nignore = ['invalid-schema']\n"))
    await editor.sees()


async def test_it_looks_by_itself_if_the_editor_cannot_watch(project, write):
    async with editing(project, "--torch", "2.8", watches=False) as editor:
        await editor.ready()
        write("more.yaml", REGISTRY)
        await editor.sees(("more.yaml", "invalid-schema"))
        assert editor.client.log_messages[0].message.startswith("PyTorch 2.8")


async def test_each_folder_is_a_project(editor, write):
    write("sub/pyproject.toml", "[tool.opreg]\nseverity = {invalid-schema = 'warning'}\n")
    write("sub/more.yaml", REGISTRY)
    added = [types.WorkspaceFolder(editor.uri("sub"), "sub")]
    event = types.WorkspaceFoldersChangeEvent(added, [])
    editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
    await editor.sees(("sub/more.yaml", "invalid-schema"))
    assert (
        editor.client.diagnostics[editor.uri("sub/more.yaml")][0].severity == types.DiagnosticSeverity.Warning
    )


async def test_it_survives_every_half_typed_file(editor, write):
    names = [CPP, "csrc/scale.cu", "acme/fakes.py", MODEL, write("more.yaml", REGISTRY)]
    for name in names:
        whole = editor.text(name)
        editor.open(name)
        for size in range(0, len(whole), 23):
            editor.type(name, f"{whole[:size]}§")
            for method in ("hover", "signatureHelp", "completion"):
                await editor.ask(method, name, "|§")
        editor.close(name)
    await editor.sees(("more.yaml", "invalid-schema"))
    assert editor.client.messages == []


def reading_process(editor):
    tasks = Path(f"/proc/{editor.client._server.pid}/task").glob("*/children")
    children = [pid for each in tasks for pid in each.read_text().split()]
    (reader,) = (pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return int(reader)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_it_answers_while_the_reading_stands_still_and_after_that_dies(editor):
    reader = reading_process(editor)
    os.kill(reader, signal.SIGSTOP)
    editor.open(MODEL, f"\n{editor.text(MODEL)}torch.ops.acme.nothing\n")
    assert editor.lines(await editor.ask("definition", MODEL, "acme.s|cale")) == [(CPP, 3)]
    assert await editor.actions(MODEL, "no|thing") == []
    os.kill(reader, signal.SIGKILL)
    await editor.until(lambda: editor.client.messages)
    editor.type(MODEL, editor.text(MODEL))
    await editor.sees((MODEL, "undefined-use"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_references_come_back_after_the_reading_died(editor):
    references = partial(
        editor.ask, "references", MODEL, "acme.s|cale", context=types.ReferenceContext(False)
    )
    callers = await references()
    os.kill(reading_process(editor), signal.SIGKILL)
    assert not await references()
    assert await references() == callers


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_one_edit_is_enough_after_the_reading_died_idle(editor):
    editor.open(MODEL)
    await editor.ask("references", MODEL, "acme.s|cale", context=types.ReferenceContext(False))
    os.kill(reader := reading_process(editor), signal.SIGKILL)
    await editor.until(lambda: "zombie" in Path(f"/proc/{reader}/status").read_text())
    editor.type(MODEL, f"{editor.text(MODEL)}torch.ops.acme.nothing\n")
    await editor.sees((MODEL, "undefined-use"))


async def test_the_first_read_shows_progress_and_keeps_nobody_waiting(project):
    # The reading waits until somebody writes to this pipe.
    os.mkfifo(project / "slow.toml")
    async with editing(project, "--config", "slow.toml") as editor:
        assert await editor.ask("hover", MODEL, "acme.s|cale") is None
        await editor.until(lambda: any(editor.client.progress_reports.values()))
        ((begin,),) = editor.client.progress_reports.values()
        assert begin.title == "Reading the operators"


async def test_it_ends_with_the_editor_and_other_commands_never_import_it(project):
    command = [sys.executable, "-X", "importtime", "-m", "opreg_cli"]
    assert subprocess.run([*command, "server", "--stdio"], input=b"", capture_output=True).returncode == 1
    for arguments in (["lint"], ["--help"]):
        imported = subprocess.run([*command, *arguments], capture_output=True, text=True).stderr
        assert "opreg.analysis.core" in imported
        assert not any(each in imported for each in ("pygls", "lsprotocol", "opreg.editor"))


async def test_code_that_loads_a_library_is_looked_at_again_after_an_edit(editor):
    def severity():
        return [each.severity.name for each in editor.client.diagnostics.get(editor.uri("more.py"), ())]

    code = "import torch\ntorch.library.impl('more::f', 'CPU', abs)\n"
    editor.open("more.py", code)
    for loader, expected in [
        ("# load_library", "Warning"),
        ("torch.ops.load_library('a.so')", "Information"),
    ] * 2:
        editor.type("more.py", code + loader)
        await editor.until(lambda expected=expected: severity() == [expected])


async def test_it_runs_nothing_from_the_project(project, write):
    trap = "open(__file__ + '.ran', 'w')\nimport torch\ntorch.library.define('m::g', '() -> ()')\n"
    for name in ("setup.py", "sitecustomize.py", "msgspec.py", "signal.py", "acme/__init__.py"):
        write(name, trap)
    async with editing(project) as editor:
        await editor.ready()
        assert await editor.ask("hover", "setup.py", "m::|g")
    assert list(project.rglob("*.ran")) == []
