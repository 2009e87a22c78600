"""What a file or folder is, by its name."""

import os
import re
from collections.abc import Container
from typing import Literal

Language = Literal["c++", "python"]
Kind = Literal["c++", "python", "yaml"]

_CPP_SUFFIXES = "cpp cc cxx c++ cppm ccm cxxm c++m ixx cu hip mm sycl h hh hpp hxx h++ cuh inc inl ipp tpp"
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_CPP_SUFFIXES.split(), "c++"),
    "py": "python",
    "yaml": "yaml",
    "yml": "yaml",
}

_TEST_FOLDER = re.compile(r"tests?|unit_?tests?|benchmarks?|bench", re.IGNORECASE)
_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.(py|cpp|cc|cxx|cu)")
_FOREIGN_FOLDER = re.compile(
    r"_?(third|3rd)[-_]?party|_?vendor(ed)?|_deps|node_modules|(site|dist)-packages|__pycache__",
    re.IGNORECASE,
)
_BUILD_FOLDER = re.compile(r"_?build|dist|(cmake-build|bazel)-.*|.*\.egg-info")
_GENERATED_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")


def kind_of(name: str) -> Kind | None:
    _, dot, suffix = name.rpartition(".")
    return _KINDS.get(suffix.lower()) if dot else None


def is_test_folder(name: str) -> bool:
    return bool(_TEST_FOLDER.fullmatch(name))


def is_test_file(name: str) -> bool:
    return bool(_TEST_FILE.fullmatch(name))


def is_left_out_folder(parent: str, name: str) -> bool:
    if is_test_folder(name) or _FOREIGN_FOLDER.fullmatch(name):
        return True
    # A package may well be called `dist`.
    return bool(_BUILD_FOLDER.fullmatch(name)) and not os.path.exists(f"{parent}{name}/__init__.py")


def holds_foreign_files(folder: str, names: Container[str]) -> bool:
    """Whether a folder with these entries is an environment, a build tree or a Git submodule."""
    if ".git" in names and os.path.isfile(folder + ".git"):
        return True
    return any(mark in names for mark in _GENERATED_FOLDER_MARKS)
