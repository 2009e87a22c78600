"""Roundabout ways to register are read or listed, and what is listed reaches no further than it can."""

import pytest

from opreg.model.declarations import DefDecl, ImplDecl
from tests.readers.memory_project import readings_of
from tests.readers.python.check import HEAD, check, reading

SCHEMA = "'f() -> int'"
LIBRARY = "\nlib = Library('a', 'DEF')\n"
WRAPPER = "\ndef add(name):\n    torch.library.define('a::' + name, '() -> int')\n"


@pytest.mark.parametrize(
    "source",
    [
        f"def g(x=[lib.define({SCHEMA})]): pass",
        f"class A(metaclass=lib.define({SCHEMA})): pass",
        "import importlib; importlib.import_module('torch.library').define('a::f', '() -> int')",
        "def names(): yield 'f'\nfor n in names(): lib.define(n + '() -> int')",
        "def names(): yield from ['f']\nfor n in names(): lib.define(n + '() -> int')",
        "import enum\nclass N(enum.Enum): F = 'f'\nlib.define(N.F.value + '() -> int')",
    ],
)
def test_it_is_read(source):
    check(LIBRARY + source, f"{3 + source.count(chr(10))} a def f() -> int")


@pytest.mark.parametrize(
    ("source", "namespace"),
    [
        ("exec(f'torch.library.define(\"a::{name}\", s)')", "a"),
        ("code = 'lib.define(s)'; exec(code)", None),
        ("load_inline('x', cpp_sources='TORCH_LIBRARY(a, m) {}')", "a"),
        ("from other import register_op; register_op('a::f')(f)", "a"),
        ("from other import theirs; impl(theirs, 'scale', 'CPU')(f)", None),
        ("from other import theirs; impl(theirs, 'scale')(f)", None),
        ("def add(target, name, f): target.impl(name, f, 'CPU')", None),
    ],
)
def test_it_is_listed(source, namespace):
    check("\n" + source, f"2 not read in {namespace}")


@pytest.mark.parametrize(
    "source",
    [
        "'Call torch.library.define.'; exec(code)",
        "model.eval(); text = 'torch.library.define'",
        "from converters import torch_op; torch_op('aten::add')(f)",
    ],
)
def test_look_alikes_are_not_listed(source):
    check("\n" + source, "")


def test_a_wrapper_as_a_callback():
    check(WRAPPER + "add('f')\nimport hooks; hooks.later(add, 'g')", "4 a def f() -> int\n5 not read in None")


def test_another_modules_table_of_wrappers():
    others = {"w.py": WRAPPER + "WAYS = {'plain': add}"}
    check("\nfrom w import WAYS\nWAYS['plain']('f')", "3 a def f() -> int", others)


def test_a_default_that_does_the_registering():
    filler = """
        class Filler:
            def __init__(self, table, lib=None):
                self.lib = lib
                for name, function in table:
                    self.lib.impl(name, function, 'XPU')
        """
    source = """
        from filler import Filler
        aten, chosen = Library('aten', 'IMPL'), Filler
        def enable(lib=aten, filler=chosen):
            filler([('abs', absolute)], lib=lib)
        """
    check(source, "5 aten XPU abs None", {"filler.py": filler})


def test_a_folder_that_a_variable_adds_to_the_search_path():
    source = "\nimport sys\nMORE = root / 'far' / 'tools'\nsys.path[:0] = [MORE]\nfrom w import add\nadd('f')"
    check(source, "6 a def f() -> int", {"far/tools/w.py": WRAPPER, "near/w.py": "\ndef add(name): pass"})


@pytest.mark.parametrize(
    ("source", "namespace", "pattern", "supplies"),
    [
        ("custom_op(space + '::step', f, mutates_args=())", None, "step*", ("defs", "kernels", "tags")),
        ("custom_op(f'a::step_{n}', f, mutates_args=())", "a", "step_*", ("defs", "kernels", "tags")),
        ("impl(name, 'cpu', f)", None, None, ("kernels",)),
        ("Library(space, 'IMPL')", None, None, ("kernels",)),
        ("lib.impl('step', f, 'CPU')", None, "step", ("kernels",)),
        ("lib.define('step() -> int')", None, "step", ("defs", "tags")),
    ],
)
def test_reach(source, namespace, pattern, supplies):
    (place,) = reading("\n" + source).not_read
    assert (place.namespace, place.pattern, place.supplies) == (namespace, pattern, supplies)


@pytest.mark.parametrize(("more", "namespaces"), [("", ["a", "b"]), ("from w import add", [None])])
def test_a_file_that_runs_out_of_steps_reaches_the_namespaces_that_it_names(more, namespaces):
    source = f"""{LIBRARY}{more}
for i in range(4000):
    for j in range(4000):
        lib
torch.library.define('b::f', '() -> int')"""
    assert [each.namespace for each in reading(source, {"w.py": WRAPPER}).not_read] == namespaces


def test_one_of_pytorchs_libraries():
    source = "\nfrom torch.ao.quantization.fx._decomposed import quantized_decomposed_lib as q"
    check(f"{source}\nq.define({SCHEMA})", "3 quantized_decomposed def f() -> int")


GUARD = """
def guard(f):
    return custom_op(f"n::{f.__name__}", f, mutates_args=())
"""
GUARDED = """
from guarding import guard
@guard
def f(x: Tensor) -> Tensor: ...
"""


@pytest.mark.parametrize(
    ("neighbour", "expected"),
    [(GUARD, ["f(Tensor x) -> Tensor"]), (f"\nimport guarding{GUARD}", [])],
    ids=["has the name", "wraps the package of its name"],
)
def test_a_neighbour_in_a_package_is_imported_by_its_bare_name(neighbour, expected):
    files = {"p/__init__.py": "", "p/guarding.py": HEAD + neighbour, "p/m.py": HEAD + GUARDED}
    found = readings_of(files, "python", named=["p/m.py"])["p/m.py"].declarations
    assert [each.schema for each in found if isinstance(each, DefDecl)] == expected


def test_a_function_is_no_instance_of_a_plain_class():
    source = """
    class Tuned: ...
    def op(f):
        if isinstance(f, Tuned):
            f = f.function
        return custom_op(f"n::{f.__name__}", f, mutates_args=())
    @op
    def f(x: Tensor) -> Tensor: ...
    """
    result = reading(source)
    assert [each.schema for each in result.declarations if isinstance(each, DefDecl)] == [
        "f(Tensor x) -> Tensor"
    ]
    assert not result.not_read


@pytest.mark.parametrize(("renames", "keys"), [("torch.utils.rename_privateuse1_backend(NAME)", 1), ("", 0)])
def test_a_project_that_renames_privateuse1_means_it_by_a_new_device_type(renames, keys):
    result = reading('\nimpl("n::f", "acme", abs)', {"other.py": f"\n{renames}"})
    assert [each.key for each in result.declarations if isinstance(each, ImplDecl)] == ["PrivateUse1"] * keys
    assert len(result.not_read) == 1 - keys


def test_a_package_under_another_name_is_imported_from_outside():
    user = HEAD + GUARDED.replace("guarding", "acme.guarding")
    files = {"lib/python/__init__.py": "", "lib/python/guarding.py": HEAD + GUARD, "demo/m.py": user}
    found = readings_of(files, "python", named=["demo/m.py"])["demo/m.py"].declarations
    assert [each.schema for each in found if isinstance(each, DefDecl)] == ["f(Tensor x) -> Tensor"]


@pytest.mark.parametrize(
    ("statement", "pattern"),
    [
        ("torch.library.define(f'n::{pick()}_bwd', '() -> int')", "*_bwd"),
        ("Library('n', 'DEF').define(f'a_{pick()}.out(int x_y) -> int')", "a_*.out"),
        ("Library('n', 'DEF').define(f'{pick()}(int {pick()}_y) -> int')", None),
        ("from other import define_operator\ndefine_operator('n::f')", "f*"),
        ('import other\n@other.op("n::f")\ndef f(): ...', "f*"),
        ("from other import torch_op\n@torch_op(name='n::f')\ndef f(): ...", "f*"),
        ("from other import make_op\nmake_op(\n    'n::f',\n)", "f*"),
    ],
)
def test_what_is_known_of_a_name_narrows_its_reach(statement, pattern):
    (place,) = reading(f"\n{statement}").not_read
    assert (place.namespace, place.pattern) == ("n", pattern)


def test_another_package_s_wrapper_under_a_name_of_one_s_own():
    assert len(reading("\nfrom other import register_custom_op as op\n@op\ndef f(): ...").not_read) == 1


def test_a_wrapper_is_followed_as_a_callback():
    check(f"{WRAPPER}def apply(f, x): f(x)\napply(add, 'f')", "5 a def f() -> int")
