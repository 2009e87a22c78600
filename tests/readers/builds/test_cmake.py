import os

import pytest

from opreg.model.conditions import as_condition, can_hold
from opreg.project.compilations import certain_defines
from opreg.readers.builds import cmake
from tests.readers.builds.conftest import builds_of


@pytest.fixture
def read(write, build_files):
    return lambda text: cmake.read(build_files(), os.path.abspath(write("CMakeLists.txt", text)))


@pytest.mark.parametrize(
    ("text", "builds"),
    [
        ("if(A)\n set(S a.cpp)\nelse()\n set(S b.cpp)\nendif()", {"a.cpp", "b.cpp"}),
        ("set(S a.cpp)\nif(A)\n set(S b.cpp ${S})\nendif()", {"a.cpp", "a.cpp b.cpp"}),
        (
            'if(D STREQUAL "x")\n list(APPEND S a.cpp)\nendif()\n'
            'if(D STREQUAL "y")\n list(APPEND S b.cpp)\nendif()',
            {"", "a.cpp", "b.cpp"},
        ),
        (
            "if(V VERSION_LESS 2.9)\n set(S a.cpp)\nendif()\n"
            "if(V VERSION_GREATER_EQUAL 2.9)\n set(S b.cpp)\nendif()",
            {"a.cpp", "b.cpp"},
        ),
        (
            "if(WIN32)\n list(APPEND S a.cpp)\nendif()\nif(UNIX)\n list(APPEND S b.cpp)\nendif()\n"
            "if(APPLE)\n list(APPEND S c.cpp)\nendif()\nif(LINUX)\n list(APPEND S d.cpp)\nendif()",
            {"", "a.cpp", "b.cpp", "b.cpp c.cpp", "b.cpp d.cpp"},
        ),
        ("set(S a.cpp)\nif(A)\n message(FATAL_ERROR no)\n set(S b.cpp)\nendif()", {"a.cpp"}),
        ("set(S a.cpp b.cpp)\nlist(REMOVE_ITEM S ${OUTSIDE})", {"", "a.cpp", "b.cpp", "a.cpp b.cpp"}),
        ('set(DIR src CACHE PATH "")\nset(S ${DIR}/x.cu)', {"src/x.cu"}),
        ("set(S $<$<BOOL:${A}>:a.cpp> b.cpp)", {"b.cpp", "a.cpp b.cpp"}),
        ("set(S $<$<BOOL:${A}>:a.cpp> $<$<NOT:$<BOOL:${A}>>:b.cpp>)", {"a.cpp", "b.cpp"}),
        ('option(A "")\nset(S $<IF:$<BOOL:${A}>,a.cpp,b.cpp>)', {"a.cpp", "b.cpp"}),
        ("set(S $<$<STREQUAL:${D},x>:a.cpp> $<$<STREQUAL:${D},y>:b.cpp>)", {"", "a.cpp", "b.cpp"}),
        ("set(A OFF)\nset(S $<$<BOOL:${A}>:a.cpp> b.cpp)", {"b.cpp"}),
        ("set(S a.cpp b.cpp)\nset_source_files_properties(b.cpp PROPERTIES HEADER_FILE_ONLY ON)", {"a.cpp"}),
    ],
)
def test_which_files_can_be_built_together(read, text, builds):
    reading = read(f"{text}\nadd_library(t SHARED ${{S}})")
    assert (builds_of(reading.targets[0]), reading.gaps) == (builds, ())


@pytest.mark.parametrize(
    "maker", ["Python3_add_library(t MODULE WITH_SOABI", "pybind11_add_module(t", "cuda_add_library(t"]
)
def test_the_helpers_of_packages_make_targets(read, maker):
    assert builds_of(read(f"{maker} a.cpp)").targets[0]) == {"a.cpp"}


def test_only_a_define_that_always_holds_is_certain(read):
    (target,) = read("""
        add_library(t a.cpp)
        target_compile_options(t PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-DONLY_CUDA>)
        set_target_properties(t PROPERTIES COMPILE_FLAGS "-O2 -DNAME=t")
        if(GPU)
          target_sources(t PRIVATE b.cpp)
          add_definitions(-DGPU)
        endif()
        """).targets
    assert certain_defines(target, target.sources["a.cpp"]) == {"NAME": "t"}
    assert certain_defines(target, target.sources["b.cpp"]) == {"NAME": "t", "GPU": "1"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("add_library(t ${FROM_A_PACKAGE})", "FROM_A_PACKAGE"),
        ("set(S a.cpp)\nexecute_process(COMMAND gen OUTPUT_VARIABLE S)\nadd_library(t ${S})", "not known"),
        ("set(S a.cpp)\nwhile(MORE)\n set(S b.cpp)\nendwhile()\nadd_library(t ${S})", "not known"),
        ("vendor_add_kernel(k a.cpp)", "vendor_add_kernel"),
        ("add_library(t generated.cpp)", "no file generated.cpp"),
        ("include(${OTHER}/more.cmake)", "not found"),
        ("add_subdirectory(${OTHER})", "not known"),
        ("include(CMakeLists.txt)", "includes itself"),
        ("function(f)\n add_library(t a.cpp)\n f()\nendfunction()\nf()", "nested"),
        ("if(A)\nadd_library(t a.cpp)", "not valid CMake"),
        ("execute_process(COMMAND ls OUTPUT_VARIABLE S)\nadd_library(t ${S})", "the files of `${S}` are"),
        ("while(1)\nendwhile()", "steps"),
        ('set(S x)\nwhile(1)\n set(S "${S}${S}")\nendwhile()', "steps"),
    ],
)
def test_what_cannot_be_evaluated_is_a_gap(read, monkeypatch, text, reason):
    monkeypatch.setattr(cmake, "MAX_STEPS", 2000)
    assert reason in " ".join(gap.reason for gap in read(text).gaps)


def test_a_file_as_windows_saves_it(read):
    (target,) = read('\ufeffADD_LIBRARY(t # é\r\n  "src\\\\x.cu"\r\n  a.cpp)'.encode()).targets
    assert builds_of(target) == {"a.cpp src/x.cu"}


def test_many_independent_options_cost_no_more_than_their_number(read, write, monkeypatch):
    monkeypatch.setattr(cmake, "MAX_STEPS", 50_000)
    arms = (f"if(O{n})\n set(S {write(f'{n}.cpp', '')} ${{S}})\nendif()" for n in range(150))
    reading = read("set(S a.cpp)\n" + "\n".join(arms) + "\nadd_library(t ${S})")
    assert (len(reading.targets[0].sources), reading.gaps) == (151, ())
    assert can_hold(*map(as_condition, reading.targets[0].sources.values()))


def test_the_projects_own_find_module_is_run(read, write):
    write("cmake/FindKernels.cmake", "find_package(Kernels QUIET)\nadd_library(kernels STATIC a.cpp)")
    reading = read(
        "list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)\nfind_package(Kernels)\nfind_package(Torch)"
    )
    assert ([builds_of(each) for each in reading.targets], reading.gaps) == ([{"a.cpp"}], ())


def test_a_project_inside_another_has_a_smaller_budget(write, build_files, monkeypatch):
    monkeypatch.setattr(cmake, "MAX_NESTED_STEPS", 100)
    write("CMakeLists.txt", "project(p)\nforeach(i RANGE 200)\nset(x ${i})\nendforeach()")
    path = build_files().store.absolute("CMakeLists.txt")
    assert cmake.read(build_files(), path).gaps == ()
    [gap] = cmake.read_if_a_project(build_files(), path).gaps
    assert "100 steps" in gap.reason


def test_sources_that_come_from_a_property_are_a_gap(read):
    reading = read("""
        add_library(t a.cpp b.cpp)
        get_target_property(S t SOURCES)
        list(REMOVE_ITEM S b.cpp)
        set_target_properties(t PROPERTIES SOURCES "${S}")
    """)
    assert (reading.targets, len(reading.gaps)) == ((), 1)
