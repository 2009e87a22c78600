"""What a file or folder is, by its name."""

import re
from typing import Literal

Language = Literal["c++", "python"]
Kind = Literal["c++", "python", "yaml", "patch"]
LANGUAGES: tuple[Language, ...] = ("c++", "python")

_COMPILED_SUFFIXES = "cpp cc cxx c++ cppm ccm cxxm c++m ixx cu hip mm sycl"
_CPP_SUFFIXES = f"{_COMPILED_SUFFIXES} h hh hpp hxx h++ cuh inc inl ipp tpp"
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_CPP_SUFFIXES.split(), "c++"),
    "py": "python",
    "yaml": "yaml",
    "yml": "yaml",
    "patch": "patch",
    "diff": "patch",
}

_TEST_FOLDER = re.compile(r"tests?|unit_?tests?|benchmarks?|bench", re.IGNORECASE)
_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.(py|cpp|cc|cxx|cu)")
_FOREIGN_FOLDER = re.compile(
    r"_?(third|3rd)[-_]?party|_?vendor(ed)?|_deps|node_modules|(site|dist)-packages|__pycache__",
    re.IGNORECASE,
)
_BUILD_FOLDER = re.compile(r"_?build|dist|_downloads|(cmake-build|bazel)-.*|.*\.egg-info")
"""Sphinx copies a project's examples into `_downloads`."""


def kind_of(name: str) -> Kind | None:
    _, dot, suffix = name.rpartition(".")
    return _KINDS.get(suffix.lower()) if dot else None


def is_compiled(name: str) -> bool:
    """Whether it is a C++ source file, and not a header."""
    return name.rpartition(".")[2].lower() in _COMPILED_SUFFIXES.split()


def is_test_folder(name: str) -> bool:
    return bool(_TEST_FOLDER.fullmatch(name))


def is_test_file(name: str) -> bool:
    return bool(_TEST_FILE.fullmatch(name))


def is_foreign_folder(name: str) -> bool:
    return bool(_FOREIGN_FOLDER.fullmatch(name))


def is_build_folder(name: str) -> bool:
    return bool(_BUILD_FOLDER.fullmatch(name))
