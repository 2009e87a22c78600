from opreg.places.python_modules import Modules, function_of
from opreg.places.records import PythonReference
from opreg.source.store import FileStore


def test_modules_that_import_all_from_each_other_are_each_looked_into_once(write, tmp_path):
    paths = [write(f"ring/m{number}.py", "from ring import *\n") for number in range(3)]
    paths.append(write("ring/__init__.py", "".join(f"from .m{number} import *\n" for number in range(3))))
    write(paths[0], "def kernel(x):\n    pass\n")
    store, opened = FileStore(str(tmp_path)), []
    modules = Modules(store, store.is_file, lambda path: opened.append(path) or store.text(path))
    assert function_of(PythonReference("ring:kernel", "."), modules).path == paths[0]
    assert sorted(opened) == sorted(paths)
