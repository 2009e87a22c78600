"""The rules that read what a kernel does, and what its callers pass."""

import pytest

from tests.lint.rules.test_kernels import LIB, python_op, severities

MUTATION = "undeclared-mutation likely-mutation"


def operator(name, schema, function, key="CPU"):
    return f'lib.define("{name}{schema}")\nlib.impl("{name}", {function}, "{key}")\n'


def test_a_write_stands_once_on_its_argument_with_the_surest_chain(found):
    source = (
        "def fill(t): t.zero_()\n"
        + LIB
        + operator("f", "(Tensor x, Tensor y) -> ()", "lambda x, y: fill(y.contiguous())")
        + 'lib.impl("f", lambda x, y: fill(y), "CUDA")'
    )
    assert found(MUTATION, py=source) == ["error undeclared-mutation a.py:3"]
    (finding,) = found.diagnostics
    assert source.splitlines()[2][finding.location.column - 1 : finding.location.end_column - 1] == "Tensor y"
    assert (finding.argument, finding.assumptions) == ("y", ())
    assert [(each.location.line - 1, each.message) for each in finding.related] == [
        (5, "passed to `fill` as `t`"),
        (1, "written here"),
    ]


@pytest.mark.parametrize(
    ("schema", "kernel", "expected"),
    [
        ("(Tensor! t) -> ()", "lambda t: t.zero_()", ["error undeclared-mutation"]),
        (
            "(Tensor! t, bool w=True) -> ()",
            "lambda t, w=True: w and t.zero_()",
            ["warning undeclared-mutation"],
        ),
        ("(Tensor! t) -> ()", "lambda t: vendor(t)", ["warning undeclared-mutation"]),
        ("(Tensor! t) -> ()", "lambda t: None", ["warning likely-mutation"]),
        ("(Tensor t) -> Tensor", "lambda t: vendor(t)", ["warning likely-mutation"]),
        ("(Tensor t) -> Tensor", "lambda t: t + 1", []),
        ("(Tensor t) -> Tensor", "lambda t: torch.ops.n.outer(t)", []),
    ],
)
def test_an_operator_that_is_called_is_judged_by_its_body_before_its_schema(found, schema, kernel, expected):
    outer = operator("outer", "(Tensor x) -> ()", "lambda x: torch.ops.n.inner(x)")
    findings = found(MUTATION, py=LIB + outer + operator("inner", schema, kernel))
    assert [each.rpartition(" ")[0] for each in findings] == expected


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("functools.partial(kernel, inplace=False)", []),
        ("functools.partial(kernel, inplace=True)", ["error"]),
        ("make(False)", []),
        ("make(True)", ["error"]),
    ],
)
def test_a_flag_that_the_registration_fixes_rules_a_branch_out(found, kernel, expected):
    source = (
        "import functools\n"
        "def kernel(x, *, inplace): return (x.add_(1) if inplace else x) + 1\n"
        "def make(inplace): return lambda x: kernel(x, inplace=inplace)\n"
    )
    assert (
        severities(found(MUTATION, py=source + LIB + operator("f", "(Tensor x) -> Tensor", kernel)))
        == expected
    )


@pytest.mark.parametrize(
    ("body", "expected"), [("x.sum()", []), ("vendor(out)", ["warning"]), ("vendor(x)", [])]
)
def test_a_name_counts_only_where_the_argument_escapes(found, body, expected):
    source = python_op("(Tensor x, Tensor out) -> Tensor", "x, out", body)
    assert severities(found(MUTATION, py=source)) == expected


@pytest.mark.parametrize(
    ("name", "kernel", "expected"),
    [
        ("sin", "lambda x: x.sin_()", ["warning", "error"]),
        ("_copy_from", "lambda x, dst, wait=False: dst.copy_(x)", []),
        ("dropout", "lambda x, p, train: x", []),
        ("native_batch_norm", "lambda x, w, b, mean, *rest: g(mean.add_(1))", []),
    ],
)
def test_a_backend_may_do_what_pytorchs_own_kernel_does(found, name, kernel, expected):
    source = f'lib = Library("aten", "IMPL")\nlib.impl("{name}", {kernel}, "PrivateUse1")'
    assert sorted(severities(found("undeclared-mutation undeclared-alias", py=source))) == sorted(expected)


@pytest.mark.parametrize(
    ("schema", "result", "key", "expected"),
    [
        ("(Tensor! x, Tensor y) -> Tensor", "x", "CPU", ["x"]),
        ("(Tensor x, Tensor y) -> (Tensor, Tensor)", "x, y[0]", "Meta", ["x", "y"]),
        ("(Tensor(a) x, Tensor y) -> (Tensor(a), Tensor)", "x, y", "CPU", ["y"]),
        ("(Tensor x, Tensor y) -> Tensor[]", "[x + 1, y]", "CPU", ["y"]),
    ],
)
def test_each_returned_argument_is_a_finding(found, schema, result, key, expected):
    found("undeclared-alias", py=python_op(schema, "x, y", f"return {result}", key=key))
    assert [each.argument for each in found.diagnostics] == expected


@pytest.mark.parametrize(
    ("results", "body", "expected"),
    [
        ("(Tensor, Tensor)", ["return x + 1, x + 2"], []),
        ("(Tensor, Tensor)", ["return [x + 1, x + 2]"], []),
        ("(Tensor, Tensor)", ["return x.sort()"], []),
        ("(Tensor, Tensor)", ["return x + 1"], ["error"]),
        ("(Tensor, Tensor)", ["x + 1"], ["error"]),
        ("(Tensor, Tensor)", ["if n: return x + 1", "return x + 1, x + 2"], ["warning"]),
        ("(Tensor, Tensor)", ["if n: return x + 1, x + 2"], []),
        ("Tensor", ["return x + 1, x + 2"], ["error"]),
        ("Tensor", ["x + 1"], ["warning"]),
        ("Tensor", ["raise NotImplementedError"], []),
        ("Tensor", ["..."], []),
        ("Tensor?", ["return None"], []),
        ("Tensor[]", ["return x + 1, x + 2"], []),
        ("()", ["return x + 1"], ["error"]),
        ("()", ["return vendor(x)"], []),
    ],
)
def test_returns_are_counted(found, results, body, expected):
    source = python_op(f"(Tensor x, int n) -> {results}", "x, n", *body)
    assert severities(found("return-mismatch", py=source)) == expected


@pytest.mark.parametrize(
    ("gradients", "expected"),
    [
        ("g, g, None", []),
        ("g, g, None, None", []),
        ("g, g", ["warning"]),
        ("(g,)", ["error"]),
        ("g, g, None, g", ["error"]),
        ("g", []),
    ],
)
def test_a_backward_returns_a_gradient_for_each_positional_argument(found, gradients, expected):
    source = python_op("(Tensor x, Tensor y, int n=1, *, bool b=False) -> Tensor", "*a, **k", "return g()")
    source += (
        f'def backward(context, g): return {gradients}\ntorch.library.register_autograd("n::f", backward)'
    )
    assert severities(found("return-mismatch", py=source)) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("torch.ops.n.f(x, 1)", []),
        ("torch.ops.n.f(x, 1, out=x)", []),
        ("torch.ops.n.f.default(x, 1, out=x)", ["error"]),
        ("torch.ops.n.f(x)", ["error"]),
        ("torch.ops.n.f(x, *rest)", []),
        ("torch.ops.n.f(x, 1, 2, *rest)", ["error"]),
        ("torch.ops.n.f(x, 1, x=x)", ["error"]),
        ("with pytest.raises(RuntimeError): torch.ops.n.f(x)", []),
        ("self.assertRaises(RuntimeError, lambda: torch.ops.n.f(x))", []),
        ("try: torch.ops.n.f(x)\nexcept RuntimeError: pass", []),
        ("torch.ops.aten.sin(x, x, x)", ["error"]),
        ("with TestCase().assertRaisesRegex(RuntimeError, 'n'): torch.ops.n.f(x)", []),
        ("if len(torch.ops.n.f.default._schema.arguments) == 1: torch.ops.n.f(x)", []),
        ("print(torch.ops.n.f.default._schema)\nif x.ndim == 1: torch.ops.n.f(x)", ["error"]),
        ("torch.ops.other.f(x)", []),
    ],
)
def test_a_call_must_fit_an_overload(found, call, expected):
    defs = (
        'lib.define("f(Tensor x, int n) -> ()")\nlib.define("f.out(Tensor x, int n, *, Tensor! out) -> ()")\n'
    )
    assert severities(found("call-mismatch", py=LIB + defs + call)) == expected


@pytest.mark.parametrize(
    ("schema", "callers"),
    [
        ("f(Tensor x, int m, int n, int k=0)", [(3, "fails"), (4, "fails")]),
        ("f(Tensor x, int count, int m=0)", [(4, "fails")]),
        ("f(Tensor x, int m=0, int n=0)", [(3, "now passes n as m")]),
        ("g(Tensor x, int n, int m=0)", [(3, "fails"), (4, "fails")]),
    ],
)
def test_a_breaking_change_lists_the_calls_that_it_breaks(found, schema, callers):
    source = LIB + 'lib.define("{} -> ()")\ntorch.ops.n.f(x, 1)\ntorch.ops.n.f(x, n=1)\ntorch.ops.n.f()'
    before = {"py": source.format("f(Tensor x, int n, int m=0)")}
    found("incompatible-schema removed-operator", py=source.format(schema), before=before)
    (finding,) = found.diagnostics
    calls = [each for each in finding.related if each.message.startswith("this call")]
    assert [(e.location.line - 1, e.message[10:].partition(":")[0]) for e in calls] == callers


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ("out.copy_(x)", "it writes to out"),
        ("vendor(x)", "no write was seen, and x could not be followed to the end"),
        ("out.zero_(); x.zero_()", None),
    ],
)
def test_a_blanket_mutation_lists_the_writes(found, body, seen):
    source = f'@custom_op("n::f", mutates_args="unknown")\ndef f(out: Tensor, x: Tensor) -> None:\n    {body}'
    found("blanket-mutation", py=source)
    assert [each.message.partition(": ")[2] for each in found.diagnostics] == ([seen] if seen else [])


@pytest.mark.parametrize(
    ("key", "body", "expected"),
    [
        ("CompositeImplicitAutograd", "k[(1,)](x)", ["warning"]),
        ("CompositeImplicitAutograd", "torch.library.wrap_triton(k)[(1,)](x)", []),
        ("Autograd", "x.data_ptr()", ["warning"]),
        ("Meta", "x.view(-1).data_ptr()", ["warning"]),
        ("Meta", "if not x.is_meta: x.data_ptr()", []),
        ("CUDA", "k[(1,)](x)", []),
    ],
)
def test_tracing_has_no_data(found, key, body, expected):
    source = "import triton\n@triton.jit\ndef k(p): pass\n" + python_op(
        "(Tensor x) -> ()", "x", body, key=key
    )
    assert severities(found("traced-data-access", py=source)) == expected


@pytest.mark.parametrize(
    ("rule", "body", "key", "words"),
    [
        ("undeclared-mutation", "dest.zero_(); return dest + 1;", "CPU", "writes to dest (_1),"),
        ("undeclared-alias", "return dest;", "CPU", "returns dest (_1),"),
        ("traced-data-access", "return dest + *dest.data_ptr<float>();", "Autograd", "data of dest (_1),"),
    ],
)
def test_an_inferred_argument_goes_by_its_parameter(found, rule, body, key, words):
    source = f"""at::Tensor f(int64_t, at::Tensor const& dest) {{ {body} }}
TORCH_LIBRARY(n, m) {{ m.def("f", torch::dispatch(c10::DispatchKey::{key}, f)); }}"""
    found(rule, cpp=source)
    (finding,) = found.diagnostics
    assert words in finding.message
