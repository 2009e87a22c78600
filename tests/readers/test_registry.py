import json
import random
import textwrap
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

from opreg.model.declarations import DefDecl, ImplDecl
from opreg.readers import registry, yaml_nodes
from opreg.readers.registry import document, libraries

EXAMPLES = sorted((Path(__file__).parents[2] / "registries" / "examples").rglob("*.yaml"))
JSON_SCHEMA = json.loads(files("opreg_registries").joinpath("registry.schema.json").read_text())
CLEAN = """\
version: 1
torch: 2.10
libraries:
  - kind: def  # größe 大
    namespace: acme
    ops:
      - scale(Tensor x) -> Tensor
      - schema: "fill_(Tensor(a!) x) -> ()"
    impls: [scale]
"""
LIBRARY = "libraries:\n- kind: def\n  namespace: n\n"


def read(content):
    return registry.read(
        "r.yaml", content if isinstance(content, bytes) else textwrap.dedent(content).encode()
    )


def faults(content):
    return [
        (d.location.line, d.location.column, f"{d.message} | {d.help}")
        for d in read(content).reading.diagnostics
    ]


def test_an_unquoted_version_stays_text():
    assert read(CLEAN).torch.text == "2.10"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.rstrip().encode(),
        f"{CLEAN}---\n".encode(),
        f"{CLEAN}...\n".encode(),
    ],
)
def test_files_as_people_save_them(content):
    assert read(content) == read(CLEAN)


def test_anchors_merge_keys_empty_sections_and_other_spellings():
    file = read("""\
        x-cpu: &cpu {key: CPU, convention: BOXED}
        libraries:
          - kind: TORCH_LIBRARY_IMPL
            namespace: n
            ops:
            impls:
              - {<<: *cpu, op: f}
              - {op: g, key: CUDA, <<: [*cpu]}
        """)
    assert not file.reading.diagnostics
    library, first, second = file.reading.declarations
    assert (library.kind, first.key, second.key, second.kernel.convention) == ("IMPL", "CPU", "CUDA", "boxed")


def test_an_entrys_place_is_its_source_else_its_librarys_else_its_line():
    file = registry.read(
        "sub/r.yaml",
        b"libraries:\n"
        b"- {kind: impl, namespace: n, source: 'a.cpp:1', impls: [f, {op: g, source: '../b.cpp:2'}]}\n"
        b"- {kind: impl, namespace: n, impls: [h, {op: i, debug: label}]}",
    )
    origins = [each.origin for each in file.reading.declarations if isinstance(each, ImplDecl)]
    assert [each.place for each in origins] == ["a.cpp:1", "../b.cpp:2", "sub/r.yaml:3", "label"]
    assert [str(each.source) for each in origins[:2]] == ["sub/a.cpp:1", "b.cpp:2"]
    assert [each.location.line for each in origins] == [2, 2, 3, 3]


@pytest.mark.parametrize(
    ("content", "line", "column", "words"),
    [
        ("libraries: [", 2, 1, "not valid YAML"),
        ("libraries:\n\t- kind: def", 2, 1, "tab"),
        ("libraries:\n  - kind: def\n  \tnamespace: n", 3, 3, "tab"),
        (f'{LIBRARY}  ops:\n  - "f() -> ()\n  - g() -> ()\n', 5, 5, "quoted scalar"),
        (b"# caf\xc3\xa9 caf\xe9\nlibraries:", 1, 11, "0xE9 is not valid UTF-8"),
        ("# é\nlibraries: \x01", 2, 12, "U+0001"),
        ("version:\xa01\nlibraries: []", 1, 9, "no-break space"),
        ("a: *nowhere", 1, 4, "no anchor"),
        ("a: &loop [*loop]", 1, 11, "no anchor"),
        ("version: 1\n---\nversion: 1", 3, 1, "second YAML document"),
        ("- a", 1, 1, "must be a mapping"),
        ("version: 2\nfuture: 1", 1, 10, "upgrade opreg"),
        ("version: 2.16", 1, 10, "goes in `torch:`"),
        ("librarys: []", 1, 1, "did you mean libraries?"),
        ("libraries: 5", 1, 12, "must be a list"),
        ("builtins: maybe", 1, 11, "true or false"),
        ("libraries:\n- namespace: n", 2, 3, "no `kind`"),
        ("libraries:\n- {kind: fragmnet, namespace: n}", 2, 10, "did you mean fragment?"),
        ("libraries:\n- {kind: def, namespace: my-ops}", 2, 26, "cannot be a namespace"),
        (f"{LIBRARY}  kind: def", 4, 3, "given twice"),
        (f"{LIBRARY}  key: [CPU]", 4, 8, "must be text"),
        (f"{LIBRARY}  ops: [{{tags: [core]}}]", 4, 9, "needs `schema`"),
        (f"{LIBRARY}  ops: [f(int a, int b) -> int]", 4, 9, "in quotes"),
        (f"{LIBRARY}  ops: [f(int[] a) -> int]", 4, 14, "in quotes"),
        (f"{LIBRARY}  ops:\n  - {{schema: f(int a, int b) -> int}}", 5, 5, "in quotes"),
        (f'{LIBRARY}  ops:\n  - f(str s="a: b") -> int', 5, 5, "in quotes"),
        (f"{LIBRARY}  impls: [{{op: f, python: numpy.add}}]", 4, 27, "`numpy:add`"),
        (f"{LIBRARY}  impls: [{{op: f, then: return, backward: 'a:b'}}]", 4, 25, "takes no `then`"),
        (f"{LIBRARY}  fallback: {{op: f}}", 4, 14, "no field `op`"),
        ("snapshot: {torch: '2.9'}", 1, 11, "damaged"),
    ],
)
def test_bad_input_gets_one_located_message(content, line, column, words):
    ((found_line, found_column, message),) = faults(content)
    assert (found_line, found_column) == (line, column)
    assert words in message


def test_one_run_reports_every_fault_and_keeps_the_sound_entries():
    file = read(
        f"{LIBRARY}  ops:\n  - {{schema: 'f() -> ()', tag: x}}\n  - g() -> ()\n  impls: "
        f"[{{op: g, then: stop}}]"
    )
    assert [each.location.line for each in file.reading.diagnostics] == [5, 7]
    assert [each.schema for each in file.reading.declarations if isinstance(each, DefDecl)] == ["g() -> ()"]


def alias_bomb():
    levels = "".join(f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9))
    return f"x-0: &a0 [a]\n{levels}"


def alias_tower():
    return "x-0: &a0 [a]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "[" * 100_000, "64 levels"),
        (lambda: "- " * 100_000, "64 levels"),
        (alias_tower, "64 levels"),
        (alias_bomb, "5,000,000 YAML nodes"),
        (lambda: b"#" * (yaml_nodes.MAX_BYTES + 1), "64 MiB"),
    ],
)
def test_limits_are_named(make, limit):
    (diagnostic,) = read(make()).reading.diagnostics
    assert diagnostic.rule == "over-limit" and limit in diagnostic.message


@pytest.mark.parametrize(("items", "lines"), [(1197, []), (1198, [1199]), (3000, [1199])])
def test_the_first_node_over_the_limit_is_named(monkeypatch, items, lines):
    monkeypatch.setattr(yaml_nodes, "MAX_NODES", 1200)
    diagnostics = read("x-list:\n" + "- a\n" * items).reading.diagnostics
    assert [each.location.line for each in diagnostics if each.rule == "over-limit"] == lines


def test_comments_for_opreg_are_found_outside_text_only():
    file = read(
        f"# opreg: ignore[a]\n{LIBRARY}  ops:\n  - 'f(str s=\"# opreg: no\") -> ()'  # opreg: ignore[b]\n"
    )
    found = [(each.text, each.location.line, each.own_line) for each in file.reading.comments]
    assert found == [("opreg: ignore[a]", 1, True), ("opreg: ignore[b]", 6, False)]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_fit_the_json_schema(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), JSON_SCHEMA)


def test_the_json_schema_has_the_readers_fields():
    definitions = JSON_SCHEMA["definitions"]
    for described, fields in [
        (JSON_SCHEMA, document.TOP_FIELDS),
        (definitions["library"], libraries.LIBRARY_FIELDS),
        (definitions["op"], libraries.OP_FIELDS),
        (definitions["op"]["properties"]["impl"], libraries.KERNEL_FIELDS),
        (definitions["impl"], libraries.IMPL_FIELDS),
        (definitions["fallback"], libraries.FALLBACK_FIELDS),
    ]:
        assert set(described["properties"]) == set(fields)


def mutated_registry(rng):
    text = rng.choice(EXAMPLES).read_text()
    pieces = [
        *"[]{}:,-?&*!|>'\"#\t\n é",
        "<<: ",
        "&a ",
        "*a",
        "null",
        "fallback: ",
        "impl: ",
        "fake: true",
        "_",
        "::",
    ]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text))
        source = rng.randrange(len(text))
        inserted = rng.choice([rng.choice(pieces), text[source : source + rng.randint(1, 40)], ""])
        text = text[:at] + inserted + text[at + rng.choice([0, 0, 1, 5, 30]) :]
    return text


def test_mutated_registries_never_crash_and_every_fault_has_a_place(write, opreg_cli, fuzz_rounds):
    for seed in range(fuzz_rounds(150)):
        text = mutated_registry(random.Random(seed))
        result = opreg_cli("load", write("r.yaml", text.encode()), "--no-builtins", "--format", "json")
        assert result.status in (0, 1), (seed, result.err)
        assert all(1 <= each["line"] <= text.count("\n") + 2 for each in result.json["diagnostics"]), seed


@pytest.mark.parametrize("fault", ["keys: CUDA", "key: [CPU, CUDA]"])
def test_a_kernel_whose_key_is_unknown_does_not_become_a_composite(fault):
    file = read(f"libraries: [{{kind: impl, namespace: n, {fault}, impls: [f, {{op: g, key: CPU}}]}}]")
    assert [each.operator for each in file.reading.declarations if isinstance(each, ImplDecl)] == ["g"]
