"""Which Python statements meet, and which refusals are certain, by imports and control flow."""

import pytest

HEAD = "import torch\nfrom torch.library import Library, define, register_fake\n"
DEFINE = HEAD + "define('acme::f', '(int n) -> int')\n"
LIBRARY = HEAD + "lib = Library('acme', 'DEF')\nlib.define('f(Tensor x) -> Tensor')\n"


@pytest.fixture
def severities(write, opreg_cli):
    """Of one rule. `load` must find the same errors."""

    def lint(rule, files):
        for name, content in files.items():
            write(name, content)
        linted, loaded = (
            [
                each["severity"]
                for each in opreg_cli(command, ".", "--format", "json").json["diagnostics"]
                if each["rule"] == rule
            ]
            for command in ("lint", "load")
        )
        assert linted.count("error") >= loaded.count("error")
        return linted

    return lint


@pytest.mark.parametrize(
    ("importer", "expected"),
    [
        ("", ["warning"]),
        ("from . import one, two", ["error"]),
        ("import pkg.one\nfrom pkg.two import *", ["error"]),
        # Whoever imports `two` imports the package first.
        ("from . import one\nif fast():\n    from . import two", ["error"]),
        ("if a():\n    from . import one\nif b():\n    from . import two", ["warning"]),
        ("if fast():\n    from . import one\nelse:\n    from . import two", []),
        (
            "try:\n    import fast\nexcept ImportError:\n  from . import one\nelse:\n  from . import two",
            [],
        ),
        (
            "def load(fast):\n    if fast:\n        from . import one\n        return\n    from . import two",
            [],
        ),
        ("if fast():\n    from . import one\nelse:\n    from . import between", []),
        ("# from . import one, two", ["warning"]),
    ],
)
def test_imports_say_whether_two_modules_meet(severities, importer, expected):
    files = {"pkg/__init__.py": importer, "pkg/one.py": DEFINE, "pkg/two.py": DEFINE}
    between = {"pkg/between.py": "from . import two"} if "between" in importer else {}
    assert severities("duplicate-def", files | between) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"examples/a.py": DEFINE, "docs/2.1/a.py": DEFINE}, []),
        (dict.fromkeys(["a.py", "b.py"], DEFINE + "if __name__ == '__main__':\n    run()"), []),
        ({"demos/a/ops.py": DEFINE, "demos/a/run.py": "import ops", "demos/b.py": DEFINE}, []),
        ({"examples/a.py": DEFINE, "examples/b.py": f"import a\n{DEFINE}"}, ["error"]),
        ({"docs/a.py": DEFINE, "pkg/__init__.py": "", "pkg/a.py": DEFINE}, []),
        (
            {"examples/a.py": f"import pkg.b\n{DEFINE}", "pkg/__init__.py": "", "pkg/a.py": DEFINE},
            ["warning"],
        ),
        (
            {
                "demos/a.py": f"import b\n{DEFINE}",
                "demos/b.py": "if x: import pkg",
                "pkg/__init__.py": DEFINE,
            },
            ["warning"],
        ),
    ],
)
def test_stand_alone_scripts_do_not_meet(severities, files, expected):
    assert severities("duplicate-def", files) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("from one import ON", "from two import ON", ["warning"]),
        ("from flags import ON", "from flags import ON", []),
        ("from flags import ON", "from flags.values import ON", []),
        ("from flags import ON", "import flags.values as v\nON = v.ON", ["warning"]),
    ],
)
def test_a_flag_is_what_it_resolves_to(severities, first, second, expected):
    files = {
        "flags/__init__.py": "from .values import ON",
        "flags/values.py": "ON = detect()",
        "a.py": f"{HEAD}{first}\nif ON:\n    define('acme::f', '() -> ()')",
        "b.py": f"{HEAD}{second}\nif not ON:\n    define('acme::f', '() -> ()')",
    }
    assert severities("duplicate-def", files) == expected


@pytest.mark.parametrize(
    ("test", "severity"),
    [
        ("NEW", "warning"),
        ("at_least('9.9')", "warning"),
        ("hasattr(torch.DispatchKey, 'Future')", "warning"),
        ("torch_version_is_logged", "error"),
    ],
)
def test_a_test_of_the_version_is_known_by_what_it_reads(severities, test, severity):
    files = {
        "compat.py": "import torch as t\ndef at_least(v): return t.__version__ >= v\nNEW = at_least('9.9')",
        "a.py": f"{LIBRARY}from compat import *\nif {test}:\n    lib.impl('f', abs, 'Future')",
    }
    assert severities("invalid-key", files) == [severity]


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        ("except RuntimeError:\n    pass", ["warning"]),
        ("except:\n    log()", ["warning"]),
        ("except ImportError:\n    pass", ["error"]),
        ("except Exception:\n    log()\n    raise", ["error"]),
    ],
)
def test_a_refusal_that_is_caught_is_no_error(severities, handler, expected):
    code = f"{LIBRARY}def add(schema): lib.define(schema)\ntry:\n    import other\n    add('g(')\n{handler}"
    assert severities("invalid-schema", {"a.py": code}) == expected


def test_a_value_from_an_except_arm_is_not_certain(severities):
    code = "try:\n    key = look_up() and 'CPU'\nexcept KeyError:\n    key = 'cpu'\nlib.impl('f', abs, key)"
    assert severities("invalid-key", {"a.py": LIBRARY + code}) == ["warning"]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("lib._destroy()", []),
        ("del lib", []),
        ("kept = lib\ndel lib", ["error"]),
        ("kept = lib\ndel kept", ["error"]),
        ("", ["error"]),
    ],
)
def test_a_library_that_has_ended_collides_with_nothing(severities, ending, expected):
    assert severities("duplicate-def", {"a.py": f"{LIBRARY}{ending}\n{DEFINE}"}) == expected


def test_a_scoped_library_is_checked_and_then_gone(severities, opreg_cli):
    scoped = "with torch.library._scoped_library('acme', 'DEF') as lib:\n    lib.define('{}')\n"
    code = HEAD + scoped.format("f() -> ()") + scoped.format("f(") + "define('acme::g', '() -> ()')"
    assert severities("invalid-schema", {"a.py": code}) == ["error"]
    assert severities("duplicate-library", {}) == []
    assert [each["name"] for each in opreg_cli("ops", "-r", ".", "--format", "json").json["operators"]] == [
        "acme::g"
    ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("torch._C._dispatch_has_kernel_for_dispatch_key('acme::f', 'CompositeImplicitAutograd')", []),
        (
            "torch.ops.acme.f.default.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)",
            [],
        ),
        ("torch._C._dispatch_has_kernel('acme::f')", ["warning"]),
    ],
)
def test_a_question_to_the_dispatcher_guards(severities, question, expected):
    code = f"{LIBRARY}lib.impl('f', abs)\nif not {question}:\n    register_fake('acme::f', abs)"
    assert severities("fake-on-composite", {"a.py": code}) == expected


def test_a_test_for_an_operator_is_answered_once_for_all_that_it_guards(severities):
    code = "if not hasattr(torch.ops.acme, 'g'):\n  lib.define('g() -> ()')\n  lib.impl('g', abs, 'Cpu')\n"
    assert severities("invalid-key", {"a.py": LIBRARY + code + code}) == ["error"]
    assert severities("duplicate-def", {}) == []


ONCE = HEAD + "lib = Library('acme', 'FRAGMENT')\nseen = set()\n"


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("if name in seen: return\n    seen.add(name)", []),
        ("if getattr(add, 'done', False): return\n    add.done = True", []),
        ("if name in seen: return", ["error"]),
        ("seen.add(name)", ["error"]),
    ],
)
def test_a_function_that_remembers_its_calls_registers_once(severities, before, expected):
    wrapper = f"{ONCE}def add(name):\n    {before}\n    lib.define(name + '() -> int')\nadd('f')\n"
    files = {"pkg/__init__.py": "from . import one, two", "pkg/one.py": wrapper}
    assert severities("duplicate-def", files | {"pkg/two.py": "from .one import add\nadd('f')"}) == expected


def test_a_fault_behind_such_a_test_is_still_certain(severities):
    body = "if not seen:\n        seen.add(1)\n" + "        lib.define('f() -> int')\n" * 2
    assert severities("duplicate-def", {"m.py": f"{ONCE}def add():\n    {body}add()"}) == ["error"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("try:\n    torch.ops.acme.f\nexcept AttributeError:", []),
        ("try:\n    torch._C._dispatch_find_schema_or_throw('acme::f', '')\nexcept RuntimeError:", []),
        ("if getattr(torch.ops.acme, 'f', None) is None:", []),
        ("if 'f' not in dir(torch.ops.acme):", ["note"]),
        ("if 'acme::f' not in torch._C._dispatch_get_all_op_names():", ["note"]),
    ],
)
def test_asking_whether_an_operator_exists(severities, question, expected):
    source = f"{LIBRARY}{question}\n    lib.define('f(Tensor x) -> Tensor')"
    assert severities("duplicate-def", {"m.py": source}) == expected


def test_a_parser_tells_a_schema_from_a_name(severities):
    source = f"""{LIBRARY}from torchgen.model import FunctionSchema
def bind(text):
    try:
        name = str(FunctionSchema.parse(text).name)
        lib.define(text)
    except AssertionError:
        name = text
    lib.impl(name, lambda x: x + 1, 'CPU')
bind('f')
bind('g(Tensor x) -> Tensor')
"""
    assert severities("invalid-schema", {"m.py": source}) == []


def test_a_library_ends_when_its_variable_is_cleared(severities):
    assert severities("duplicate-library", {"m.py": f"{LIBRARY}lib = None\n{LIBRARY}"}) == []


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("not any(op.has_kernel_for_dispatch_key(k) for k in keys)", []),
        ("all([not op.has_kernel_for_dispatch_key(k) for k in keys])", []),
        ("any(op.has_kernel_for_dispatch_key(k) for k in keys)", ["error"]),
    ],
)
def test_several_questions_to_the_dispatcher_guard(severities, test, expected):
    code = f"""{LIBRARY}lib.impl('f', abs)
op, keys = torch.ops.acme.f.default, [torch.DispatchKey.Meta, torch.DispatchKey.CompositeImplicitAutograd]
if {test}:
    lib.impl('f', lambda x, y: x, 'CPU')
"""
    assert severities("parameter-mismatch", {"a.py": code}) == expected


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("lib._destroy()", []), ("if again(): lib._destroy()", ["warning"] * 2), ("kept = lib", ["error"] * 2)],
)
def test_each_of_several_libraries_can_end(severities, ending, expected):
    body = f"  lib = Library('acme', 'FRAGMENT')\n  keep(lib.define('f() -> int'))\n  {ending}\n"
    code = HEAD + "".join(f"if True:\n{body}" for _ in range(3))
    assert severities("duplicate-def", {"a.py": code}) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("mode == 'a'", "mode == 'b'", []),
        ("'a' == mode", "mode in ('b', 'c')", []),
        ("mode not in ['a', 'b']", "mode == 'b'", []),
        ("mode in ('a', 'c')", "mode == 'a'", ["warning"]),
        ("mode == 'a'", "mode == 'a'", ["error"]),
        ("mode == 'a'", "other == 'b'", ["warning"]),
        ("mode != 'a'", "mode != 'b'", ["warning"]),
    ],
)
def test_a_variable_equals_one_text_at_most(severities, first, second, expected):
    arms = "".join(f"if {test}:\n    define('acme::f', '() -> ()')\n" for test in (first, second))
    assert severities("duplicate-def", {"a.py": f"{HEAD}mode, other = detect()\n{arms}"}) == expected


@pytest.mark.parametrize("second", ["first", "second"])
def test_a_collected_library_meets_no_later_one(severities, second):
    body = "():\n    lib = Library('acme', 'DEF')\n    lib.define('f() -> int')\n"
    code = f"{HEAD}def first{body}first()\n" + f"def second{body}" * (second == "second") + f"{second}()"
    assert severities("duplicate-def", {"a.py": code}) == []
    assert severities("duplicate-library", {}) == []
    assert severities("collected-library", {}) == ["error"] * len({"first", second})


@pytest.mark.parametrize(
    ("kind", "between", "rule", "expected"),
    [
        ("FRAGMENT", "", "duplicate-def", []),
        ("FRAGMENT", "kept = lib", "duplicate-def", ["error"]),
        # The new library is made while the variable still holds the old one.
        ("DEF", "", "duplicate-library", ["error"]),
    ],
)
def test_a_library_ends_when_another_takes_its_variable(severities, kind, between, rule, expected):
    code = f"lib = Library('acme', '{kind}')\nlib.define('f() -> int')\n"
    assert severities(rule, {"a.py": f"{HEAD}{code}{between}\n{code}"}) == expected
