"""Schemas with C++'s numbers and braces, and their fixes. PyTorch checks them in `tests/oracle`."""

import re

CHANGE = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)

SAME = [
    "f(«long long→int» n, «const long long int&→int» m) -> «long long→int»",
    "f(«unsigned→int» n, «unsigned int→int» m, «short→int» k, «unsigned char→int» c) -> ()",
    "f(«uint32_t→int» n, «std::int8_t→int» m, «ssize_t→int» k) -> «std::vector<uint16_t>→int[]»",
    "f(Tensor? x=«{}→None», Tensor(a!)? y=«{}→None», int? n = «{ }→None») -> ()",
    "f(«IntArrayRef→int[]» s=«{}→[]», int[2] t=«{1, 1}→[1, 1]», float[] u=«{0.5}→[0.5]») -> ()",
    "f(«int64_t→int» n=«{}→0», SymInt m=«{}→0», float k=«{}→0.0», bool b=«{}→False») -> ()",
]
NEAREST = [
    "f(«size_t→int» n) -> ()",
    "f(«std::vector<uint64_t>→int[]» n) -> ()",
    "f(«unsigned long long→int» n) -> «long unsigned→int»",
    "f(«long double→float» k) -> ()",
    "f(int[]? s=«{}→None») -> ()",
    "f(Dict(str, int)? s=«{}→None») -> ()",
]
"""The fix may mean something else."""
