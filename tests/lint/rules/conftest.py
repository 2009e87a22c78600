import itertools

import pytest

from tests.lint.rules.examples import brief, lint


@pytest.fixture
def found(tmp_path):
    """Lints files, given as `py=`, `cpp=`, `b_cpp=` and so on, with the named or the default rules."""
    numbers = itertools.count()

    def run(rules=None, *, before=None, required_backends=(), torch="2.16", toml=None, **texts):
        files = _named(texts) | ({"pyproject.toml": f"[tool.opreg]\n{toml}\n"} if toml else {})
        folder = tmp_path / str(next(numbers))
        options = {
            "before": before and _named(before),
            "required_backends": required_backends,
            "torch": torch,
        }
        run.diagnostics = lint(folder, files, rules and rules.split(), **options)
        return brief(run.diagnostics)

    return run


def _named(texts):
    return {name.replace("_", ".") if "_" in name else f"a.{name}": text for name, text in texts.items()}
