"""Reads small C++ kernels that have the schema of the Python ones."""

from tests.readers.python.bodies.check import SCHEMA, bodies_in

_PARAMETERS = (
    "const at::Tensor& a, at::Tensor b, const std::optional<at::Tensor>& o, at::TensorList ts, bool flag,"
    " int64_t n"
)


def source_of(bodies, helpers="", namespace="kernels"):
    """The operators are `f0`, `f1` and so on. One that does not return gives a new tensor."""
    numbers = range(len(bodies))
    parts = [
        helpers,
        *(f"at::Tensor f{n}({_PARAMETERS}) {{\n{bodies[n]}\nreturn at::zeros({{1}});\n}}" for n in numbers),
        f"TORCH_LIBRARY({namespace}, m) {{",
        *(f'm.def("f{n}{SCHEMA}");\nm.impl("f{n}", c10::DispatchKey::CPU, &f{n});' for n in numbers),
        "}\n",
    ]
    return "\n".join(parts)


def read(folder, bodies, helpers="", namespace="kernels", files=None):
    """The `Body` of each."""
    by_name = bodies_in(folder, {"ops.cu": source_of(bodies, helpers, namespace), **(files or {})})
    return [by_name[f"f{number}"] for number in range(len(bodies))]
