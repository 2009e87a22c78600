"""The contract of `dump-state`, `dispatch`, `ops` and `keys`: fields, formats and exit statuses."""

from pathlib import Path

import pytest

EXTENSION = Path(__file__).parents[2] / "registries" / "examples" / "extension.yaml"


def test_the_torch_format(write, opreg_cli):
    write(
        "r.yaml",
        """\
        builtins: false
        libraries:
          - {kind: def, namespace: n, source: "f.cpp:1", ops: [f(Tensor a) -> Tensor]}
          - kind: impl
            namespace: n
            impls:
              - {op: f, key: CPU, debug: label, signature: "(Tensor _0) -> Tensor _0"}
              - {op: f, key: CPU, convention: boxed}
              - {op: f, key: FuncTorchBatchedDecomposition, convention: fallthrough, source: "f.cpp:9"}
        """,
    )
    assert opreg_cli("dump-state", "f", "-r", "r.yaml", "--format", "torch").out == (
        "name: n::f\n"
        "schema: n::f(Tensor a) -> Tensor\n"
        "debug: registered at f.cpp:1\n"
        "alias analysis kind: FROM_SCHEMA\n"
        "CPU: registered at r.yaml:8 :: (none) [ boxed ]\n"
        "CPU (inactive): label :: (Tensor _0) -> Tensor _0 [ boxed unboxed ]\n"
        "FuncTorchBatchedDecomposition[alias]: registered at f.cpp:9 :: (none) [ fallthrough boxed ]\n"
    )
    assert opreg_cli("dump-state", "--all", "--table", "-r", "r.yaml", "--format", "torch").out == (
        "# n::f\n"
        "CPU: registered at r.yaml:8 [kernel]\n"
        "FuncTorchBatched: fallthrough registered at f.cpp:9 [batched kernel]\n"
    )


@pytest.mark.parametrize(
    ("arguments", "path", "fields"),
    [
        (["ops"], ["operators"], {"name", "schema", "kernels"}),
        (["dump-state", "scale"], ["operators"], {"name", "schema", "tags", "kernels", "table"}),
        (["dump-state", "scale"], ["operators", "kernels"], {"key", "active", "convention", "debug"}),
        (["dump-state", "scale"], ["operators", "table"], {"key", "label", "debug"}),
        (["dispatch", "scale"], ["steps"], {"key", "label", "debug", "assumed", "mode"}),
        (["keys"], ["keys"], {"name", "kind", "members", "fallback"}),
    ],
)
def test_json_fields(opreg_cli, arguments, path, fields):
    value = opreg_cli(*arguments, "-r", EXTENSION, "--format", "json").json
    assert (value["version"], value["torch"], len(value["inputs"])) == (1, "2.16", 1)
    for name in path:
        value = value[name][0]
    assert fields <= set(value)


def test_ops_lists_the_inputs_own_unless_all_is_given(opreg_cli):
    def names(*arguments):
        return [each["name"] for each in opreg_cli("ops", *arguments, "--format", "json").json["operators"]]

    assert names("-r", EXTENSION) == ["acme::double_it", "acme::fill_", "acme::scale"]
    assert names("fill_", "-r", EXTENSION) == ["acme::fill_"]
    assert (
        names("fill_.Scala?", "-r", EXTENSION, "--all")
        == names("aten::fill_.scala?")
        == ["aten::fill_.Scalar"]
    )


def test_a_table_is_folded_and_gives_reasons(opreg_cli):
    text = opreg_cli("dump-state", "aten::linear", "--table").out
    assert len(text.splitlines()) < 45
    assert "Sparse*" in text and "math kernel: from CompositeImplicitAutograd" in text


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["dispatch", "scale", "-r", EXTENSION], 0),
        (["dispatch", "scale", "-r", EXTENSION, "--tensor", "cuda"], 1),
        (["dispatch", "scael", "-r", EXTENSION], 2),
        (["dispatch", "aten::mm", "--keys", "Autograd"], 2),
        (["dispatch", "aten::mm", "-r", "missing.yaml"], 2),
        (["dump-state"], 2),
        (["dump-state", "aten::mm", "--all"], 2),
        (["dump-stat"], 2),
        (["snapshot", "--python", "no-such-python"], 2),
    ],
)
def test_exit_status_and_streams(opreg_cli, arguments, status):
    result = opreg_cli(*arguments)
    assert result.status == status
    assert (bool(result.out), bool(result.err)) == (status < 2, status == 2)
