"""One operator of a bundled PyTorch, with and without a small registry."""

from pathlib import Path

from opreg.analysis.bases import bundled_versions
from tests.benchmarks.processes import OPREG, cold, warm

EXTENSION = str(Path(__file__).parents[2] / "registries" / "examples" / "extension.yaml")
QUERIES = {
    "dispatch": ["dispatch", "aten::add.Tensor", "--keys", "CUDA,AutogradCUDA"],
    "dump-state --table": ["dump-state", "aten::linear", "--table"],
    "dispatch with a registry": ["dispatch", "acme::scale", "-r", EXTENSION],
    "dump-state with a registry": ["dump-state", "acme::scale", "-r", EXTENSION],
}


def measure():
    costs = {name: warm([OPREG, *arguments]) for name, arguments in QUERIES.items()}
    rows = [(f"{name}, warm", each.ratio, 0.10) for name, each in costs.items()]
    rows.append(("the same, most MiB", max(each.mib for each in costs.values()), 60))
    first = max(cold([OPREG, *QUERIES["dispatch"], "--torch", each]).ratio for each in bundled_versions())
    rows.append(("dispatch, first run, slowest release", first, 0.15))
    first = cold([OPREG, *QUERIES["dispatch with a registry"]]).ratio
    rows.append(("dispatch with a registry, first run", first, 1.0))
    return rows
