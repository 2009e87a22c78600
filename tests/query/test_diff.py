import pytest

import opreg

SCHEMA = "f(Tensor x) -> Tensor"


@pytest.fixture
def compared(write):
    def registry(name, ops=(SCHEMA,), impls=(), head=""):
        body = f"    ops: [{', '.join(map(repr, ops))}]\n    impls: [{', '.join(impls)}]\n"
        return write(name, f"{head}libraries:\n  - kind: def\n    namespace: n\n{body}")

    return lambda old, new: opreg.diff(registry("old.yaml", **old), registry("new.yaml", **new))


def test_moved_lines_are_no_change(compared):
    impls = [
        "{op: f, key: CPU, source: 'a.cpp:1'}",
        "{op: f, key: CUDA, signature: '(Tensor _0)->Tensor _0'}",
    ]
    moved = [
        "{op: f, key: CUDA, signature: '(Tensor _0) -> Tensor _0'}",
        "{op: f, key: CPU, source: 'b.cpp:9'}",
    ]
    assert not compared({"impls": impls}, {"impls": moved, "head": "\n\n# moved\n"}).differs


def test_added_and_removed(compared):
    diff = compared({"ops": [SCHEMA, "g() -> ()"]}, {"ops": [SCHEMA, "h() -> ()"]})
    assert (diff.added, diff.removed, diff.changed) == (("n::h",), ("n::g",), ())


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ("f(Tensor x, int k=1) -> Tensor", None),
        ("f(Tensor x, int k) -> Tensor", "the new argument k has no default"),
        ("f() -> Tensor", "argument x was removed"),
    ],
)
def test_schema_changes(compared, schema, reason):
    (change,) = compared({}, {"ops": [schema]}).changed
    assert (change.schema.breaking, change.schema.reason) == (reason is not None, reason)


def test_a_backend_kernel_also_takes_the_composites_autograd_slot(compared):
    (change,) = compared({"impls": ["f"]}, {"impls": ["f", "{op: f, key: CUDA}"]}).changed
    assert [(kernel.key, kernel.change) for kernel in change.kernels] == [("CUDA", "added")]
    assert [(slot.key, slot.old.label, slot.new.label) for slot in change.slots] == [
        ("CUDA", "math kernel", "kernel"),
        ("AutogradCUDA", "math kernel", "backend fallback"),
    ]


def at_cpu(*names):
    return {"impls": [f"{{op: f, key: CPU, kernel: {name}}}" for name in names]}


@pytest.mark.parametrize(
    ("old", "new", "change", "wins"),
    [
        ("a", "b", "changed", True),
        ("a", "ab", "added", True),
        ("a", "aa", "added", True),
        ("a", "ba", "added", False),
        ("ab", "a", "removed", True),
        ("ab", "b", "removed", False),
        ("ab", "ba", "changed", True),
    ],
)
def test_stacks_of_kernels(compared, old, new, change, wins):
    (operator,) = compared(at_cpu(*old), at_cpu(*new)).changed
    assert [kernel.change for kernel in operator.kernels] == [change]
    assert [slot.key for slot in operator.slots] == (["CPU"] if wins else [])


def test_an_order_that_leaves_slots_stale_is_a_change(compared):
    impls = ["{op: f, key: CompositeExplicitAutograd}", "{op: f, key: CompositeImplicitAutograd}"]
    (change,) = compared({"impls": impls}, {"impls": impls[::-1]}).changed
    assert change.kernels == ()
    assert {slot.key: slot.new.label for slot in change.slots}["AutogradCPU"] == "math kernel"


def test_a_fallback_is_one_change_and_not_one_for_each_operator(write):
    registry = "libraries: [{kind: impl, namespace: _, key: XLA, fallback: boxed}]"
    diff = opreg.diff("2.16", write("r.yaml", registry))
    assert (diff.changed, [(each.key, each.change) for each in diff.fallbacks]) == ((), [("XLA", "added")])


def test_a_replaced_fallback(write):
    registry = "libraries: [{kind: impl, namespace: _, key: AutogradPrivateUse1, fallback: boxed}]"
    assert [each.change for each in opreg.diff("2.16", write("r.yaml", registry)).fallbacks] == [
        "removed",
        "added",
    ]


def test_versions_with_other_keys():
    diff = opreg.diff("2.4", "2.16")
    assert "Named" in diff.keys_removed
    assert "AutocastMPS" in diff.keys_added
    (linear,) = (each for each in diff.changed if each.name == "aten::linear")
    assert ("Functionalize", "math kernel") in [
        (slot.key, slot.old and slot.old.label) for slot in linear.slots
    ]
