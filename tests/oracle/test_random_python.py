"""opreg and the installed PyTorch agree on generated Python programs."""

import sys

from tests.oracle.random_python import Sample


def test_refusals_schemas_and_kernels():
    _, refused, reports = Sample(500).compare(sys.executable)
    assert not reports, "\n\n".join(reports[:5])
    assert 100 < refused < 400
