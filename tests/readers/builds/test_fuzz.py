"""Random and damaged build files give a reading that names only real files, and that the cache can store."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from msgspec import msgpack

from opreg.model.builds import BuildReading
from opreg.project.compilations import plan_compilations
from opreg.readers.builds import cmake, compile_commands, setup_script
from tests.readers.builds.programs import PROGRAMS
from tests.readers.builds.test_setup_script import HEAD

ATOMS = (
    *("s", "x", "e", "g", "'a.cpp'", "'src/x.cu'", "'src'", "'*.cpp'", "'**'", "''", "'/'", "'..'", "'['"),
    *("'-DA=1'", "'-Isrc'", "'pkg._C'", r"'\0'", r"'\ud800'", "None", "True", "0", "-1", "()", "{}"),
    *("__file__", "os.getenv('A')", "torch.version.hip", "Path('src')", "('A', 1)", "['b.cpp', 'c.cpp']"),
    "CppExtension",
)
FUNCTIONS = (
    *("os.path.join", "os.path.dirname", "os.path.abspath", "os.path.relpath", "os.path.exists", "os.walk"),
    *("os.path.splitext", "os.path.isabs", "os.listdir", "os.fspath", "glob.glob", "Path", "str", "list"),
    *("set", "sorted", "filter", "map", "dict", "len", "zip", "CUDAExtension", "setup", "g"),
)
ATTRIBUTES = (
    *("parent", "parents", "name", "stem", "glob", "rglob", "resolve", "relative_to", "with_suffix"),
    *("iterdir", "joinpath", "append", "extend", "remove", "pop", "difference", "values", "split", "format"),
    *("join", "sources", "define_macros", "include_dirs"),
)
EXPRESSIONS = (
    *("%(@)", "%(@, @)", "%(*@)", "%(@, recursive=@)", "(@).$", "(@).$()", "(@).$(@)", "(@)[@]", "(@)[1:]"),
    *("(@ + @)", "(@ - @)", "(@ / @)", "(@ == @)", "(@ in @)", "(@ or @)", "(@ if @ else @)", "[@, *@]"),
    *("(@, @)", "{@: @}", "[@ for x in @ if @]", "(lambda x: @)", "CppExtension(@, @)"),
)
STATEMENTS = (
    *("x = @", "s = @", "s += @", "s.append(@)", "s.remove(@)", "del s[@]", "e.$ = @", "e.$ += @"),
    "e = CppExtension(@, s, define_macros=[(@, @)], extra_compile_args=@, include_dirs=@, undef_macros=@)",
    *("if @:\n    s += [@]\nelse:\n    x = @", "for x in @:\n    s.append(@)", "while @:\n    s.pop()"),
    *("def g(x=@):\n    return @", "def g(*x):\n    yield @", "try:\n    x = @\nexcept E:\n    s = @"),
    *("(@)[@] = @", "@ )"),
)
WORDS = (
    *("c++", "-D", "-DA", "-DA=", "-D=1", '-DB="x y"', "-U", "-UA", "-I", "-I..", "-Isrc", "-isystem", "/I"),
    *("-DTORCH_EXTENSION_NAME=t", "CMakeFiles/t.dir/a.o", "'", '"', "\\", "\\ ", "\0", "\ud800", "é", ""),
)
PATHS = (
    *("", ".", "..", "/", "build", "a.cpp", "a.cpp", "../a.cpp", "src\\x.cu", "/old/src/x.cu", "C:/a.cpp"),
    *("x" * 5000, "\0", "\ud800"),
)


def has_targets(reader, files, name, text):
    Path(name).write_bytes(text.encode(errors="surrogatepass"))
    reading = reader.read(files, os.path.abspath(name))
    assert all(os.path.isfile(path) for target in reading.targets for path in target.sources), ascii(text)
    assert msgpack.decode(msgpack.encode(reading), type=BuildReading) == reading, ascii(text)
    msgpack.encode((files.answers, plan_compilations([reading], ())))
    assert files.are_still(dict(files.answers)), ascii(text)
    return bool(reading.targets)


def test_cmake(build_files, monkeypatch, fuzz_rounds):
    monkeypatch.setattr(cmake, "MAX_STEPS", 3000)
    chance = random.Random(5)
    programs = [re.findall(r"\$\{\w+\}|[\w./]+|\s+|.", text) for text in PROGRAMS.values()]
    words = [*{word: None for program in programs for word in program if word.strip()}, "\0", "\1", "\\"]
    with_targets = 0
    for _ in range(fuzz_rounds(300)):
        tokens = list(chance.choice(programs))
        for _ in range(chance.randint(1, 4)):
            tokens[chance.randrange(len(tokens))] = chance.choice(["", " ", chance.choice(words)])
        with_targets += has_targets(cmake, build_files(), "CMakeLists.txt", "".join(tokens))
    assert with_targets > 30


def filled(chance, form, depth=0):
    def part(mark):
        if mark[0] != "@":
            return chance.choice(ATTRIBUTES if mark[0] == "$" else FUNCTIONS)
        is_atom = chance.random() < (depth + 1) / 3
        return chance.choice(ATOMS) if is_atom else filled(chance, chance.choice(EXPRESSIONS), depth + 1)

    return re.sub("[@$%]", part, form)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_setup_scripts(build_files, fuzz_rounds):
    chance, with_targets = random.Random(7), 0
    for _ in range(fuzz_rounds(300)):
        lines = [filled(chance, form) for form in chance.choices(STATEMENTS, k=8)]
        text = "\n".join([HEAD, "s = ['a.cpp']; e = CppExtension('_C', s)", *lines, "setup(ext_modules=[e])"])
        with_targets += has_targets(setup_script, build_files(), "setup.py", text)
    assert with_targets > 30


def random_command(chance):
    words = chance.choices(WORDS, k=chance.randrange(8))
    command = {"directory": chance.choice([".", chance.choice(PATHS)]), "file": chance.choice(PATHS)}
    command |= chance.choice([{"arguments": words}, {"command": " ".join(words)}, {"output": "".join(words)}])
    if chance.random() < 0.05:
        command[chance.choice(list(command))] = chance.choice([None, 1e999, [1], {}])
    return command


def test_compilation_databases(build_files, fuzz_rounds):
    chance, with_targets = random.Random(8), 0
    for _ in range(fuzz_rounds(500)):
        text = json.dumps([random_command(chance) for _ in range(chance.randrange(5))])
        if chance.random() < 0.2:
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(WORDS) + text[at + chance.randrange(4) :]
        with_targets += has_targets(compile_commands, build_files(), "compile_commands.json", text)
    assert with_targets > 30
