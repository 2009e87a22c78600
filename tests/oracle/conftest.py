"""Tests against real PyTorch. Without it they are left out, unless OPREG_REQUIRE_TORCH is set."""

import os
from importlib.util import find_spec

if find_spec("torch") is None:
    if os.environ.get("OPREG_REQUIRE_TORCH"):
        raise RuntimeError("OPREG_REQUIRE_TORCH is set, and PyTorch is not installed")
    collect_ignore_glob = ["*"]
