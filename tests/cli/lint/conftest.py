import pytest

# A duplicate-def error on line 6, and a missing-kernel warning on line 7.
FAULTY = """\
libraries:
  - kind: def
    namespace: acme
    ops:
      - {schema: f(Tensor x) -> Tensor, impl: {kernel: f}}
      - f(Tensor x) -> Tensor
      - g(Tensor x) -> Tensor
"""
ERROR, WARNING = "error duplicate-def ops.yaml:6", "warning missing-kernel ops.yaml:7"


@pytest.fixture
def faulty(write):
    return write("ops.yaml", FAULTY)


@pytest.fixture
def configure(write):
    return lambda text: write("pyproject.toml", f"[tool.opreg]\n{text}")


@pytest.fixture
def found(opreg_cli):
    """The findings of `opreg lint`, as `severity rule path:line`."""

    def lint(*arguments):
        result = opreg_cli("lint", "--format", "json", *arguments)
        assert result.status != 2, result.err
        return ["{severity} {rule} {path}:{line}".format(**each) for each in result.json["diagnostics"]]

    return lint
