"""Imports the callables that registries name as `python:` and `backward:`. This runs the user's code."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import reduce, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from opreg.dispatcher.records import Registered
from opreg.runtime.errors import NotRunnableError


def import_kernel(reference: str, registered: Registered) -> Callable[..., Any]:
    """The callable that a kernel names as `module:callable`."""
    name, _, path = reference.partition(":")
    root = registered.kernel.python_root
    problem = f"{registered.origin.location}: cannot use {reference}"
    try:
        found: Any = reduce(getattr, path.split("."), _module(name, root))
    except (Exception, SystemExit) as error:
        is_absent = isinstance(error, ModuleNotFoundError) and root
        help = f"modules are looked for in {root}, then on Python's path" if is_absent else None
        raise NotRunnableError(f"{problem}: {type(error).__name__}: {error}", help=help) from error
    if not callable(found):
        raise NotRunnableError(f"{problem}: it is a {type(found).__name__}, which cannot be called")
    is_local = root and PathFinder.find_spec(name.partition(".")[0], [os.path.abspath(root)])
    return _with_siblings(found, os.path.abspath(root)) if root and is_local else found


def _with_siblings(function: Callable[..., Any], folder: str) -> Callable[..., Any]:
    """The folder is on Python's path only while its code runs, so it hides no module from anyone else."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        sys.path.insert(0, folder)
        try:
            return function(*args, **kwargs)
        finally:
            sys.path.remove(folder)

    if setup_context := getattr(function, "setup_context", None):
        vars(run)["setup_context"] = _with_siblings(setup_context, folder)
    return run


def _module(name: str, root: str | None) -> ModuleType:
    folder, top = os.path.abspath(root or "."), name.partition(".")[0]
    spec = PathFinder.find_spec(top, [folder]) if root else None
    if spec is None:
        return import_module(name)
    loaded = getattr(sys.modules.get(top), "__spec__", spec)
    # A bare folder never hides a module, here as on Python's path.
    is_taken = spec.origin and (loaded is None or loaded.origin != spec.origin)
    module: ModuleType = _with_siblings(import_module, folder)(
        f"{_package_for(folder)}.{name}" if is_taken else name
    )
    return module


def _package_for(folder: str) -> str:
    """The folder as a package, so that two registries can each have their own `kernels.py`."""
    name = f"_opreg_kernels_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [folder]
        sys.modules[name] = module_from_spec(spec)
    return name
