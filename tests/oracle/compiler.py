"""Asks the compiler and PyTorch about many kernels at once, since parsing PyTorch's headers takes seconds."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

HEADER = """#include <torch/library.h>
#include <torch/custom_class.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/Generator.h>
#include <c10/util/MaybeOwned.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <any>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <span>
#include <variant>
struct Bag : torch::CustomClassHolder {};
struct Plain { int64_t value; };
enum class Mode { fast, slow };
static auto bag = torch::class_<Bag>("probe", "Bag");
"""
STABLE_HEADER = """#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
#include <ATen/core/Tensor.h>
#include <map>
namespace acme { enum class Mode { fast, slow }; }
"""

_REPORT = """
import ctypes, json, os, sys, torch
library = ctypes.CDLL(sys.argv[1])
library.attempt.restype = ctypes.c_char_p
print(json.dumps([library.attempt(number).decode() for number in range(int(sys.argv[2]))]), flush=True)
os._exit(0)
"""


class Compiler:
    """`python` has the PyTorch to ask. A case is one line of C++, in which `@` makes names unique."""

    def __init__(self, folder, python=None):
        self._folder, self._python = Path(folder), python or sys.executable
        if python:
            (self._torch,) = Path(python).parents[1].glob("lib/*/site-packages/torch")
        else:
            self._torch = Path(find_spec("torch").origin).parent

    def has_header(self, name):
        return (self._torch / "include" / name).exists()

    def rejected(self, header, cases):
        """Those that do not compile.

        A template's error is reported for its first user only, so the others are compiled again.
        """
        left, found = list(cases), set()
        while left:
            errors = self._compile(header, left, "-fsyntax-only").stderr
            first = header.count("\n") + 1
            lines = re.findall(r"^cases\.cpp:(\d+):\d+: +(?:error|required from)", errors, re.MULTILINE)
            if not (failed := {left[int(line) - first] for line in lines if int(line) >= first}):
                assert "error" not in errors, errors[:3000]
                break
            found |= failed
            left = [case for case in left if case not in failed]
        return found

    def outcomes(self, header, cases):
        """Each case defines `std::string case@()`. Its result, or `!` and what it throws."""
        calls = ", ".join(f"case{number}" for number in range(len(cases)))
        attempt = f"""extern "C" const char* attempt(int number) {{
            static std::string (*cases[])() = {{{calls}}};
            static std::string result;
            try {{ result = cases[number](); }}
            catch (std::exception& e) {{ result = "!"; result += e.what(); }}
            return result.c_str();
        }}"""
        command = [
            self._python,
            "-I",
            "-c",
            _REPORT,
            self.library(header, [*cases, attempt]),
            str(len(cases)),
        ]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def library(self, header, cases=()):
        """The path of a shared library."""
        link = ("-shared", "-fPIC", "-o", "cases.so", f"-L{self._torch / 'lib'}", "-ltorch_cpu", "-lc10")
        built = self._compile(header, cases, *link)
        assert built.returncode == 0, built.stderr[:3000]
        return self._folder / "cases.so"

    def _compile(self, header, cases, *options):
        lines = (case.replace("@", str(number)) for number, case in enumerate(cases))
        (self._folder / "cases.cpp").write_text(header + "\n".join(lines) + "\n")
        # Wheels before 2.7 use the old ABI of the standard library, and say so in their CMake file.
        config = (self._torch / "share/cmake/Torch/TorchConfig.cmake").read_text()
        abi = re.findall(r"-D_GLIBCXX_USE_CXX11_ABI=\d", config)
        flags = [
            "-std=c++20",
            "-w",
            "-O0",
            "-ftemplate-backtrace-limit=0",
            "-fno-diagnostics-show-caret",
            *abi,
        ]
        command = ["g++", *flags, f"-I{self._torch / 'include'}", "cases.cpp", *options]
        return subprocess.run(command, cwd=self._folder, capture_output=True, text=True, check=False)
