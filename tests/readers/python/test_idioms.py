import pytest

from opreg.project.wrappers import Wrapper
from opreg.source.literals import span_of
from tests.readers.python.check import check, entries, reading

WRAPPER = """
LIB = Library("acme", "FRAGMENT")
def add_op(name, fn, mutates=None, fake=None, lib=None):
    lib = lib or LIB
    lib.define(name + torch.library.infer_schema(fn, mutates_args=mutates or []))
    lib.impl(name, fn, "CPU")
    if fake is not None:
        lib._register_fake(name, fake)
"""


def test_library_and_functional_calls():
    check(
        """
        L = Library("acme", "DEF")
        L.define("f(Tensor x) " "-> Tensor")
        @impl(L, "f", "XLA")
        def f(x): ...
        OP = "acme::g"
        torch.library.define(OP, "(Tensor x) -> Tensor")
        impl(OP, ("cuda", "default"), f)
        fake = torch.library.register_fake
        fake(OP)(f)
        torch.library.register_autograd(OP, f)
        torch.library.register_autocast(OP, "cpu", torch.half)
        torch.library.register_vmap(torch.ops.acme.g.default, f)
        ALL = Library("_", "IMPL")
        ALL.fallback(torch.library.fallthrough_kernel, "AutocastXPU")
        """,
        """
        3 acme def f(Tensor x) -> Tensor
        4 acme XLA f f
        7 acme def g(Tensor x) -> Tensor
        8 acme CUDA acme::g f
        8 acme CompositeExplicitAutograd acme::g f
        10 acme fake acme::g f
        11 acme Autograd acme::g f
        12 acme AutocastCPU acme::g None
        13 acme FuncTorchBatched acme::g f
        15 _ fallback AutocastXPU fallthrough
        """,
    )


def test_loops_and_tables():
    check(
        """
        L = Library("acme", "IMPL")
        def f(x): ...
        TABLE = {f"p{n}": f for n in range(1, 4) if n != 2}
        TABLE["q_%s" % "x"] = f
        for name, kernel in TABLE.items():
            if name == "p3":
                continue
            L.impl(name.upper(), kernel, "CPU")
        """,
        """
        9 acme CPU P1 f
        9 acme CPU Q_X f
        """,
    )


def test_a_table_that_a_function_fills_is_not_taken_for_empty():
    check(
        """
        OPS = []
        def remember(name): OPS.append(name)
        for name in OPS:
            torch.library.define(f"acme::{name}", "() -> ()")
        """,
        "5 not read in acme",
    )


def test_version_shim():
    check(
        """
        if torch.__version__ >= "2.4":
            make = torch.library.custom_op
        else:
            def make(name, **_): return lambda fn: fn
        @make("acme::f", mutates_args=())
        def f(x: Tensor) -> None: ...
        @f.register_fake
        def _(x): ...
        """,
        """
        6 acme def f(Tensor x) -> ()
        6 acme CompositeExplicitAutograd f f
        8 acme fake f _
        """,
    )


def test_a_wrapper_is_read_through_a_package_that_passes_it_on():
    source = """
        from pkg import add_op as add
        def f(x: Tensor, n: int = 2) -> None: ...
        add("f", f, mutates=["x"], fake=f)
        """
    others = {"pkg/__init__.py": "\nfrom .tools import *", "pkg/tools.py": WRAPPER}
    expected = """
        4 acme def f(Tensor(a0!) x, SymInt n=2) -> ()
        4 acme CPU f f
        4 acme fake f f
        """
    check(source, expected, others)
    assert str(entries(source, others)[0].origin.source) == "pkg/tools.py:5"


def test_a_wrapper_is_not_read_only_if_no_file_calls_it():
    user = "\nfrom m import add_op\ndef f(x: Tensor) -> None: ...\n"
    assert not reading(WRAPPER, {"user.py": f"{user}add_op('f', f)"}).not_read
    assert reading(WRAPPER, {"user.py": f"{user}# add_op('f', f)"}).not_read


def test_a_name_alone_makes_no_wrapper():
    other = {"reg.py": "\ndef register_fake(name): return lambda f: f"}
    check('\nfrom reg import register_fake\n@register_fake("acme::f")\ndef f(x): ...', "", other)


def test_a_class_that_looks_like_a_library():
    check(
        """
        class Ops:
            def __init__(self, ns):
                self.lib = Library(ns, "FRAGMENT")
            def add(self, name, kernels):
                for key, fn in kernels.items():
                    self._one(name, fn, key)
            def _one(self, name, fn, key):
                self.lib.impl(name, fn, key)
        ops = Ops("acme")
        ops.add("f", {"CPU": abs, "CUDA": lambda x: x})
        """,
        """
        11 acme CPU f abs
        11 acme CUDA f <lambda>
        """,
    )


def test_a_registration_in_a_function_counts_once_and_in_its_own_file():
    setup = """
        def setup():
            torch.library.define("acme::f", "() -> ()")
        def first(): setup()
        def second(flag): setup()
        """
    check(setup, "3 acme def f() -> ()")
    check("\nfrom other import setup\nsetup()", "", {"other.py": setup})


def test_a_key_that_an_object_of_an_unknown_class_gives():
    platforms = {
        "plat/__init__.py": "\ncurrent = detect()",
        "plat/kinds.py": '\nclass A:\n    key = "CPU"\nclass B:\n    key: str = "CUDA"',
    }
    source = '\nfrom plat import current\nL = Library("acme", "IMPL")\nL.impl("f", abs, current.key)'
    check(source, "4 acme CPU f abs\n4 acme CUDA f abs", platforms)


def test_a_foreign_wrapper_is_not_read_until_it_is_configured():
    source = """
        from far.away import add
        def f(x: Tensor) -> None: ...
        add("f", op=f, mutates_args=["x"])
        """
    check(source, "4 not read in None")
    wrapper = Wrapper(does="define", namespace="acme", key="CUDA", function_parameter="op")
    check(source, "4 acme def f(Tensor(a0!) x) -> ()\n4 acme CUDA f f", wrappers={"far.away.add": wrapper})


def test_what_cannot_be_inferred():
    check(
        """
        from elsewhere import Thing
        @custom_op("acme::f", mutates_args=())
        def f(x: tuple[int, int]) -> None: ...
        @custom_op("acme::g", mutates_args=())
        def g(x: Thing) -> None: ...
        g.register_fake(abs)
        """,
        """
        3 uninferable-schema
        3 not read in acme::f
        5 not read in acme::g
        """,
    )


def test_what_is_not_read_has_the_narrowest_certain_scope():
    check(
        """
        from elsewhere import key, kernel, name, rest
        lib = Library("acme", "DEF")
        for op in ("f", "g.out"):
            lib.impl(op, kernel, key)
        lib.define("h" + torch.library.infer_schema(kernel, mutates_args=()))
        lib.define(f"i({rest}")
        lib.define(f"j{rest}")
        lib.impl(name, kernel, "CPU")
        for namespace in ("one", "two"):
            torch.library.define(f"{namespace}::{name}", "() -> ()")
        """,
        """
        5 not read in acme::f
        5 not read in acme::g.out
        6 not read in acme::h
        7 not read in acme::i
        8 not read in acme
        9 not read in acme
        11 not read in one
        11 not read in two
        """,
    )


def test_rarer_spellings():
    check(
        """
        from reexports import *
        torch.library.register_kernel(op="acme::f", device_types="cpu", func=abs)
        with torch.library._scoped_library("acme", "DEF") as lib:
            lib.define("g() -> ()")
        def set_up():
            try:
                raise KeyError
            finally:
                add("acme::h", "() -> ()")
        """,
        """
        3 acme CPU acme::f abs
        5 acme def g() -> ()
        10 acme def h() -> ()
        """,
        {
            "reexports.py": "\nfrom typing import *\nfrom shim import *",
            "shim.py": "\nadd = torch.library.define",
        },
    )


def test_annotations_and_defaults_do_not_move_a_registration():
    wrapper = """
        def add(name, function, tags=(torch.Tag.pointwise,)):
            torch.library.define(name, torch.library.infer_schema(function, mutates_args=()), tags=tags)
        def g(x: torch.Tensor) -> torch.Tensor: ...
        """
    check(
        """
        from wrapper import add, g
        @custom_op("acme::f", mutates_args=())
        def f(x: torch.Tensor, t: torch.dtype = torch.int8) -> None: ...
        add("acme::g", g)
        """,
        """
        3 acme def f(Tensor x, ScalarType t=int8) -> ()
        3 acme CompositeExplicitAutograd f f
        5 acme def g(Tensor x) -> Tensor
        """,
        {"wrapper.py": wrapper},
    )


def test_a_renamed_backend_is_private_use_1():
    check('\nL = Library("a", "IMPL")\nL.impl("f", abs, "AutogradNPU")', "3 a AutogradPrivateUse1 f abs")


def test_a_decorator_that_gives_an_object_keeps_the_schema():
    check(
        """
        class Logged:
            def __init__(self, fn): functools.update_wrapper(self, fn)
        def logged(fn): return Logged(fn)
        @custom_op("a::f", mutates_args=())
        @logged
        def f(x: Tensor) -> None: ...
        """,
        "5 a def f(Tensor x) -> ()\n5 a CompositeExplicitAutograd f f",
    )


def test_a_wrapper_that_takes_a_schema_apart():
    source = """
        def add(schema):
            name = schema.split("(")[0]
            torch.library.define("a::" + name, schema[len(name) :])
        add("f() -> ()")
        """
    check(source, "5 a def f() -> ()")


def test_a_decorator_that_copies_the_signature():
    check(
        """
        import inspect
        def logged(fn):
            def call(*args): return fn(*args)
            call.__signature__ = inspect.signature(fn)
            return call
        @custom_op("a::f", mutates_args=())
        @logged
        def f(x: Tensor) -> None: ...
        """,
        "7 a def f(Tensor x) -> ()\n7 a CompositeExplicitAutograd f f",
    )


def test_a_wrapper_that_builds_the_schema_by_reflection():
    source = """
        import inspect, typing
        def spell(kind):
            if kind is Tensor: return "Tensor"
            if typing.get_origin(kind) is list: return spell(typing.get_args(kind)[0]) + "[]"
            if kind == (Tensor | None): return "Tensor?"
            return kind.__name__
        def add(fn):
            signature, parts = inspect.signature(fn), []
            for name, parameter in signature.parameters.items():
                default = "" if parameter.default is inspect.Parameter.empty else f"={parameter.default}"
                parts.append(f"{spell(parameter.annotation)} {name}{default}")
            result = spell(signature.return_annotation)
            torch.library.define(f"a::{fn.__name__}", f"({', '.join(parts)}) -> {result}")
        @add
        def f(x: list[Tensor], y: typing.Optional[Tensor], n: int = 2) -> Tensor: ...
        """
    check(source, "14 a def f(Tensor[] x, Tensor? y, int n=2) -> Tensor")


def test_a_name_that_torchgen_takes_from_the_schema():
    source = """
        from torchgen.model import FunctionSchema
        L = Library("a", "IMPL")
        L.impl(str(FunctionSchema.parse("f.out(Tensor x) -> ()").name), abs, "CPU")
        """
    check(source, "4 a CPU f.out abs")


def test_a_namespace_from_a_module_that_the_build_writes():
    source = "\nfrom ._made import qualified\ntorch.library.define(qualified('f'), '() -> ()')"
    [entry] = entries(source)
    assert (entry.schema, entry.library.placeholder) == ("f() -> ()", entry.library.namespace)
    assert not entries(source, {"_made.py": "\ndef qualified(name): return compute(name)"})


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ("from installed_as.tools.adding import add_op", "tools/adding.py"),
        ("from pkg.adding import add_op", "src/pkg/adding.py"),
        ("import sys\nsys.path.append(HERE + '/tools')\nfrom adding import add_op", "tools/adding.py"),
    ],
)
def test_a_wrapper_is_found_as_python_would_import_it(header, path):
    others = {path: WRAPPER, "tools/__init__.py": "", "other/adding.py": "", "other/__init__.py": ""}
    source = f"\n{header}\ndef f(x: Tensor) -> None: ...\nadd_op('f', f)"
    assert entries(source, others)[0].schema == "f(Tensor x) -> ()"


@pytest.mark.parametrize(
    "statement",
    ["assert {}", "raise Failure({})", "while {}: pass", "def g(made={}): ...", "g = lambda made={}: made"],
)
def test_a_registration_in_an_odd_place(statement):
    check("\n" + statement.format('torch.library.define("a::f", "() -> ()")'), "2 a def f() -> ()")


def test_another_packages_wrapper_is_listed_by_its_name_alone():
    check(
        "\nfrom far.away import register_custom_op\n@register_custom_op\ndef f(x): ...", "3 not read in None"
    )


def test_the_pieces_of_a_schema_stand_where_they_are_spelled():
    source = '\nL = Library("a", "DEF")\nL.define("f(\\tint n,"\n  r" int m" + ") -> ()")'
    [entry] = entries(source)
    found = [
        span_of(entry.pieces, entry.schema.index(text), entry.schema.index(text) + 5)
        for text in ("int n", "int m")
    ]
    assert [(each.line, each.column, each.end_column) for each in found] == [(3, 15, 20), (4, 6, 11)]
