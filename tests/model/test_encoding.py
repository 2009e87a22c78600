from opreg.model import encoding
from tests.readers.cpp.check import read


def chain(arms, defs):
    body = "".join(f'  m.def("op{number}(Tensor x) -> Tensor", &f);\n' for number in range(defs))
    tests = "".join(f"#elif V == {arm} || defined(X{arm})\n{body}" for arm in range(arms))
    return read(f"#ifndef Y\nTORCH_LIBRARY(acme, m) {{\n#if A\n{tests}#endif\n}}\n#endif\n")


def test_a_reading_comes_back_equal_with_its_guards_shared():
    reading = chain(3, 2)
    decoded = encoding.decode(encoding.encode(reading))
    assert decoded == reading
    first, second = decoded.declarations[-2:]
    assert first.condition[-1] is second.condition[-1] is second.impl.condition[-1]


def test_a_def_costs_the_same_however_many_arms_come_before_it():
    few, many = (len(encoding.encode(chain(arms, 5))) / arms for arms in (10, 100))
    assert many < 1.2 * few
