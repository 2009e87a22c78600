import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

CPP, MODEL = "csrc/ops.cpp", "acme/model.py"
SCHEMA = "acme::scale(Tensor! out, Tensor x, float k=1.0) -> ()"


async def test_every_place_of_an_operator_leads_to_the_others(editor):
    for start in [
        (MODEL, "acme.s|cale"),
        (MODEL, "ops.sc|ale(out, x, k"),
        (CPP, '"sc|ale('),
        (CPP, 'impl("|scale'),
        ("csrc/scale.cu", "void sc|ale"),
        ("acme/fakes.py", "acme::|scale"),
        ("acme/fakes.py", "fake_|scale"),
    ]:
        assert editor.lines(await editor.ask("definition", *start)) == [(CPP, 3)], start
        functions = editor.lines(await editor.ask("implementation", *start))
        assert functions == [("csrc/scale.cu", 3), ("acme/fakes.py", 4)], start
    for start in [(MODEL, '😀|", torch'), (MODEL, "(o|ut, x))"), ("csrc/scale.cu", "Ten|sor& out")]:
        assert await editor.ask("definition", *start) is None, start


async def test_hover(editor):
    text = (await editor.ask("hover", MODEL, "acme.s|cale")).contents.value
    assert text.startswith(f"```\n{SCHEMA}\n```")
    assert f"- **CUDA**: `scale` at [`csrc/scale.cu:3`](<{editor.uri('csrc/scale.cu')}#L3>)" in text
    assert "- **fake**: `fake_scale`" in text
    assert "- `out` is written at [`csrc/scale.cu:2`]" in text
    assert "`x`" not in text

    editor.open("new.py", "import torch\ntorch.ops.aten.relu_.default(\n")
    text = (await editor.ask("hover", "new.py", "def|ault")).contents.value
    assert "aten::relu_(Tensor(a!) self) -> Tensor(a!)" in text
    assert "PyTorch has kernels for" in text
    assert await editor.ask("definition", "new.py", "def|ault") is None


async def test_references(editor):
    async def references(with_declarations):
        context = types.ReferenceContext(with_declarations)
        return await editor.ask("references", CPP, '"sc|ale(', context=context)

    uses = await references(False)
    assert [editor.covered(MODEL, each.range) for each in uses] == ["torch.ops.acme.scale", "ops.scale"]
    assert editor.lines(await references(True)) == [
        ("csrc/ops.cpp", 3),
        ("acme/fakes.py", 3),
        (CPP, 4),
        (MODEL, 5),
        (MODEL, 6),
    ]


async def test_completion(editor):
    start = editor.text(MODEL)
    editor.open(MODEL)

    async def offered(typed):
        editor.type(MODEL, f"{start}    y = f({typed}§")
        return {each.label: each.detail for each in (await editor.ask("completion", MODEL, "|§")).items}

    assert {"acme", "aten"} <= (await offered("torch.ops.")).keys()
    assert await offered("torch.ops.acme.") == await offered("ops.sc") == {"scale": SCHEMA}
    assert await offered("torch.ops.acme.scale.") == {"default": SCHEMA}
    assert "relu" in await offered("torch.ops.aten.re")
    assert {"Tensor", "out"} <= (await offered("torch.ops.aten.add.")).keys()
    assert await offered("torch.") == await offered("self.ops.") == {}


async def test_signature_help(editor):
    start = editor.text(MODEL)
    editor.open(MODEL)

    async def argument(typed):
        editor.type(MODEL, f"{start}    {typed}§")
        if (found := await editor.ask("signatureHelp", MODEL, "|§")) is None:
            return None
        (signature,) = found.signatures
        assert signature.label == SCHEMA
        return signature.parameters[found.active_parameter].label

    assert await argument("torch.ops.acme.scale(") == "Tensor! out"
    assert await argument("ops.scale(f(a, ','),  # (,\n  g(b, ") == "Tensor x"
    assert await argument("ops.scale.default(out, k=") == "float k=1.0"
    assert await argument("ops.scale(a, b); print(") is None


@pytest.mark.parametrize(
    ("typed", "overload"),
    [("sum(x, [0], ", "sum.dim_IntList"), ("sum(x, [0], out=", "sum.IntList_out"), ("abs(", "abs")],
)
async def test_signature_help_chooses_an_overload_that_takes_the_call(editor, typed, overload):
    editor.open("new.py", f"import torch\ntorch.ops.aten.{typed}§")
    found = await editor.ask("signatureHelp", "new.py", "|§")
    assert found.signatures[found.active_signature].label.startswith(f"aten::{overload}(")


async def test_signature_help_takes_no_keyword_only_argument_by_position(editor):
    editor.open("new.py", "import torch\ntorch.ops.aten.add.Tensor(x, y, §")
    found = await editor.ask("signatureHelp", "new.py", "|§")
    assert found.active_parameter == len(found.signatures[0].parameters)


async def test_completion_follows_each_way_to_name_torch_ops(editor):
    editor.open("new.py", "")
    for binding in (
        "o: Any = torch.ops  # all",
        "from torch import ops as o",
        "from torch import (\n    Tensor,  # a, b\n    ops as o,\n)",
        "def f():\n    import torch as t\n    o = t.ops",
    ):
        editor.type("new.py", f"{binding}\no.acme.§")
        assert [each.label for each in (await editor.ask("completion", "new.py", "|§")).items] == ["scale"]


async def test_symbols_follow_an_unsaved_def(editor):
    editor.open(
        "more.yaml", "libraries:\n- kind: def\n  namespace: more\n  ops:\n  - rescale(Tensor x) -> Tensor\n"
    )
    await editor.sees(("more.yaml", "missing-kernel"))
    found = await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams("Scale"))
    assert [each.name for each in found] == ["acme::scale", "more::rescale"]
    assert editor.lines(each.location for each in found) == [(CPP, 3), ("more.yaml", 5)]
    assert "It has no kernels." in (await editor.ask("hover", "more.yaml", "re|scale")).contents.value
