import pytest

import opreg
from opreg.model.declarations import DefDecl, ImplDecl
from opreg.readers import codegen

NATIVE = """\
- func: plain(Tensor self) -> Tensor
  tags: pointwise
- func: "acme::twice(Tensor self) -> Tensor"
  dispatch:
    CPU, CUDA: twice  # opreg: ignore[some-rule]
    SparseCPU: twice_sparse
- func: half(Tensor self) -> Tensor
  structured_delegate: half.out
- func: half.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  structured: True
  dispatch: {CPU: half_out, SparseCPU: half_sparse_out}
- func: by_hand(Tensor self) -> Tensor
  manual_kernel_registration: True
- func: clear_(Tensor(a!) self, int n=1) -> Tensor(a!)
  dispatch: {CPU: clear_}
  autogen: clear, clear.out
"""

BACKEND = """\
backend: XLA
cpp_namespace: acme
supported:
  - add.Tensor
  - view
full_codegen: [abs, view]
symint: [view]
autograd:
  - max_pool2d
ir_gen: [neg]
"""

EXECUTORCH = """\
- op: add.out
  kernels:
    - arg_meta: {self: [T0, D0]}
      kernel_name: acme::add_double
    - arg_meta: null
      kernel_name: acme::add_out
- func: acme::mix.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: null, kernel_name: acme::mix_out}]
"""


def declared(text, kind):
    return [each for each in codegen.read("f.yaml", text).declarations if isinstance(each, kind)]


def kernels(text):
    return [
        (
            f"{each.library.namespace}::{each.operator}",
            each.key or each.library.key,
            each.origin.location.line,
        )
        for each in declared(text, ImplDecl)
    ]


def test_native_functions_are_defined_at_their_lines():
    found = declared(NATIVE, DefDecl)
    assert [(each.schema, each.origin.location.line) for each in found[-2:]] == [
        ("clear(Tensor self, int n=1) -> Tensor", 16),
        ("clear.out(Tensor self, int n=1, *, Tensor(a!) out) -> Tensor(a!)", 16),
    ]
    plain, twice, half = found[:3]
    assert (plain.tags, twice.tags) == (("pointwise", "pt2_compliant_tag"), ())
    assert [(e.pieces[0].location.line, e.pieces[0].location.column) for e in (plain, twice)] == [
        (1, 9),
        (3, 10),
    ]
    assert half.structured_delegate == "aten::half.out"
    assert {each.on_repeat for each in found} == {"compare"}


def test_native_functions_get_the_written_and_the_generated_kernels():
    assert kernels(NATIVE) == [
        ("aten::plain", "CompositeImplicitAutograd", 1),
        ("acme::twice", "CPU", 5),
        ("acme::twice", "CUDA", 5),
        ("acme::twice", "SparseCPU", 6),
        ("aten::half", "CPU", 8),
        ("aten::half", "Meta", 8),
        ("aten::half", "CompositeExplicitAutogradNonFunctional", 8),
        ("aten::half.out", "Meta", 10),
        ("aten::half.out", "CPU", 11),
        ("aten::half.out", "SparseCPU", 11),
        ("aten::clear_", "CPU", 15),
        ("aten::clear_", "Meta", 14),
        ("aten::clear", "CompositeExplicitAutograd", 16),
        ("aten::clear.out", "CompositeExplicitAutograd", 16),
    ]
    assert all(each.replaces for each in declared(NATIVE, ImplDecl))


def test_comments_that_address_opreg_are_kept():
    [comment] = codegen.read("f.yaml", NATIVE).comments
    assert (comment.text, comment.location.line) == ("opreg: ignore[some-rule]", 5)


def test_a_backend_file():
    assert kernels(BACKEND) == [
        ("aten::add.Tensor", "XLA", 4),
        ("aten::view", "XLA", 5),
        ("aten::abs", "XLA", 6),
        ("aten::max_pool2d", "AutogradXLA", 9),
    ]
    assert declared(BACKEND, ImplDecl)[1].kernel.name == "XLANativeFunctions::view_symint"


def test_an_executorch_file():
    assert kernels(EXECUTORCH) == [("aten::add.out", "CPU", 6), ("acme::mix.out", "CPU", 8)]
    assert [each.kernel.name for each in declared(EXECUTORCH, ImplDecl)] == ["acme::add_out", "acme::mix_out"]
    assert len(declared(EXECUTORCH, DefDecl)) == 1


def test_merge_keys_apply():
    text = "- &first\n  func: f() -> ()\n  dispatch: {CPU: f}\n- <<: *first\n  func: g() -> ()"
    assert kernels(text) == [("aten::f", "CPU", 3), ("aten::g", "CPU", 3)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert codegen.read("f.yaml", NATIVE.replace("\n", "\r\n").encode(encoding)) == codegen.read(
        "f.yaml", NATIVE
    )


def test_a_malformed_schema_is_left_to_the_loader():
    [definition] = declared("- func: f_(Tensor x\n  autogen: f", DefDecl)
    assert definition.schema == "f_(Tensor x"


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("- func: f() -> ()\n- fun: g() -> ()", 2, "no `func`"),
        ("- func: f() -> ()\n  dispatch: [CPU]", 2, "does not map keys"),
        ("- func: f() -> ()\n  structured_delegate: f.out", 2, "no structured function"),
        ("- func: f() -> Tensor\n  dispatch: {CPU: f}\n  autogen: g.out", 3, "not a variant"),
        ("backend: XLA\nsupported: abs", 2, "not a list"),
        ("backend: XLA\nsupported:\n- {name: f}", 3, "not the name"),
        ("backend: NPU\ncpp_namespace: a\nsupported: [abs]\ncustom: [f]", 4, "does not know `custom`"),
    ],
)
def test_what_is_not_understood_is_said(text, line, reason):
    [entry] = codegen.read("f.yaml", text).not_read
    assert entry.location.line == line
    assert reason in entry.reason


@pytest.mark.parametrize(
    "text",
    [
        "",
        "- func: Shader\n  file: a.metal",
        "- func: main()",
        "- {op: add, path: /a, value: 1}",
        "backend: flash\nsupported: [fp16]",
        "backend: FLASH\nbatch: 3",
        "libraries: []",
        "- func: [",
    ],
)
def test_other_yaml_is_passed_over(text):
    assert codegen.read("f.yaml", text) is None


@pytest.mark.parametrize(
    ("text", "line", "rule", "reason"),
    [
        ("- func: f(int[] a=[0, 1]) -> ()", 1, "invalid-schema", "`1]`"),
        ("- func: f(Tensor! x) -> ()", 1, "invalid-schema", "`Tensor! x`"),
        ("- func: f_(Tensor(a!) self) -> ()", 1, "invalid-schema", "must return `self`"),
        ("- func: f() -> ()\n  dispach: {CPU: f}", 2, "invalid-registry", "no field `dispach`"),
        ("- func: f() -> ()\n  dispatch:\n    XLA: f", 3, "invalid-key", "no kernels for XLA"),
        ("- func: f(Generator? g) -> ()", 1, "invalid-tag", "is random"),
        ("- func: f() -> ()\n  structured_delegate: f.out", 2, "invalid-registry", "no structured function"),
        ("backend: XLA\nsupported: [abs]", 1, "invalid-registry", "no `cpp_namespace`"),
        ("backend: CUDA\ncpp_namespace: a\nsupported: [abs]", 1, "invalid-registry", "its own CUDA"),
        ("backend: XLA\ncpp_namespace: a\nsupported: [abs]\nautograd:", 4, "invalid-registry", "not a list"),
        ("backend: XLA\ncpp_namespace: a\nsupported: []\nsupported: []", 4, "invalid-registry", "twice"),
        ("backend: XLA\ncpp_namespace: a\nsupported: []\nautogard: []", 4, "invalid-registry", "`autogard`"),
    ],
)
def test_what_torchgen_refuses_is_an_error_at_its_line(text, line, rule, reason):
    [fault] = codegen.read("f.yaml", text).diagnostics
    assert (fault.severity, fault.rule, fault.location.line) == ("error", rule, line)
    assert reason in fault.message


@pytest.mark.parametrize(
    "text",
    [
        NATIVE,
        BACKEND,
        EXECUTORCH,
        "- func: f(Tensor! x) -> ()\n  op_api: True\n  dispatch: {PrivateUse1: f}",
        "backend: NPU\nsupported:\n- func: abs\n  op_api: True",
        "backend: NPU\ncpp_namespace: a\nsupported: [abs]\nunsupported: [neg]\nautograd:",
    ],
)
def test_right_files_and_other_generators_files_have_no_error(text):
    assert [each for each in codegen.read("f.yaml", text).diagnostics if not each.assumptions] == []


@pytest.mark.parametrize(("autograd", "is_refused"), [("sin", True), ("sin_", True), ("cos", False)])
def test_an_operator_and_its_variants_are_supported_or_autograd(write, opreg_cli, autograd, is_refused):
    write("ops.yaml", f"backend: XLA\ncpp_namespace: a\nsupported: [sin.out]\nautograd: [{autograd}]")
    found = opreg_cli("lint", "--select", "refused", "--format", "json").json["diagnostics"]
    assert [(each["rule"], each["line"]) for each in found] == [("invalid-registry", 4)] * is_refused


@pytest.mark.parametrize(("version", "tags"), [("2.12", ()), ("2.13", ("out",))])
def test_an_implied_tag_is_added_where_the_release_has_it(write, version, tags):
    write("ops.yaml", EXECUTORCH)
    assert opreg.load("ops.yaml", torch=version).operator("acme::mix.out").definition.tags == tags
