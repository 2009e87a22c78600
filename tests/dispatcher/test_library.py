import inspect

import pytest

import opreg
from opreg import FALLTHROUGH, Kernel, Library
from opreg.dispatcher import errors

F = "f(Tensor x) -> Tensor"
TYPED = Kernel(signature="(Tensor _0) -> Tensor _0", cpp_signature="at::Tensor(const at::Tensor&)")


def identity(x):
    return x


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


@pytest.fixture
def dispatcher():
    return opreg.load(torch="2.16", builtins=False)


@pytest.fixture
def library(dispatcher):
    return Library(dispatcher, "n", "DEF", cpp=True)


def test_a_collision_names_the_statement_its_library_and_the_earlier_one(dispatcher):
    library_line = next_line()
    library = Library(dispatcher, "n", "FRAGMENT")
    first_line = next_line()
    library.define(F)
    with pytest.raises(errors.DuplicateDefError) as caught:
        second_line = next_line()
        library.define(F)
    text = str(caught.value)
    assert text.startswith(f"{__file__}:{second_line}: n::f is already defined")
    assert f"TORCH_LIBRARY_FRAGMENT at {__file__}:{library_line}" in text
    assert f"at {__file__}:{first_line}" in text


@pytest.mark.parametrize(
    ("library", "statement", "error"),
    [
        (("n", "IMPL"), lambda lib: lib.define(F), errors.MisplacedRegistrationError),
        (("n", "DEF"), lambda lib: lib.define(f"m::{F}"), errors.NamespaceMismatchError),
        (("n", "DEF"), lambda lib: lib.define("f", kernel=identity), errors.InvalidSchemaError),
        (("n", "DEF"), lambda lib: lib.define(F, tags=["pointwize"]), errors.InvalidTagError),
        (
            ("n", "DEF"),
            lambda lib: lib.define("f(__torch__.torch.classes.n.C c) -> ()"),
            errors.UndefinedClassError,
        ),
        (("n", "DEF"), lambda lib: lib.fallback(FALLTHROUGH, "CPU"), errors.MisplacedRegistrationError),
        (("n", "IMPL", "CPU"), lambda lib: lib.fallback(FALLTHROUGH), errors.MisplacedRegistrationError),
        (("n", "IMPL", "CPU"), lambda lib: lib.impl("f", identity, "CUDA"), errors.KeyMismatchError),
        (("n", "IMPL", "CPU"), lambda lib: lib.impl("m::f", identity), errors.NamespaceMismatchError),
        (("n", "IMPL"), lambda lib: lib.impl("f", Kernel(backward="a:b"), "CPU"), errors.KeyMismatchError),
        (("n", "IMPL"), lambda lib: lib.impl("f", identity, "GPU"), errors.InvalidKeyError),
        (("_", "IMPL"), lambda lib: lib.fallback(FALLTHROUGH), errors.InvalidKeyError),
        (("_", "IMPL", "CPU"), lambda lib: lib.impl("f", identity), errors.MisplacedRegistrationError),
    ],
)
def test_refusals_are_typed_and_located(dispatcher, library, statement, error):
    with pytest.raises(error) as caught:
        statement(Library(dispatcher, *library))
    assert caught.value.origin.location.line == statement.__code__.co_firstlineno
    assert caught.value.library_kind == library[1]


def test_a_name_takes_the_inferred_schema(library):
    library.define("f", kernel=TYPED)
    lines = opreg.dump_state(library.dispatcher, "n::f").splitlines()
    assert (lines[1], lines[3]) == (
        "schema: n::f(Tensor _0) -> Tensor _0",
        "alias analysis kind: CONSERVATIVE",
    )
    assert lines[4].startswith("CompositeImplicitAutograd[alias]: ")


def test_a_def_stays_when_its_kernel_is_refused(library):
    with pytest.raises(errors.SchemaMismatchError, match="2 arguments"):
        library.define("f(Tensor x, int y) -> Tensor", kernel=TYPED)
    operator = library.dispatcher.operator("n::f")
    assert operator.definition and not operator.kernels()


def test_the_first_cpp_signature_sticks_after_its_kernel_is_gone(library):
    library.define(F)
    library.impl("f", TYPED, "CPU").remove()
    with pytest.raises(errors.SignatureMismatchError):
        library.impl("f", Kernel(cpp_signature="at::Tensor(at::Tensor)"), "CUDA")
    library.impl("f", Kernel(cpp_signature="at::Tensor (c10::DispatchKeySet, const at::Tensor &)"), "CUDA")


def test_symint_kernels_are_tracked_apart_and_dump_as_boxed(library):
    library.define("f(SymInt n) -> ()")
    library.impl("f", Kernel(signature="(int _0) -> ()", cpp_signature="void(int64_t)"), "CPU")
    library.impl("f", Kernel(signature="(SymInt _0) -> ()", cpp_signature="void(c10::SymInt)"), "CUDA")
    cpu, cuda = opreg.dump_state(library.dispatcher, "n::f").splitlines()[4:]
    assert cpu.endswith("(int _0) -> () [ boxed unboxed ]") and cuda.endswith("(SymInt _0) -> () [ boxed ]")


def test_verify_registers_nothing(library):
    with pytest.raises(errors.NotRegisteredError):
        library.define(F, verify=True)
    library.define(F)
    with pytest.raises(errors.NotRegisteredError):
        library.impl("f", identity, "CPU", verify=True)
    library.impl("f", identity, "CPU")
    before = opreg.dump_state(library.dispatcher, "n::f")
    library.define(F, verify=True).remove()
    library.impl("f", identity, "CPU", verify=True).remove()
    assert opreg.dump_state(library.dispatcher, "n::f") == before


def test_an_override_warns_once_and_removal_uncovers_the_older_kernel(library):
    for name in "ab":
        library.impl("f", Kernel(name=name), "Meta")
    library.impl("f", Kernel(name="first"), "CPU")
    with pytest.warns(opreg.KernelOverrideWarning) as caught:
        second, third = (library.impl("f", Kernel(name=name), "CPU") for name in ("second", "third"))
    assert len(caught) == 1
    second.remove()
    third.remove()
    assert library.dispatcher.operator("n::f").slot("CPU").registered.kernel.name == "first"


def test_with_takes_everything_back(dispatcher):
    with Library(dispatcher, "n", "DEF") as library, Library(dispatcher, "_", "IMPL") as fallbacks:
        library.define(F, kernel=identity)
        fallbacks.fallback(FALLTHROUGH, "Autograd")
        assert len(dispatcher.fallbacks) == 18
    assert (dispatcher.operator_names(), dispatcher.fallbacks, dispatcher.owners) == ([], {}, {})


def test_kernels_outlive_their_def(library):
    definition = library.define(F)
    library.impl("f", identity, "CPU")
    definition.remove()
    assert opreg.dump_state(library.dispatcher, "n::f").splitlines()[1] == "schema: (none)"


def test_the_python_module_applies_to_later_defs(library):
    library.define(F)
    library.set_python_module("n.fakes")
    library.define("g() -> ()")
    assert [library.dispatcher.operator(f"n::{name}").definition.python_module for name in "fg"] == [
        None,
        "n.fakes",
    ]


def test_an_alias_fallback_keeps_the_members_before_the_first_conflict():
    dispatcher = opreg.load(torch="2.16")
    before = len(dispatcher.fallbacks)
    with pytest.raises(errors.DuplicateFallbackError, match="Meta"):
        Library(dispatcher, "_", "IMPL").fallback(FALLTHROUGH, "CompositeExplicitAutograd")
    assert len(dispatcher.fallbacks) == before + 15


def test_dispatchers_share_nothing():
    first, second = opreg.load(torch="2.16"), opreg.load(torch="2.16")
    Library(first, "aten", "IMPL").impl("sin", identity, "PrivateUse1")
    assert first.operator("aten::sin").active_kernel("PrivateUse1")
    assert not second.operator("aten::sin").active_kernel("PrivateUse1")


def test_old_pytorch_refuses_a_second_python_kernel():
    library = Library(opreg.load(torch="2.4"), "n", "DEF")
    library.impl("f", identity, "CPU")
    with pytest.raises(errors.DuplicateKernelError):
        library.impl("f", identity, "CPU")
