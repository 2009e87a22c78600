"""The strings that classes give to an attribute, as for a dispatch key that is chosen at run time."""

import pytest

from opreg.index.class_attributes import class_attribute
from tests.readers.memory_project import index_of


@pytest.mark.parametrize(
    "statement",
    [
        'key = "XPU"',
        "key='XPU'",
        'key: str = "XPU"',
        'key: typing.ClassVar[str] = "XPU"  # Intel',
        'key: Final = "XPU"',
        'key: str | None = "XPU"',
    ],
)
def test_any_spelling_of_the_assignment_counts(statement):
    files = {"a.py": 'class A:\n  key = "CPU"', "b.py": f"class B:\n\t{statement}\r\n"}
    assert class_attribute("key", index_of(files)).values == ("CPU", "XPU")


def test_keywords_parameters_and_variables_do_not():
    files = {"a.py": 'f(key="CPU")\ndef g(key: str = "CPU", n=1): ...', "b.py": 'def h():\n  key = "CPU"'}
    found = class_attribute("key", index_of(files))
    assert (found.values, [each.path for each in found.found_in]) == ((), ["b.py"])
