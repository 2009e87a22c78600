"""A file that the first release opened must open for good, so no limit of a stored format may fall."""

import pytest

from opreg.analysis import registry_files
from opreg.readers import registry, yaml_nodes
from opreg.readers.registry import fields
from opreg.schema import defaults, tokens, type_parser


@pytest.mark.parametrize(
    ("limit", "released"),
    [
        (yaml_nodes.MAX_BYTES, 64 * 2**20),
        (yaml_nodes.MAX_DEPTH, 64),
        (yaml_nodes.MAX_NODES, 5_000_000),
        (registry_files.MAX_INCLUDE_DEPTH, 64),
        (fields.MAX_DIAGNOSTICS, 1000),
        (tokens.MAX_SCHEMA_BYTES, 64 * 1024),
        (type_parser.MAX_NESTING, 64),
        (type_parser.MAX_UNION_TYPES, 256),
        (defaults.MAX_REPEATED, 65_536),
    ],
)
def test_no_limit_has_fallen(limit, released):
    assert limit >= released


def test_a_registry_of_nearly_five_million_nodes_and_half_a_million_entries_is_read_whole():
    """Aliases and classes, the cheapest entries, keep this quick."""
    library = f"{{kind: fragment, namespace: a, classes: [{'C, ' * 999}]}}"
    text = f"x-a: &a {library}\nx-padding: [{'*a, ' * 4400}]\nlibraries: [{'*a, ' * 500}]"
    reading = registry.read("large.yaml", text.encode()).reading
    assert (len(reading.declarations), reading.diagnostics) == (500_000, ())


def test_a_configuration_has_no_size_limit(write, opreg_cli):
    write("pyproject.toml", f"#{' ' * 17 * 2**20}\n[tool.opreg]\ntorch = '2.14'\n")
    write("ops.yaml", "libraries: [{kind: def, namespace: a}]")
    assert opreg_cli("lint", "ops.yaml", "--format", "json").json["torch"] == "2.14"


def test_a_baseline_has_no_size_limit(write, opreg_cli):
    write("ops.yaml", "libraries: [{kind: def, namespace: a}, {kind: def, namespace: a}]")
    entry = '{"path": "ops.yaml", "rule": "duplicate-library"}'
    write("accepted.json", " ".join(['{"version": 1,', " " * 2**28, f'"entries": [{entry}]}}']).encode())
    assert opreg_cli("lint", "ops.yaml").status == 1
    assert opreg_cli("lint", "ops.yaml", "--baseline", "accepted.json").status == 0
