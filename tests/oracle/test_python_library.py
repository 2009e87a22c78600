"""Each scenario is written once, and `torch.library` and `opreg.Library` must both accept or refuse it."""

import itertools

import pytest
import torch

import opreg

pytestmark = pytest.mark.filterwarnings("ignore")
SERIAL = itertools.count()
F = "f(Tensor x) -> Tensor"
COMPOSITE = "CompositeImplicitAutograd"


def kernel(x):
    return x


def arguments(count):
    return f"f({', '.join(f'int a{index}' for index in range(count))}) -> ()"


def tagged(schema, tag):
    return [("define", schema, "", [tag])]


REFUSED = {
    "a second def": [("define", F), ("define", F)],
    "another namespace in a def": [("define", f"other::{F}")],
    "another namespace in an impl": [("impl", "other::f", "CPU")],
    "a schema for a name": [("impl", F, "CPU")],
    "65 arguments": [("define", arguments(65))],
    "pure function": [("define", F, "PURE_FUNCTION")],
    "a key in lower case": [("impl", "f", "cpu")],
    "a key that Python cannot name": [("impl", "f", "AutogradMTIA")],
    "no override": [("impl", "f", "CPU"), ("impl", "f", "CPU", False)],
    "Meta before the def": [("impl", "f", "Meta")],
    "Meta on a composite": [("define", F), ("impl", "f", COMPOSITE), ("impl", "f", "Meta")],
    "a fake before the def": [("fake", "f")],
    "a fake on a composite": [("define", F), ("impl", "f", ""), ("fake", "f")],
    "a fake over Meta, with no override": [("define", F), ("impl", "f", "Meta"), ("fake", "f", False)],
    "out with nothing mutable": tagged(F, "out"),
    "out with a positional": tagged("f(Tensor(a!) x) -> Tensor(a!)", "out"),
    "out with a list": tagged("f(*, Tensor[](a!) x) -> Tensor[](a!)", "out"),
    "out not returned": tagged("f(*, Tensor(a!) x) -> ()", "out"),
    "out swapped": tagged("f(*, Tensor(a!) x, Tensor(b!) y) -> (Tensor(b!), Tensor(a!))", "out"),
    "inplace with no argument": tagged("f() -> ()", "inplace"),
    "inplace on the second": tagged("f(Tensor x, Tensor(a!) y) -> Tensor(a!)", "inplace"),
    "inplace on two": tagged("f(Tensor(a!) x, Tensor(b!) y) -> Tensor(a!)", "inplace"),
    "inplace, keyword-only": tagged("f(*, Tensor(a!) x) -> Tensor(a!)", "inplace"),
}
ACCEPTED = {
    "an impl before the def": [("impl", "f", "CPU"), ("define", F)],
    "64 arguments": [("define", arguments(64))],
    "open returns": [("define", "f() -> ...")],
    "an override": [("impl", "f", "CPU"), ("impl", "f", "CPU")],
    "no key and the composite key differ": [("impl", "f", ""), ("impl", "f", COMPOSITE, False)],
    "a composite after Meta": [("define", F), ("impl", "f", "Meta"), ("impl", "f", COMPOSITE)],
    "two fakes": [("define", F), ("fake", "f"), ("fake", "f")],
    "out": tagged("f(Tensor x, *, Tensor(a!) y, Tensor(b!) z) -> (Tensor(a!), Tensor(b!))", "out"),
    "inplace": tagged("f(Tensor(a!) x, Tensor y) -> Tensor(a!)", "inplace"),
}


def play(library, statement, is_torch):
    match statement:
        case ("define", schema, *rest):
            analysis, tags = (*rest, "", [])[0], rest[1] if len(rest) > 1 else []
            library.define(
                schema, analysis, tags=[getattr(torch.Tag, tag) if is_torch else tag for tag in tags]
            )
        case ("impl", name, key, *override):
            library.impl(name, kernel, key, allow_override=all(override))
        case ("fake", name, *override):
            register = library._register_fake if is_torch else library.register_fake
            register(name, kernel, allow_override=all(override))


@pytest.mark.parametrize("name", [*REFUSED, *ACCEPTED])
def test_statements(live_base, name):
    *before, last = (REFUSED | ACCEPTED)[name]
    namespace = f"scenario{next(SERIAL)}"
    real, ours = (
        torch.library.Library(namespace, "DEF"),
        opreg.Library(opreg.Dispatcher(live_base), namespace, "DEF"),
    )
    for library, refusals in ((real, (RuntimeError, ValueError, TypeError)), (ours, opreg.RegistrationError)):
        for statement in before:
            play(library, statement, library is real)
        if name in REFUSED:
            with pytest.raises(refusals):
                play(library, last, library is real)
        else:
            play(library, last, library is real)
    if name in ACCEPTED:
        assert torch._C._dispatch_dump(f"{namespace}::f").count("\n") == opreg.dump_state(
            ours.dispatcher, f"{namespace}::f"
        ).count("\n")
    real._destroy()


@pytest.mark.parametrize(
    "arguments",
    [
        ("aten", "DEF"),
        ("prim", "FRAGMENT"),
        ("x", "def"),
        ("x", "DEF", "CPU"),
        ("x", "FRAGMENT", "CPU"),
        ("_", "FRAGMENT"),
    ],
)
def test_refused_libraries(live_base, arguments):
    with pytest.raises((RuntimeError, ValueError)):
        torch.library.Library(*arguments)
    with pytest.raises(opreg.RegistrationError):
        opreg.Library(opreg.Dispatcher(live_base), *arguments)


def test_open_returns_in_a_namespace_of_torchscript(live_base):
    with pytest.raises(RuntimeError):
        torch.library.Library("onnx", "FRAGMENT").define("scenario() -> ...")
    with pytest.raises(opreg.RegistrationError):
        opreg.Library(opreg.Dispatcher(live_base), "onnx", "FRAGMENT").define("scenario() -> ...")
