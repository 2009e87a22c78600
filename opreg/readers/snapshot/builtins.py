"""The records of PyTorch's own registrations, from the text that its dumps show."""

import re
from functools import lru_cache

from opreg.diagnostics import Location, Origin
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.records import Registered

# The second is where PyTorch 2.4 says that every Python library was made.
_PYTHON_PLACES = (".py", "dev/null")


def builtin_kernel(key: str, kernel: Kernel, origin: Origin) -> Registered:
    from_python = origin.location.path.endswith(_PYTHON_PLACES)
    return Registered(key, kernel, origin, builtin=True, python_key=key if from_python else None)


@lru_cache(maxsize=8192)
def builtin_origin(debug: str) -> Origin:
    """PyTorch's own place, without the snapshot's path: the base is the same wherever its file lies."""
    if place := re.fullmatch(r"registered at (.+):(0|[1-9][0-9]{0,8})", debug):
        return Origin(Location(place[1], int(place[2])))
    return Origin(Location("PyTorch"), label=debug)
