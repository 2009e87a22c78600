"""Starting Python processes in a folder whose code must not run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def safe_imports() -> Iterator[None]:
    """A spawned process starts as `python -c`, which would import a `signal.py` from the current folder.

    The setting ends with the block, as the scripts that `record` runs do import their neighbours.
    """
    before = os.environ.get(_SAFE_PATH)
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_SAFE_PATH, None)
        else:
            os.environ[_SAFE_PATH] = before
